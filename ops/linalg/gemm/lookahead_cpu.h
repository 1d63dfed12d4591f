// Fetching the next block of a matrix while the arithmetic of this one runs. Only `cpu_srcs`
// include this.
//
// The hardware does not see the pattern of a block's short rows. Nor may they be asked for all at
// once: a core has few misses in flight, and stalls on the rest. So a kernel asks for a little at a
// time, between its multiplications.

#pragma once

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

class Lookahead {
 public:
  Lookahead() = default;

  // Has nothing to fetch unless the rows or the columns of `block` are arrays.
  TESSERA_INLINE Lookahead(const StridedMatrix& block, std::int64_t rows, std::int64_t cols) {
    const bool by_rows = block.col_stride == 1;
    if (!by_rows && block.row_stride != 1) return;
    const std::int64_t size = size_of(block.dtype);
    at_ = reinterpret_cast<std::uintptr_t>(block.data);
    stride_ = (by_rows ? block.row_stride : block.col_stride) * size;
    const bool is_aligned = (at_ | stride_) % kCacheLineBytes == 0;
    lines_ = ((by_rows ? cols : rows) * size + kCacheLineBytes - 1) / kCacheLineBytes +
             (is_aligned ? 0 : 1);
    pieces_ = ((by_rows ? rows : cols) + kBand - 1) / kBand * lines_;
  }

  // How many more calls of `fetch` it takes.
  TESSERA_INLINE std::int64_t pieces() const { return pieces_; }

  // Asks for the next piece, into the second-level cache. Returns false if there was none left.
  TESSERA_INLINE bool fetch() {
    if (pieces_ == 0) return false;
    --pieces_;
    const std::uintptr_t first = at_ + line_ * kCacheLineBytes;
#pragma GCC unroll 8
    for (int i = 0; i < kBand; ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the last band may reach past the matrix.
      __builtin_prefetch(reinterpret_cast<const void*>(first + i * stride_), 0, 2);
    }
    if (++line_ == lines_) {
      line_ = 0;
      at_ += kBand * stride_;
    }
    return true;
  }

 private:
  // A piece is one cache line from each of this many rows.
  static constexpr int kBand = 6;

  std::uintptr_t at_ = 0;
  std::uintptr_t stride_ = 0;
  std::int64_t lines_ = 0;  // of a row
  std::int64_t line_ = 0;
  std::int64_t pieces_ = 0;
};

// Several blocks, of which those in earlier slots are fetched first.
template <int kSlots>
class Lookaheads {
 public:
  TESSERA_INLINE void set(int slot, const Lookahead& block) {
    blocks_[slot] = block;
    if (slot < first_) first_ = slot;
  }

  TESSERA_INLINE std::int64_t pieces(int slot) const { return blocks_[slot].pieces(); }

  TESSERA_INLINE void fetch() {
    while (first_ < kSlots && !blocks_[first_].fetch()) ++first_;
  }

 private:
  Lookahead blocks_[kSlots];
  int first_ = kSlots;  // those before it are done
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
