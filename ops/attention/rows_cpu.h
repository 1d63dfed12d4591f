// Blocks of rows in the form that the kernels compute on, and the moves to and from it. Only
// `cpu_srcs` include this.

#pragma once

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {

using matrix_product::at_most;
using matrix_product::pieces_of;

template <typename T>
TESSERA_INLINE std::int64_t whole_vectors(std::int64_t count) {
  return pieces_of(count, math::Vec<T>::kLanes) * math::Vec<T>::kLanes;
}

// Rows that are arrays of whole vectors, so that no loop over them has a tail.
template <typename T>
struct Rows {
  // An odd number of cache lines, which spreads a column over all sets of the cache.
  TESSERA_INLINE static std::int64_t stride_for(std::int64_t width) {
    constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
    return (pieces_of(width, kLine) | 1) * kLine;
  }

  TESSERA_INLINE T* operator[](std::int64_t row) const { return data + row * stride; }
  TESSERA_INLINE Rows from(std::int64_t row) const { return {(*this)[row], stride}; }

  T* data;
  std::int64_t stride;
};

// Uninitialised rows for the length of a scope. Their number is rounded up to whole vectors too, so
// they can take a transposed block.
template <typename T>
class Buffer {
 public:
  Buffer(std::int64_t rows, std::int64_t width);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  TESSERA_INLINE Rows<T> rows() const { return rows_; }
  TESSERA_INLINE T* operator[](std::int64_t row) const { return rows_[row]; }

 private:
  Rows<T> rows_;
  std::int64_t bytes_;
};

// Whether the rows of `matrix` can be used where they are.
template <typename T>
TESSERA_INLINE bool has_whole_rows(const StridedMatrix& matrix, std::int64_t width) {
  constexpr DType kDType = dtype_of<T>();
  return matrix.has_rows_of(kDType) && width % math::Vec<T>::kLanes == 0;
}

template <typename T>
TESSERA_INLINE Rows<T> rows_in_place(const StridedMatrix& matrix) {
  return {static_cast<T*>(matrix.data), matrix.row_stride};
}

// Copies and converts rows of any dtype and strides, and pads them with zeros.
template <typename T>
void pack_rows(Rows<T> to, const StridedMatrix& from, std::int64_t count, std::int64_t width);

// The rows of `from`, where they are or else packed into `room`.
template <typename T>
TESSERA_INLINE Rows<T> stage_rows(Rows<T> room, const StridedMatrix& from, std::int64_t count,
                                  std::int64_t width) {
  if (has_whole_rows<T>(from, width)) return rows_in_place<T>(from);
  pack_rows(room, from, count, width);
  return room;
}

// to[j][i] = factor * from[i][j], in whole squares. The rows from `count` on count as zeros.
template <typename T>
void transpose_rows(Rows<T> to, Rows<T> from, std::int64_t count, std::int64_t width, T factor = 1);

template <typename T>
void fill_rows(Rows<T> rows, std::int64_t count, std::int64_t width, T value);

// to += factor * from, where the rows of `to` are arrays of T. If they are all one, that takes the
// sum.
template <typename T>
void add_rows(const StridedMatrix& to, Rows<T> from, std::int64_t count, std::int64_t width,
              T factor = 1);

// A block of keys or of values, which is packed only as far as some query sees it.
template <typename T>
class KeyRows {
 public:
  // If `packs`, even rows that could be used in place are copied.
  KeyRows(std::int64_t capacity, std::int64_t width, bool packs)
      : room_(capacity, width), width_(width), packs_(packs) {}

  void start(const StridedMatrix& block) {
    block_ = block;
    packed_ = 0;
  }

  Rows<T> first(std::int64_t count) {
    if (!packs_ && has_whole_rows<T>(block_, width_)) return rows_in_place<T>(block_);
    if (count > packed_) {
      pack_rows(room_.rows().from(packed_), block_.from(packed_, 0), count - packed_, width_);
      packed_ = count;
    }
    return room_.rows();
  }

 private:
  Buffer<T> room_;
  std::int64_t width_;
  bool packs_;
  StridedMatrix block_ = {};
  std::int64_t packed_ = 0;
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
