// Walking an IndexedPlane one line at a time. Only `cpu_srcs` include this.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {
inline namespace TESSERA_ISA {

// A row or a column of a plane. Position i pairs with table[index * row_stride + i * table_step].
template <typename Table, typename Value, typename Index>
struct IndexedLine {
  // The row of the table for position i, as wrap_index gives it.
  TESSERA_INLINE std::uint64_t row(std::int64_t i) const {
    return wrap_index(index[i * index_step], table_rows);
  }

  // The element of the table for position i, or null if its index is out of range.
  TESSERA_INLINE Table* find(std::int64_t i) const {
    auto target = static_cast<std::uint64_t>(index[i * index_step]);
    if (target >= static_cast<std::uint64_t>(table_rows)) [[unlikely]] {
      target = row(i);
      if (target >= static_cast<std::uint64_t>(table_rows)) return nullptr;
    }
    Table* const element = table + static_cast<std::int64_t>(target) * row_stride + i * table_step;
    if (element == nullptr) __builtin_unreachable();
    return element;
  }

  TESSERA_INLINE Value* value(std::int64_t i) const { return values + i * value_step; }

  Table* table;
  Value* values;
  const Index* index;
  std::int64_t table_rows;
  std::int64_t row_stride;
  std::int64_t table_step;
  std::int64_t value_step;
  std::int64_t index_step;
  std::int64_t length;
};

// Column `number` of the plane if `down`, and otherwise that row.
template <typename Table, typename Value, typename Index>
TESSERA_INLINE IndexedLine<Table, Value, Index> line_of(const IndexedPlane& plane, bool down,
                                                        std::int64_t number) {
  const auto along = [&](const StridedMatrix& m) { return down ? m.row_stride : m.col_stride; };
  const auto offset = [&](const StridedMatrix& m) {
    return number * (down ? m.col_stride : m.row_stride);
  };
  return {.table = static_cast<Table*>(plane.table.data) + (down ? offset(plane.table) : 0),
          .values = static_cast<Value*>(plane.values.data) + offset(plane.values),
          .index = static_cast<const Index*>(plane.index.data) + offset(plane.index),
          .table_rows = plane.table_rows,
          .row_stride = plane.table.row_stride,
          .table_step = down ? 0 : plane.table.col_stride,
          .value_step = along(plane.values),
          .index_step = along(plane.index),
          .length = down ? plane.rows : plane.cols};
}

// Returns `f(line)`. A line that is contiguous throughout gets a copy of `f` that knows so.
template <typename Line, typename F>
TESSERA_INLINE bool with_known_strides(Line line, const F& f) {
  if (line.row_stride != 1 || line.table_step != 0 || line.value_step != 1 ||
      line.index_step != 1) {
    return f(line);
  }
  line.row_stride = line.value_step = line.index_step = 1;
  line.table_step = 0;
  return f(line);
}

// The rows of a narrow strip lie too far apart for the hardware to foresee.
template <typename Line>
TESSERA_INLINE void prefetch(const Line& line) {
  constexpr std::int64_t kPerCacheLine = 8;  // of the widest elements
  for (std::int64_t i = 0; i < line.length; i += kPerCacheLine) {
    __builtin_prefetch(line.index + i * line.index_step);
    __builtin_prefetch(line.value(i));
  }
}

// Asks for the elements of the table that a line names. Its indices may be out of range.
template <typename Line>
TESSERA_INLINE void prefetch_targets(const Line& line) {
  constexpr std::uint64_t kSize = sizeof(*line.table);
  const auto first = reinterpret_cast<std::uintptr_t>(line.table);
  for (std::int64_t i = 0; i < line.length; ++i) {
    const std::uintptr_t at = first + (line.row(i) * line.row_stride + i * line.table_step) * kSize;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): may be outside the table.
    __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
  }
}

// How many rows ahead that is done, or zero if the plane's part of the table is too small to repay
// it. The processor overlaps plain reads better than additions.
template <typename Table>
TESSERA_INLINE std::int64_t rows_ahead(const IndexedPlane& plane) {
  constexpr std::int64_t kNearElements =
      (std::is_const_v<Table> ? 8 << 20 : 3 << 20) / sizeof(Table);
  constexpr std::int64_t kElementsAhead = 128;
  const bool is_far = plane.rows > kElementsAhead && plane.cols > 0 &&
                      plane.table_rows > kNearElements / plane.cols;
  return is_far ? kElementsAhead / plane.cols : 0;
}

// Returns whether `rows` holds for the first column, if whole rows move, or else whether `elements`
// holds for every line. Either gets an IndexedLine.
template <typename Table, typename Value, typename Rows, typename Elements>
TESSERA_INLINE bool all_lines(const IndexedPlane& plane, const Rows& rows,
                              const Elements& elements) {
  const auto walk = [&]<typename Index>(Index) {
    if (plane.has_rows()) return rows(line_of<Table, Value, Index>(plane, true, 0));
    const bool down = plane.runs_down();
    const std::int64_t lines = down ? plane.cols : plane.rows;
    const bool strip =
        !down && __builtin_labs(plane.index.row_stride) > plane.cols * plane.index.col_stride;
    const std::int64_t ahead = down ? 0 : rows_ahead<Table>(plane);
    for (std::int64_t number = 0; number < lines; ++number) {
      if (ahead > 0 && number + ahead < lines) {
        prefetch_targets(line_of<Table, Value, Index>(plane, down, number + ahead));
      }
      if (strip && number + 2 < lines) {
        prefetch(line_of<Table, Value, Index>(plane, down, number + 2));
      }
      if (!elements(line_of<Table, Value, Index>(plane, down, number))) return false;
    }
    return true;
  };
  return plane.index.dtype == DType::kInt64 ? walk(std::int64_t{}) : walk(std::int32_t{});
}

// `kInOrder` says that the memory after the row is likely to be written next.
template <bool kInOrder = false>
TESSERA_INLINE void copy_row(std::uint8_t* to, const std::uint8_t* from, std::int64_t bytes) {
  using Bytes = math::Vec<std::uint8_t>;
  if (bytes < Bytes::kLanes) return math::copy_first<Bytes::kLanes>(to, from, bytes);
  const std::int64_t last = bytes - Bytes::kLanes;  // this vector may overlap the one before it
  const auto move_at = [&](std::int64_t i) {
    if constexpr (kInOrder) math::prefetch_for_stores<Bytes>(to + i);
    Bytes::load(from + i).store(to + i);
  };
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < last; i += Bytes::kLanes) move_at(i);
  move_at(last);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal
