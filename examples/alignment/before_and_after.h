// The picture that shows how well two images are aligned.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/affine.h"
#include "tessera/examples/alignment/image.h"

namespace alignment {

// Two panels side by side, as [1, 3, height, width] from 0 to 1. Both show `fixed` in magenta and
// `moving` in green, which add up to grey where they agree. On the left `moving` is only stretched
// to fit; on the right it is sampled through `transform`, which is in normalised coordinates.
tessera::Tensor before_and_after(const Image& fixed, const Image& moving, const Affine& transform);

}  // namespace alignment
