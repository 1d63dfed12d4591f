// Pictures of a few figures, each turned, scaled, sheared and moved at random.

#pragma once

#include <cstdint>
#include <vector>

#include "tessera/core/generator.h"
#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/affine.h"

namespace stn {

inline constexpr std::int64_t kImageSide = 32;
inline constexpr std::int64_t kClasses = 6;

struct Samples {
  tessera::Tensor images;  // [N, 1, kImageSide, kImageSide], from 0 to 1
  tessera::Tensor labels;  // int64 [N]

  // From the square [-1, 1] that an upright figure fills, to its image's normalised coordinates.
  std::vector<alignment::Affine> distortions;
};

Samples draw_samples(std::int64_t count, const tessera::Generator& generator);

}  // namespace stn
