// Finding the affine transform between two pictures of one scene.
//
//   const Registration found = register_images(fixed, moving);
//   Tensor grid = affine_grid(found.transform.theta(), fixed.brightness.sizes());
//   Tensor aligned = grid_sample(moving.brightness, grid);

#pragma once

#include <functional>

#include "tessera/examples/alignment/affine.h"
#include "tessera/examples/alignment/image.h"

namespace alignment {

struct Registration {
  // Unrelated pictures stay below this, although the best of many transforms is picked for them.
  bool is_convincing() const { return correlation >= 0.35; }

  Affine transform;    // from the normalised coordinates of the fixed image to those of the moving
  double correlation;  // of the images' detail where they overlap: near 0 if they are unrelated
  double overlap;      // the share of the image that shows less which the other shows too
  Size resolution;     // at which those were measured
};

// Told after each stage how many candidates it refined, and which is the best.
using Progress = std::function<void(int candidates, const Registration& best)>;

Registration register_images(const Image& fixed, const Image& moving,
                             const Progress& progress = {});

}  // namespace alignment
