// Printing a tensor with other than the default settings.
//
//   std::cout << to_string(x, {.precision = 8, .line_width = 120});

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tessera/core/tensor.h"

namespace tessera {

// The settings of torch.set_printoptions.
struct PrintOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // Digits after the decimal point.
  int precision = 4;
  // A tensor with more elements than this is summarised.
  std::int64_t threshold = 1000;
  // What a summary shows at each end of a dimension.
  std::int64_t edge_items = 3;
  std::int64_t line_width = 80;
  // Whether to write exponents. By default that depends on the range of the values.
  std::optional<bool> sci_mode = std::nullopt;
};

std::string to_string(const Tensor& tensor, const PrintOptions& options);

}  // namespace tessera
