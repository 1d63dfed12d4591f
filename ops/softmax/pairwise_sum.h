// Adding up partial results.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The sum of an array, with an error that grows with the logarithm of `count`.
template <typename T>
T pairwise_sum(const T* terms, std::int64_t count) {
  constexpr std::int64_t kLeaf = 16;
  if (count > kLeaf) {
    return pairwise_sum(terms, count / 2) + pairwise_sum(terms + count / 2, count - count / 2);
  }
  T sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += terms[i];
  return sum;
}

}  // namespace tessera::internal
