// One pass over the result, in which each element looks at the label of its row.

#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/rows.h"
#include "tessera/cuda/kernels/items.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/ops/indexing/one_hot_gpu.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kLanes = kPackLanes<std::int64_t>;
constexpr int kPacks = 4;  // of a thread, a block apart
constexpr int kBlockElements = kRunThreads * kPacks * kLanes;

__global__ void __launch_bounds__(kRunThreads)
    compare_labels(const IndexRange range, const LongDivider classes, std::int64_t count,
                   std::int64_t* result, const std::int64_t* labels) {
  begin_kernel();
  const auto place_of = [&](int pack) {
    return std::int64_t{blockIdx.x} * kBlockElements + (pack * kRunThreads + threadIdx.x) * kLanes;
  };
  std::int64_t columns[kPacks * kLanes];
  std::int64_t named[kPacks * kLanes];
#pragma unroll
  for (int i = 0; i < kPacks * kLanes; ++i) {
    const auto [row, column] = classes.divide(::min(place_of(i / kLanes) + i % kLanes, count - 1));
    columns[i] = column;
    named[i] = labels[row];
  }
#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
    Pack<std::int64_t> marks;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const int i = pack * kLanes + lane;
      marks[lane] = row_of(range, named[i]) == columns[i] ? 1 : 0;
    }
    if (const std::int64_t left = count - place_of(pack); left > 0) {
      store_lanes(result + place_of(pack), 1, left < kLanes ? 1 : kLanes, true, marks);
    }
  }
}

}  // namespace

void write_one_hot(const Tensor& result, const Tensor& labels, const IndexOrigin& origin) {
  launch(compare_labels,
         {.device = result.device(),
          .blocks = blocks_for(result.numel(), kBlockElements),
          .threads = kRunThreads},
         range_of(labels, result, labels.dim(), origin), LongDivider(result.size(-1)),
         result.numel(), result.data<std::int64_t>(), labels.data<std::int64_t>());
}

}  // namespace tessera::internal::cuda
