// Pooling by its definition: every window is listed element by element.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// Each list has a value for every spatial dimension.
struct PlainPool {
  // Empty if some dimension has no room for a window.
  Ints result_sizes(const Ints& input_sizes) const;

  // The maxima and their indices.
  std::vector<Array> max(const Array& input) const;
  Array max_gradient(const Array& input, const Array& grad_output) const;

  Array average(const Array& input) const;
  Array average_gradient(const Array& input, const Array& grad_output) const;

  Ints kernel;
  Ints stride;
  Ints padding;
  Ints dilation;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<std::int64_t> divisor = std::nullopt;
};

}  // namespace tessera::harness
