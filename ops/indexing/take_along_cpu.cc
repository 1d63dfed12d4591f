// Only the size of an element matters. Rows move as vectors. Single elements move one by one: the
// gather instructions load no more of them per cycle, and take nothing narrower than 32 bits.

#include "tessera/ops/indexing/take_along_cpu.h"

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/core/math/copy_row.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/indexing/lines_cpu.h"

namespace tessera::internal {
namespace {

using Bytes = math::Vec<std::uint8_t>;

// So many elements repay a call.
constexpr std::int64_t kLongLine = 32;

// Whether a row covers whole cache lines.
TESSERA_INLINE bool can_stream(const std::uint8_t* to, std::int64_t bytes) {
  return (reinterpret_cast<std::uintptr_t>(to) | static_cast<std::uintptr_t>(bytes)) %
             kCacheLineBytes ==
         0;
}

TESSERA_INLINE void stream_row(std::uint8_t* to, const std::uint8_t* from, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += Bytes::kLanes) Bytes::load(from + i).stream(to + i);
}

// Copies a long row. Its prefetches run on into the row at `next`, which the hardware cannot
// foresee.
TESSERA_INLINE void copy_row_before(const std::uint8_t* next, std::uint8_t* to,
                                    const std::uint8_t* from, std::int64_t bytes) {
  constexpr std::int64_t kAhead = 1024;
  const std::int64_t turn = bytes - kAhead;
  const std::int64_t last = bytes - Bytes::kLanes;
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < last; i += Bytes::kLanes) {
    __builtin_prefetch(i < turn ? to + i + kAhead : next + (i - turn));
    Bytes::load(from + i).store(to + i);
  }
  Bytes::load(from + last).store(to + last);
}

template <typename Line, typename Move>
TESSERA_INLINE bool move_rows(const Line& line, const Move& move) {
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < line.length; ++i) {
    const auto* const from = reinterpret_cast<const std::uint8_t*>(line.find(i));
    if (from == nullptr) return false;
    move(reinterpret_cast<std::uint8_t*>(line.value(i)), from);
  }
  return true;
}

// A row of one to two vectors of kBytes, which then overlap, moves without a branch.
template <int kBytes, typename Line>
TESSERA_INLINE bool move_short_rows(const Line& line, std::int64_t bytes) {
  using Part = math::Vec<std::uint8_t, kBytes>;
  return move_rows(line, [last = bytes - kBytes](std::uint8_t* to, const std::uint8_t* from) {
    Part::load(from).store(to);
    Part::load(from + last).store(to + last);
  });
}

template <typename T, typename Line>
TESSERA_INLINE bool move_elements(const Line& line, DType dtype) {
  constexpr std::int64_t kSize = sizeof(T);
  if (line.index_step == 0 && line.length >= kLongLine) {  // a plain copy with strides
    const T* const first = line.find(0);
    if (first == nullptr) return false;
    move_tile_cpu(ThisIsa{}, {line.values, dtype, 0, line.value_step * kSize},
                  {const_cast<T*>(first), dtype, 0, line.table_step * kSize}, 1, line.length);
    return true;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < line.length; ++i) {
    const T* const from = line.find(i);
    if (from == nullptr) return false;
    __builtin_memcpy(line.value(i), from, sizeof(T));
  }
  return true;
}

template <typename T>
bool take(const IndexedPlane& plane, bool stream) {
  const std::int64_t bytes = plane.cols * std::int64_t{sizeof(T)};
  const auto take_rows = [bytes, stream](auto line) {
    constexpr int kHalf = Bytes::kLanes / 2;
    const bool may_stream = stream && bytes % kCacheLineBytes == 0;
    if (!may_stream && bytes >= kHalf && bytes <= 2 * Bytes::kLanes) {
      return bytes < Bytes::kLanes ? move_short_rows<kHalf>(line, bytes)
                                   : move_short_rows<Bytes::kLanes>(line, bytes);
    }
    return move_rows(line, [bytes, may_stream](std::uint8_t* to, const std::uint8_t* from) {
      if (may_stream && can_stream(to, bytes)) {
        stream_row(to, from, bytes);
      } else {
        math::copy_row</*kInOrder=*/true>(to, from, bytes);
      }
    });
  };
  const auto take_elements = [dtype = plane.table.dtype](auto line) __attribute__((always_inline)) {
    return move_elements<T>(line, dtype);
  };
  const bool in_range = all_lines<const T, T>(plane, take_rows, take_elements);
  if (stream) math::stream_fence();
  return in_range;
}

}  // namespace

template <typename Isa>
bool take_plane_cpu(Isa, const IndexedPlane& plane, bool stream) {
  switch (size_of(plane.table.dtype)) {
    case 1:
      return take<std::int8_t>(plane, stream);
    case 2:
      return take<std::int16_t>(plane, stream);
    case 4:
      return take<std::int32_t>(plane, stream);
    default:
      return take<std::int64_t>(plane, stream);
  }
}

template <typename Isa>
void take_pairs_cpu(Isa, const IndexedPlane& plane, const IndexedPair* pairs, std::int64_t count,
                    bool stream) {
  const auto row_of = [](const StridedMatrix& matrix, std::int64_t row) {
    return static_cast<std::uint8_t*>(matrix.from(row, 0).data);
  };
  const std::int64_t bytes = plane.cols * size_of(plane.table.dtype);
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint8_t* const to = row_of(plane.values, pairs[i].source);
    const std::uint8_t* const from = row_of(plane.table, pairs[i].target);
    if (stream && can_stream(to, bytes)) {
      stream_row(to, from, bytes);
    } else {
      copy_row_before(row_of(plane.values, pairs[i + 1 < count ? i + 1 : i].source), to, from,
                      bytes);
    }
  }
  if (stream) math::stream_fence();
}

template bool take_plane_cpu(ThisIsa, const IndexedPlane&, bool);
template void take_pairs_cpu(ThisIsa, const IndexedPlane&, const IndexedPair*, std::int64_t, bool);

}  // namespace tessera::internal
