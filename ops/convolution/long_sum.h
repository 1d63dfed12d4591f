// Adding many arrays without losing accuracy.

#pragma once

#include <cstdint>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/ops/convolution/products_cpu.h"

namespace tessera::internal::conv {

inline void add_array(DType dtype, void* total, const void* part, std::int64_t count) {
  with_isa([&](auto isa) { add_array_cpu(isa, dtype, total, part, count); });
}

// Sets `total`, of `count` elements, to the sum of terms [first, end). `add_term(i, array)` adds
// term i to an array. Short runs of terms are added in turn, and the runs pairwise.
template <typename AddTerm>
void sum_arrays(DType dtype, void* total, std::int64_t count, std::int64_t first, std::int64_t end,
                const AddTerm& add_term) {
  constexpr std::int64_t kRunTerms = 64;
  if (end - first <= kRunTerms) {
    std::memset(total, 0, count * size_of(dtype));
    for (std::int64_t i = first; i < end; ++i) add_term(i, total);
    return;
  }
  const std::int64_t middle = first + (end - first) / 2;
  sum_arrays(dtype, total, count, first, middle, add_term);
  const Scratch rest(count * size_of(dtype));
  sum_arrays(dtype, rest.as<void>(), count, middle, end, add_term);
  add_array(dtype, total, rest.as<void>(), count);
}

}  // namespace tessera::internal::conv
