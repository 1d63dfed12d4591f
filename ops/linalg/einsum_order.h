// The order in which einsum multiplies its operands.

#pragma once

#include <cstddef>
#include <vector>

#include "tessera/ops/linalg/einsum_equation.h"

namespace tessera::internal::einstein {

// The product of two terms takes the place of the first, which comes before the second.
struct Pair {
  std::size_t first;
  std::size_t second;
  LabelSet kept;  // the labels of the product; its others are summed
};

// The next pair among two or more terms with these labels. A product costs the product of the sizes
// of all its labels. A few terms get the cheapest order there is, and more get a greedy one.
Pair choose_pair(const std::vector<LabelSet>& terms, const LabelSet& result,
                 const LabelSizes& sizes);

}  // namespace tessera::internal::einstein
