// Moving a tile between two layouts. Only the size of an element matters.

#include <cstdint>
#include <cstring>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

using math::Vec;

constexpr std::int64_t kLineBytes = 64;
constexpr std::int64_t kLongRowBytes = 2048;

template <typename T>
struct Matrix {
  explicit Matrix(const TileView& view)
      : data(static_cast<T*>(view.data)),
        row_stride(view.row_stride / std::int64_t{sizeof(T)}),
        col_stride(view.col_stride / std::int64_t{sizeof(T)}) {}

  T* at(std::int64_t row, std::int64_t col) const {
    return data + row * row_stride + col * col_stride;
  }

  Matrix transposed() const {
    Matrix result = *this;
    result.row_stride = col_stride;
    result.col_stride = row_stride;
    return result;
  }

  T* data;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

// Rows are contiguous in `to`, and in `from` too unless each `kRepeats` one element. They move as
// the widest vectors that fit, of which the last may overlap the one before.
template <bool kRepeats, typename T, int kLanes = Vec<T>::kLanes>
void move_rows(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  if constexpr (kLanes > 2) {
    if (cols < kLanes) return move_rows<kRepeats, T, kLanes / 2>(to, from, rows, cols);
  }
  using V = Vec<T, kLanes>;
  const std::int64_t last = cols - kLanes;
  [[maybe_unused]] const bool is_long = cols * std::int64_t{sizeof(T)} >= kLongRowBytes;
  for (std::int64_t row = 0; row < rows; ++row) {
    T* const target = to.at(row, 0);
    const T* const source = from.at(row, 0);
    const V repeated = kRepeats ? *source : 0;
    const auto move_at = [&](std::int64_t col) {
      (kRepeats ? repeated : V::load(source + col)).store(target + col);
    };
    move_at(0);
    if constexpr (sizeof(V) == math::kVectorBytes) {
      // In a long row the stores between the ends are aligned, so that none takes two cache lines.
      const auto address = reinterpret_cast<std::uintptr_t>(target);
      const auto past =
          static_cast<std::int64_t>(cols / kLanes < 8 ? 0 : address % sizeof(V) / sizeof(T));
#pragma GCC unroll 2
      for (std::int64_t col = kLanes - past; col < last; col += kLanes) {
        if (is_long) math::prefetch_for_stores<V>(target + col);
        move_at(col);
      }
    }
    move_at(last);
  }
}

// Narrow elements use 16-byte vectors, since a block must fit the registers.
template <typename T>
constexpr int kLargestSquare = sizeof(T) < 4 ? 16 / sizeof(T) : Vec<T>::kLanes;

// Smaller squares than this are no quicker than their elements one by one.
template <typename T>
constexpr int kSmallestSquare = sizeof(T) == 1          ? 8
                                : kLargestSquare<T> < 4 ? 2
                                                        : 4;

template <typename T>
TESSERA_INLINE void prefetch_rows(const T* row, std::int64_t stride, int rows) {
#pragma GCC unroll 2
  for (; rows > 0; --rows, row += stride) math::prefetch_ahead_of(row, 2 * kLineBytes);
}

// Rows of `to` that fill most of a vector of `kSide` elements, as squares that lack some columns.
template <int kSide, typename T>
void transpose_narrow_tile(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  using V = Vec<T, kSide>;
  for (std::int64_t next_row = 0; next_row < rows; next_row += kSide) {
    const std::int64_t row = next_row + kSide <= rows ? next_row : rows - kSide;
    V block[kSide];
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) block[i] = i < cols ? V::load(from.at(row, i)) : 0;
    math::transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) block[i].store(to.at(row + i, 0), cols);
  }
}

// `to` is contiguous along rows and `from` along columns. Moves square blocks through registers.
template <typename T, int kSide = kLargestSquare<T>>
void transpose_tile(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  if constexpr (kSide > kSmallestSquare<T>) {
    if constexpr (math::kHasMaskedMoves && sizeof(T) >= 4) {
      if (rows >= kSide && cols < kSide && cols > kSide / 2) {
        return transpose_narrow_tile<kSide>(to, from, rows, cols);
      }
    }
    if (rows < kSide || cols < kSide) return transpose_tile<T, kSide / 2>(to, from, rows, cols);
  }
  using V = Vec<T, kSide>;
  // The hardware follows neither so many rows at once nor a row from one tile into the next. Rows
  // that are closer together are most often those of a buffer in cache.
  const bool fetches = to.row_stride * std::int64_t{sizeof(T)} >= kLongRowBytes;
  // A last block that would stick out is moved back to overlap the one before it.
  for (std::int64_t next_row = 0; next_row < rows; next_row += kSide) {
    const std::int64_t row = next_row + kSide <= rows ? next_row : rows - kSide;
    for (std::int64_t next_col = 0; next_col < cols; next_col += kSide) {
      const std::int64_t col = next_col + kSide <= cols ? next_col : cols - kSide;
      if (fetches) prefetch_rows(to.at(row, col), to.row_stride, kSide);
      V block[kSide];
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) block[i] = V::load(from.at(row, col + i));
      math::transpose(block);
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) block[i].store(to.at(row + i, col));
    }
  }
}

// Pixels of a few channels become planes, and back. With the channels a constant, the compiler
// turns these loops into shuffles.
template <int kChannels, typename T>
[[gnu::noinline]] void split_channels(T* __restrict planes, std::int64_t plane_stride,
                                      const T* __restrict pixels, std::int64_t count) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (std::int64_t i = 0; i < count; ++i) {
    for (int c = 0; c < kChannels; ++c) planes[c * plane_stride + i] = pixels[i * kChannels + c];
  }
}

template <int kChannels, typename T>
[[gnu::noinline]] void merge_channels(T* __restrict pixels, const T* __restrict planes,
                                      std::int64_t plane_stride, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    for (int c = 0; c < kChannels; ++c) pixels[i * kChannels + c] = planes[c * plane_stride + i];
  }
}

// Handles a tile with a channel in each row, if one side is packed pixels and the other planes.
template <int kChannels, typename T>
bool move_channels(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  if (rows != kChannels) return false;
  const auto is_pixels = [](Matrix<T> m) { return m.row_stride == 1 && m.col_stride == kChannels; };
  if (to.col_stride == 1 && is_pixels(from)) {
    split_channels<kChannels>(to.data, to.row_stride, from.data, cols);
    return true;
  }
  if (from.col_stride == 1 && is_pixels(to)) {
    merge_channels<kChannels>(to.data, from.data, from.row_stride, cols);
    return true;
  }
  return false;
}

// One channel of such pixels, or one column of a few.
template <int kStep, typename T>
[[gnu::noinline]] void pick_every(T* __restrict to, const T* __restrict from, std::int64_t count) {
  std::int64_t i = 0;
  if constexpr (kStep == 2 && sizeof(T) == 4) {  // the compiler's shuffles are slower
    using V = Vec<T>;
    for (; i + V::kLanes < count; i += V::kLanes) {
      even_lanes(V::load(from + 2 * i), V::load(from + 2 * i + V::kLanes)).store(to + i);
    }
  }
  for (; i < count; ++i) to[i] = from[i * kStep];
}

template <int kStep, typename T>
bool pick_in_rows(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  if (to.col_stride != 1 || from.col_stride != kStep || cols < 4 * Vec<T>::kLanes) return false;
  for (std::int64_t row = 0; row < rows; ++row)
    pick_every<kStep>(to.at(row, 0), from.at(row, 0), cols);
  return true;
}

template <int kChannels, typename T>
bool move_by_shuffles(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  return move_channels<kChannels>(to, from, rows, cols) ||
         pick_in_rows<kChannels>(to, from, rows, cols);
}

template <typename T>
void move(Matrix<T> to, Matrix<T> from, std::int64_t rows, std::int64_t cols) {
  const bool whole_rows = to.col_stride == 1 && cols > 1;
  const bool square = rows >= kSmallestSquare<T> && cols >= kSmallestSquare<T>;

  if (whole_rows && from.col_stride == 1) {
    move_rows<false>(to, from, rows, cols);
  } else if (whole_rows && from.col_stride == 0) {
    move_rows<true>(to, from, rows, cols);
  } else if (square && to.col_stride == 1 && from.row_stride == 1) {
    transpose_tile(to, from, rows, cols);
  } else if (square && to.row_stride == 1 && from.col_stride == 1) {
    transpose_tile(to.transposed(), from.transposed(), cols, rows);
  } else if (rows > cols) {  // the longer side goes in the inner loop
    move(to.transposed(), from.transposed(), cols, rows);
  } else if (!move_by_shuffles<2>(to, from, rows, cols) &&
             !move_by_shuffles<3>(to, from, rows, cols) &&
             !move_by_shuffles<4>(to, from, rows, cols)) {
    for (std::int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
      for (std::int64_t col = 0; col < cols; ++col) {
        std::memcpy(to.at(row, col), from.at(row, col), sizeof(T));
      }
    }
  }
}

}  // namespace

template <typename Isa>
void move_tile_cpu(Isa, const TileView& to, const TileView& from, std::int64_t rows,
                   std::int64_t cols) {
  const auto move_as = [&]<typename T>(T) { move(Matrix<T>(to), Matrix<T>(from), rows, cols); };
  switch (size_of(to.dtype)) {
    case 1:
      return move_as(std::int8_t{});
    case 2:
      return move_as(std::int16_t{});
    case 4:
      return move_as(std::int32_t{});
    default:
      return move_as(std::int64_t{});
  }
}

template <typename Isa>
void stream_bytes_cpu(Isa, void* to, const void* from, std::int64_t bytes) {
  using V = Vec<std::int8_t>;
  auto* const target = static_cast<std::int8_t*>(to);
  const auto* const source = static_cast<const std::int8_t*>(from);
  // Only whole cache lines are streamed: part of one would cost a trip to memory.
  const auto gap = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % kLineBytes);
  const std::int64_t begin = gap < bytes ? gap : bytes;
  const std::int64_t end = bytes - (bytes - begin) % kLineBytes;
  std::memcpy(target, source, begin);
  for (std::int64_t i = begin; i < end; i += V::kLanes) {
    if (i + math::kAheadBytes < end) math::prefetch_ahead_of(source + i);
    V::load(source + i).stream(target + i);
  }
  std::memcpy(target + end, source + end, bytes - end);
}

template <typename Isa>
void end_streaming_cpu(Isa) {
  math::stream_fence();
}

template void move_tile_cpu(ThisIsa, const TileView&, const TileView&, std::int64_t, std::int64_t);
template void stream_bytes_cpu(ThisIsa, void*, const void*, std::int64_t);
template void end_streaming_cpu(ThisIsa);

}  // namespace tessera::internal
