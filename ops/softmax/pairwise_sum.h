// Adding up partial results.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The sum of an array, with an error that grows with the logarithm of `count`.
template <typename T>
T pairwise_sum(const T* terms, std::int64_t count) {
  constexpr std::int64_t kLeaf = 64;
  if (count > kLeaf) {
    const std::int64_t half = count / 8 * 4;
    return pairwise_sum(terms, half) + pairwise_sum(terms + half, count - half);
  }
  T sums[4] = {};
  std::int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int chain = 0; chain < 4; ++chain) sums[chain] += terms[i + chain];
  }
  for (; i < count; ++i) sums[0] += terms[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace tessera::internal
