// interpolate as the textbook has it: a matrix for each axis, in long double.

#pragma once

#include <string>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

struct PlainResize {
  // Neither rounded nor saturated.
  Array apply(const Array& input) const;

  // The gradient for an input of shape `input_sizes`.
  Array apply_adjoint(const Array& gradient, IntList input_sizes) const;

  std::string mode;
  Ints size = {};
  Floats scale_factor = {};
  bool align_corners = false;
  bool recompute_scale_factor = false;
  bool antialias = false;
};

}  // namespace tessera::harness
