// Reading the equation of einsum against the shapes of its operands.

#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::einstein {

// The label of a letter is its code in ASCII. The dimensions of "..." have the labels that end just
// below kMaxDims, so they line up from the right and sort before every letter.
inline constexpr int kLabelCount = 128;

using Labels = DimVector;
using LabelSet = std::bitset<kLabelCount>;
using LabelSizes = std::array<std::int64_t, kLabelCount>;

inline LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const std::int64_t label : labels) set[label] = true;
  return set;
}

struct Equation {
  std::vector<Labels> operands;  // a label per dimension
  Labels result;
  LabelSizes sizes;  // after broadcasting
};

// Throws if `text` is malformed, or does not suit the operands.
Equation read_equation(std::string_view text, TensorList operands);

}  // namespace tessera::internal::einstein
