// Starting points for gradient descent, which by itself finds only what is a few pixels away.

#pragma once

#include <vector>

#include "tessera/examples/alignment/affine.h"
#include "tessera/examples/alignment/pyramid.h"

namespace alignment {

struct Guess {
  Affine transform;  // from the normalised coordinates of the fixed image to those of the moving
  double score;      // higher is better
};

// Tries every rotation, scale and shift on thumbnails of about `side` squared pixels. Returns the
// best shift for each rotation and scale. `radius` is as for Pyramid::level.
std::vector<Guess> search(Pyramid& fixed, Pyramid& moving, int side, double radius);

}  // namespace alignment
