// Walking an IndexedPlane one line at a time. Only `cpu_srcs` include this.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/in_batches.h"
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

// Calls `write(element, value)` for the positions [begin, end) of a line, where `find(i)` is the
// element or null. Returns whether none was.
template <typename Line, typename Find, typename Write>
TESSERA_INLINE bool write_elements(const Line& line, std::int64_t begin, std::int64_t end,
                                   const Find& find, const Write& write) {
  using Table = std::remove_pointer_t<decltype(line.table)>;
  // The values would not fit the registers beside a batch of places.
  const auto* next = line.value(begin);
  const auto write_next = [&](Table* element) __attribute__((always_inline)) {
    std::remove_cvref_t<decltype(*next)> value;
    __builtin_memcpy(&value, next, sizeof(value));
    write(element, value);
    next += line.value_step;
  };
  if (line.table_step != 0) {  // nor would a batch beside one more stride
#pragma GCC unroll 2
    for (std::int64_t i = begin; i < end; ++i) {
      Table* const element = find(i);
      if (element == nullptr) return false;
      write_next(element);
    }
    return true;
  }
  Table dummy = 0;
  bool in_range = true;
  const auto read = [&](std::int64_t i) __attribute__((always_inline)) {
    Table* element = find(i);
    if (element == nullptr) [[unlikely]] {
      in_range = false;
      element = &dummy;
    }
    return element;
  };
  for_each_in_batches(begin, end, read, write_next);
  return in_range;
}

template <typename Line, typename Write>
TESSERA_INLINE bool write_elements(const Line& line, std::int64_t begin, std::int64_t end,
                                   const Write& write) {
  return write_elements(
      line, begin, end, [&](std::int64_t i) __attribute__((always_inline)) { return line.find(i); },
      write);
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

// Returns whether `elements` holds for every column, of which `line` is the first. All are
// contiguous. Short ones cost as much to find as to visit, so each is a step from the one before.
template <typename Line, typename Elements>
TESSERA_INLINE bool all_columns(const IndexedPlane& plane, Line line, const Elements& elements) {
  const std::int64_t table_step = plane.table.col_stride;
  const std::int64_t value_step = plane.values.col_stride;
  const std::int64_t index_step = plane.index.col_stride;
  for (std::int64_t left = plane.cols; left > 0; --left) {
    if (!elements(line)) return false;
    line.table += table_step;
    line.values += value_step;
    line.index += index_step;
  }
  return true;
}

// Returns whether `rows` holds for the first column, if whole rows move, or else whether `elements`
// holds for every line. Either gets an IndexedLine. Columns that are contiguous throughout get a
// copy of `elements` that knows so.
template <typename Table, typename Value, typename Rows, typename Elements>
TESSERA_INLINE bool all_lines(const IndexedPlane& plane, const Rows& rows,
                              const Elements& elements) {
  const auto walk = [&]<typename Index>(Index) {
    auto column = line_of<Table, Value, Index>(plane, /*down=*/true, 0);
    if (plane.has_rows()) return rows(column);
    const bool down = plane.runs_down();
    if (down && plane.has_dense_columns()) {
      column.row_stride = column.value_step = column.index_step = 1;
      return all_columns(plane, column, elements);
    }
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

}  // namespace TESSERA_ISA
}  // namespace tessera::internal
