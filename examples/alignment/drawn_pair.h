// Two pictures of a made-up scene, with a known transform between them.

#pragma once

#include "tessera/examples/alignment/affine.h"
#include "tessera/examples/alignment/image.h"

namespace alignment {

// Overlapping discs of all sizes, which have a photograph's mix of edges and flat areas. Each pixel
// is computed from the shapes, not sampled from another image. `view` leads from pixel coordinates
// to the scene, which is drawn within 700 units of (320, 240).
Image draw_scene(Size size, const Affine& view);

struct DrawnPair {
  Image fixed;
  Image moving;      // turned, zoomed, sheared, shifted, dimmer, noisy and of another size
  Affine transform;  // from the pixels of `fixed` to those of `moving`
};

DrawnPair draw_pair();

}  // namespace alignment
