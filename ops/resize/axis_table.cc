#include "tessera/ops/resize/axis_table.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <ranges>
#include <span>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal::resize {
namespace {

// Computing a weight, and moving one, take about as long as copying so many elements.
constexpr std::int64_t kWeightCost = 16;
constexpr std::int64_t kMoveCost = 4;

// Writes the weights of target pixel `i`, without the zeros at either end, and returns their span.
template <typename T>
Span fill_row(const AxisMap& map, std::int64_t i, T* weights) {
  if (has_linear_taps(map)) {
    const auto [first, fraction] = linear_taps(map, i);
    weights[0] = static_cast<T>(1 - fraction);
    if (fraction == 0) return {.first = first, .count = 1};
    weights[1] = static_cast<T>(fraction);
    return {.first = first, .count = 2};
  }
  const Span taps = window(map, i);
  if (taps.count == 1 || map.filter == Filter::kArea) {
    std::fill_n(weights, taps.count, static_cast<T>(1 / static_cast<double>(taps.count)));
    return taps;
  }
  Span kept = {.first = taps.first, .count = 0};
  double sum = 0;
  for (std::int64_t j = taps.first; j < taps.first + taps.count; ++j) {
    const auto value = static_cast<T>(weight(map, i, j));
    weights[j - kept.first] = value;
    sum += value;
    if (value != 0) {
      kept.count = j - kept.first + 1;
    } else if (kept.count == 0) {
      ++kept.first;
    }
  }
  for (std::int64_t k = 0; k < kept.count; ++k) weights[k] = static_cast<T>(weights[k] / sum);
  return kept;
}

template <typename T>
[[gnu::flatten]] void fill_rows(const AxisMap map, Span rows, Span* spans, const Tensor& weights) {
  const std::int64_t pitch = weights.size(1);
  T* const data = weights.data<T>();
  for (std::int64_t i = rows.first; i < rows.first + rows.count; ++i) {
    spans[i] = fill_row(map, i, data + i * pitch);
  }
}

// Calls `visit(i, j, k)` for each entry of `table` that lies in `columns`: row i, in rising order,
// has column j as its tap k.
template <typename Visit>
void for_each_entry(const AxisMap& map, const AxisTable& table, Span columns, const Visit& visit) {
  const std::int64_t begin = columns.first;
  const std::int64_t end = begin + columns.count;
  // Unlike the table's trimmed spans, windows never move back from one row to the next.
  const auto first_row_from = [&](std::int64_t column) {
    if (column <= 0) return std::int64_t{0};
    if (column >= map.source_size) return map.target_size;
    const auto rows = std::views::iota(std::int64_t{0}, map.target_size);
    return *std::ranges::partition_point(
        rows, [&](std::int64_t i) { return window(map, i).first < column; });
  };
  const Span* const spans = table.spans();
  const std::int64_t last_row = first_row_from(end);
  for (std::int64_t i = first_row_from(begin - max_window(map) + 1); i < last_row; ++i) {
    const Span row = spans[i];
    const std::int64_t stop = std::min(row.first + row.count, end);
    for (std::int64_t j = std::max(row.first, begin); j < stop; ++j) visit(i, j, j - row.first);
  }
}

void transpose_spans(const AxisMap& map, const AxisTable& table, Span columns, Span* spans) {
  const std::span part(spans + columns.first, columns.count);
  std::ranges::fill(part, Span{.first = 0, .count = 0});
  for_each_entry(map, table, columns, [&](std::int64_t i, std::int64_t j, std::int64_t /*k*/) {
    const std::int64_t first = spans[j].count == 0 ? i : spans[j].first;
    spans[j] = {.first = first, .count = i - first + 1};
  });
}

template <typename T>
void transpose_weights(const AxisMap& map, const AxisTable& table, Span columns, const Span* spans,
                       const Tensor& weights) {
  const std::int64_t pitch = weights.size(1);
  T* const to = weights.data<T>();
  std::fill_n(to + columns.first * pitch, columns.count * pitch, T{0});
  const auto* const from = reinterpret_cast<const T*>(table.weights(0));
  const std::int64_t from_pitch = table.pitch() / std::int64_t{sizeof(T)};
  for_each_entry(map, table, columns, [&](std::int64_t i, std::int64_t j, std::int64_t k) {
    to[j * pitch + i - spans[j].first] = from[i * from_pitch + k];
  });
}

// Calls `fill(rows)` for parts of `spans` in parallel, and returns the largest count among them.
template <typename Fill>
std::int64_t fill_spans(const Span* spans, std::int64_t count, std::int64_t grain,
                        const Fill& fill) {
  std::atomic<std::int64_t> largest = 0;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    fill(Span{.first = begin, .count = end - begin});
    const std::int64_t most =
        std::ranges::max(std::span(spans + begin, end - begin), {}, &Span::count).count;
    std::int64_t known = largest.load();
    while (known < most && !largest.compare_exchange_weak(known, most)) {
    }
  });
  return largest;
}

}  // namespace

AxisTable::AxisTable(std::int64_t source_size, std::int64_t target_size)
    : source_size_(source_size), spans_(allocate({target_size, 2}, {.dtype = DType::kInt64})) {}

AxisTable AxisTable::forward(const AxisMap& map, DType dtype) {
  AxisTable table(map.source_size, map.target_size);
  table.weights_ = allocate({map.target_size, max_window(map)}, {.dtype = dtype});
  Span* const spans = table.mutable_spans();
  const auto fill = dtype == DType::kFloat64 ? fill_rows<double> : fill_rows<float>;
  table.max_taps_ = fill_spans(spans, map.target_size, grain_for(max_window(map) * kWeightCost),
                               [&](Span rows) { fill(map, rows, spans, table.weights_); });
  return table;
}

AxisTable AxisTable::adjoint(const AxisMap& map, DType dtype) {
  const AxisTable original = forward(map, dtype);
  AxisTable table(map.target_size, map.source_size);
  Span* const spans = table.mutable_spans();
  const std::int64_t grain =
      grain_for(kMoveCost * ceil_div(original.weights_.numel(), map.source_size));
  table.max_taps_ = fill_spans(spans, map.source_size, grain, [&](Span columns) {
    transpose_spans(map, original, columns, spans);
  });
  table.weights_ = allocate({map.source_size, table.max_taps_}, {.dtype = dtype});
  const auto fill = dtype == DType::kFloat64 ? transpose_weights<double> : transpose_weights<float>;
  parallel_for(map.source_size, grain, [&](std::int64_t begin, std::int64_t end) {
    fill(map, original, {.first = begin, .count = end - begin}, spans, table.weights_);
  });
  return table;
}

Tensor AxisTable::compact() {
  Span* const begin = mutable_spans();
  Span* const end = begin + target_size();
  source_size_ = 0;
  for (const Span* row = begin; row != end; ++row) source_size_ += row->count;
  Tensor sources = allocate({source_size_}, {.dtype = DType::kInt64});
  auto* const data = sources.data<std::int64_t>();
  std::int64_t next = 0;
  for (Span* row = begin; row != end; ++row) {
    std::iota(data + next, data + next + row->count, row->first);
    row->first = next;
    next += row->count;
  }
  return sources;
}

Span AxisTable::sources_of(Span rows) const {
  std::int64_t begin = source_size_;
  std::int64_t end = 0;
  for (const Span row : std::span(spans() + rows.first, rows.count)) {
    begin = std::min(begin, row.count > 0 ? row.first : source_size_);
    end = std::max(end, row.first + row.count);
  }
  return {.first = std::min(begin, end), .count = end - std::min(begin, end)};
}

}  // namespace tessera::internal::resize
