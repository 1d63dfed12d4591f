// A block takes some neighbouring results of one sum, and its rows of threads share their copies.

#include <algorithm>
#include <bit>
#include <cstddef>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/fused/add_partials.h"
#include "tessera/cuda/kernels/fused/total.h"

namespace tessera::internal::cuda::fused {
namespace {

constexpr std::size_t kSumsPerLaunch = 16;

// A thread's loads of this many copies are in flight together.
constexpr int kCopiesAtOnce = 4;

// As many doubles as fill a sector of memory.
constexpr std::uint64_t kNarrowest = 4;

struct Batch {
  struct Sum : PartialSums {
    int width;
    unsigned first_block;
  };

  Sum sums[kSumsPerLaunch];
  int count;
};

__global__ void __launch_bounds__(kThreads) add_copies(const __grid_constant__ Batch batch) {
  begin_kernel();
  int number = batch.count - 1;
  while (batch.sums[number].first_block > blockIdx.x) --number;
  const Batch::Sum& sum = batch.sums[number];
  const int row = thread_in_block() / sum.width;
  const int rows = kThreads / sum.width;
  const std::int64_t place =
      std::int64_t{blockIdx.x - sum.first_block} * sum.width + thread_in_block() % sum.width;
  double total[1] = {};
  if (place < sum.count) {
#pragma unroll kCopiesAtOnce
    for (std::int64_t copy = row; copy < sum.copies; copy += rows) {
      total[0] += sum.partials[copy * sum.count + place];
    }
  }
  add_across_threads(total, sum.width, kThreads);
  if (row > 0 || place >= sum.count) return;
  if (sum.dtype == DType::kFloat32) {
    static_cast<float*>(sum.result)[place] = static_cast<float>(total[0]);
  } else {
    static_cast<double*>(sum.result)[place] = total[0];
  }
}

int width_for(const PartialSums& sum) {
  const std::uint64_t rows = std::bit_ceil<std::uint64_t>(blocks_for(sum.copies, kCopiesAtOnce));
  const std::uint64_t narrowest = std::min(kNarrowest, std::bit_ceil<std::uint64_t>(sum.count));
  return static_cast<int>(std::max(narrowest, kThreads / rows));
}

}  // namespace

void add_partials(ListRef<PartialSums> sums, Device device) {
  for (std::size_t first = 0; first < sums.size(); first += kSumsPerLaunch) {
    Batch batch = {};
    batch.count = static_cast<int>(std::min(kSumsPerLaunch, sums.size() - first));
    std::int64_t blocks = 0;
    for (int i = 0; i < batch.count; ++i) {
      const PartialSums& sum = sums[first + i];
      batch.sums[i] = {sum, width_for(sum), static_cast<unsigned>(blocks)};
      blocks += blocks_for(sum.count, batch.sums[i].width);
    }
    launch(add_copies,
           {.device = device,
            .blocks = blocks,
            .threads = kThreads,
            .shared_bytes = kThreads * sizeof(double)},
           batch);
  }
}

}  // namespace tessera::internal::cuda::fused
