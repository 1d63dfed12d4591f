// Only elements with the same shortened key can be out of order. They form runs, mostly of two.

#include "tessera/ops/sequence/refine_order.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "tessera/core/internal/parallel.h"
#include "tessera/ops/lines/block_memory.h"
#include "tessera/ops/sequence/key_order.h"

namespace tessera::internal {
namespace {

// A longer run is not sorted by insertion.
constexpr std::int64_t kShortRun = 8;

template <typename T>
void permute(T* values, const std::int64_t* order, std::int64_t count) {
  BlockMemory memory;
  T* const copy = memory.take<T>(count);
  std::copy_n(values, count, copy);
  for (std::int64_t i = 0; i < count; ++i) values[i] = copy[order[i]];
}

template <typename T>
void sort_run(T* values, std::int64_t* indices, std::int64_t count, KeyFormat format) {
  if (count <= kShortRun) {
    for (std::int64_t next = 1; next < count; ++next) {
      for (std::int64_t i = next; i > 0 && format.whole(values[i]) < format.whole(values[i - 1]);
           --i) {
        std::swap(values[i], values[i - 1]);
        std::swap(indices[i], indices[i - 1]);
      }
    }
    return;
  }
  BlockMemory memory;
  auto* const keys = memory.take<std::int32_t>(count);
  auto* const order = memory.take<std::int64_t>(count);
  const std::int64_t dropped = (std::int64_t{1} << format.dropped_bits) - 1;
  for (std::int64_t i = 0; i < count; ++i) {
    keys[i] = static_cast<std::int32_t>((format.whole(values[i]) & dropped) + INT32_MIN);
  }
  order_keys(order, keys, 1, count);
  permute(values, order, count);
  permute(indices, order, count);
}

template <typename T>
bool continues_run(const T* values, std::int64_t i, KeyFormat format) {
  return (format.whole(values[i - 1]) ^ format.whole(values[i])) >> format.dropped_bits == 0;
}

template <typename T>
void sort_runs(T* values, std::int64_t* indices, std::int64_t count, KeyFormat format) {
  for (std::int64_t i = 1; i < count; ++i) {
    if (format.whole(values[i - 1]) <= format.whole(values[i])) continue;
    std::int64_t first = i - 1;
    while (first > 0 && continues_run(values, first, format)) --first;
    while (i < count && continues_run(values, i, format)) ++i;
    sort_run(values + first, indices + first, i - first, format);
  }
}

}  // namespace

template <typename T>
void refine_order(T* values, std::int64_t* indices, std::int64_t count, KeyFormat format) {
  if (count <= kSortGrain) return sort_runs(values, indices, count, format);
  std::vector<std::int64_t> cuts = {0};
  while (cuts.back() < count) {
    std::int64_t cut = std::min(cuts.back() + kSortGrain, count);
    while (cut < count && continues_run(values, cut, format)) ++cut;
    cuts.push_back(cut);
  }
  parallel_for(std::ssize(cuts) - 1, 1, [&](std::int64_t i, std::int64_t) {
    sort_runs(values + cuts[i], indices + cuts[i], cuts[i + 1] - cuts[i], format);
  });
}

template void refine_order(double*, std::int64_t*, std::int64_t, KeyFormat);
template void refine_order(std::int64_t*, std::int64_t*, std::int64_t, KeyFormat);

}  // namespace tessera::internal
