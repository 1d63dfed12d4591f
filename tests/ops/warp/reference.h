// grid_sample and affine_grid, one element at a time in long double.

#pragma once

#include <string>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// The options of grid_sample, as Python spells them.
struct Sampler {
  std::string mode = "bilinear";
  std::string padding_mode = "zeros";
  bool align_corners = false;
};

Array reference_grid_sample(const Array& input, const Array& grid, const Sampler& sampler);

struct SampleGradients {
  Array input;
  Array grid;
};

// The gradients of sum(grad * grid_sample(input, grid)), for finite coordinates.
SampleGradients reference_gradients(const Array& grad, const Array& input, const Array& grid,
                                    const Sampler& sampler);

Array reference_affine_grid(const Array& theta, IntList size, bool align_corners);

}  // namespace tessera::harness
