// Reading an array that is not aligned by whole cache lines. Only `cpu_srcs` include this.
//
// Each of AVX-512's loads from it would span two lines, which halves the rate at which they come
// from the second-level cache. A permutation of two aligned vectors gives the same lanes.

#pragma once

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

template <typename T>
TESSERA_INLINE std::int64_t elements_past_line(const T* at) {
  const auto address = reinterpret_cast<std::uintptr_t>(at);
  return static_cast<std::int64_t>(address % kCacheLineBytes / sizeof(T));
}

// For vectors that are a line wide. It reads up to a vector before its start, and up to a vector
// after the last that it returns.
template <typename T>
class LineReader {
 public:
  using V = math::Vec<T>;

  TESSERA_INLINE explicit LineReader(const T* start)
      : line_(start - elements_past_line(start)),
        places_(Places::iota() + elements_past_line(start)),
        last_(V::load(line_)) {}

  TESSERA_INLINE V next() {
    const V before = last_;
    line_ += V::kLanes;
    last_ = V::load(line_);
    return permute(before, last_, places_);
  }

 private:
  using Places = math::Vec<math::IntFor<T>>;

  const T* line_;
  Places places_;
  V last_;
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
