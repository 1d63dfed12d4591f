// Every matrix is first factored quickly, in the dtype that it has: in the lanes of a vector if it
// is small, and by blocked.h if not. The rare one for which that is not good enough is done again
// by complete_pivoting.h.

#include "tessera/ops/solve/batched_lu.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/solve/blocked.h"
#include "tessera/ops/solve/complete_pivoting.h"
#include "tessera/ops/solve/lanes_cpu.h"
#include "tessera/ops/solve/lu_gpu.h"
#include "tessera/ops/solve/stack.h"

namespace tessera::internal::lu {
namespace {

// The elements of the matrices that are transposed into lanes at a time, so that they and their
// results stay in the first-level cache.
constexpr std::int64_t kStagedElements = 2048;

// With more right-hand sides, Eigen's vectors along them do as well and need no transposition.
constexpr std::int64_t kMostColumnsInLanes = 32;

template <typename T>
bool is_finite(const StridedMatrix& dense, std::int64_t count) {
  const T* const data = static_cast<const T*>(dense.data);
  return std::all_of(data, data + count, [](T x) { return std::isfinite(x); });
}

template <typename T>
class Batch {
 public:
  Batch(Task task, const Tensor& result, const Tensor& a, const Tensor& b)
      : task_(task),
        count_(checked_numel(batch_of(result))),
        n_(a.size(-1)),
        columns_(result.size(-1)),
        result_elements_(result.size(-2) * columns_),
        a_(a, batch_of(result), Stack::Rows::kOrTransposed),
        b_(b.defined() ? Stack(b, batch_of(result), Stack::Rows::kContiguous) : Stack()),
        result_(result, batch_of(result), Stack::Rows::kContiguous),
        first_failure_(count_) {}

  // Returns the number of the first matrix without a result, or else the count.
  std::int64_t run() {
    const std::int64_t cost = n_ * std::max(n_, columns_);
    if (n_ <= kLargestInLanes && columns_ <= kMostColumnsInLanes) {
      const std::int64_t pitch =
          ceil_div(std::min(count_, ceil_div(kStagedElements, cost)), kMostLanes) * kMostLanes;
      const std::int64_t groups =
          even_grain(ceil_div(count_, pitch), grain_for(cost * n_ * pitch / 2));
      parallel_for(count_, groups * pitch,
                   [&](std::int64_t begin, std::int64_t end) { run_in_lanes(begin, end, pitch); });
    } else {
      parallel_for_evenly(count_, grain_for(cost * n_), [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          settle(i, compute_blocked(task_, result_[i], a_[i], b_[i], n_, columns_));
        }
      });
    }
    return first_failure_;
  }

 private:
  void run_in_lanes(std::int64_t begin, std::int64_t end, std::int64_t pitch) {
    // The verdicts take one more row.
    const std::int64_t bytes = (n_ * n_ + result_elements_ + 1) * pitch * std::int64_t{sizeof(T)};
    const Scratch memory(bytes);
    T* const a = memory.as<T>();
    T* const x = a + n_ * n_ * pitch;
    auto* const verdicts = reinterpret_cast<std::int32_t*>(x + result_elements_ * pitch);
    const auto in_lanes = [&](T* data) {
      return row_major(data, dtype_of<T>(), pitch).transposed();
    };

    for (std::int64_t first = begin; first < end; first += pitch) {
      const std::int64_t count = std::min(pitch, end - first);
      if (count % kMostLanes != 0) std::memset(a, 0, bytes);
      copy_matrix(in_lanes(a), a_.flattened(first), count, n_ * n_);
      if (task_ == Task::kSolve) {
        copy_matrix(in_lanes(x), b_.flattened(first), count, result_elements_);
      }
      const LanesArgs<T> args = {.task = task_,
                                 .count = count,
                                 .pitch = pitch,
                                 .n = n_,
                                 .a = a,
                                 .a_is_transposed = a_.is_transposed(),
                                 .x = x,
                                 .columns = columns_,
                                 .verdicts = verdicts};
      const bool has_verdicts = with_isa([&](auto isa) { return lu_in_lanes_cpu(isa, args); });
      copy_matrix(result_.flattened(first), in_lanes(x), count, result_elements_);
      for (std::int64_t i = 0; has_verdicts && i < count; ++i) settle(first + i, verdicts[i]);
    }
  }

  // Acts on the verdict on matrix `i`, whose quick result has been written.
  void settle(std::int64_t i, std::int32_t verdict) {
    const bool is_singular = (verdict & kSingular) != 0;
    bool has_result = !is_singular || task_ == Task::kDeterminant || task_ == Task::kCofactors;
    const bool needs_care =
        (verdict & kDoubtful) != 0 || (is_singular && task_ == Task::kCofactors);
    // Care cannot help arguments that are not finite.
    if (needs_care && is_finite<T>(a_[i], n_ * n_) &&
        (task_ != Task::kSolve || is_finite<T>(b_[i], result_elements_))) {
      has_result = compute_carefully(task_, result_[i], a_[i], b_[i], n_, columns_);
    }
    if (has_result) return;
    std::int64_t first = first_failure_;
    while (i < first && !first_failure_.compare_exchange_weak(first, i)) {
    }
  }

  Task task_;
  std::int64_t count_;
  std::int64_t n_;
  std::int64_t columns_;
  std::int64_t result_elements_;
  Stack a_;
  Stack b_;
  Stack result_;
  std::atomic<std::int64_t> first_failure_;
};

// Matrix `number` of `batch` is singular, to which that of `a` broadcasts.
[[noreturn]] void fail_singular(const Tensor& a, IntList batch, std::int64_t number) {
  DimVector index(a.dim() - 2);
  for (std::size_t back = 1; back <= index.size(); ++back) {
    const std::int64_t size = batch[batch.size() - back];
    index[index.size() - back] = a.size(index.size() - back) == 1 ? 0 : number % size;
    number /= size;
  }
  if (index.empty()) fail("A must be invertible, got a singular matrix");
  fail("A must be invertible, got a singular matrix at batch element ", index);
}

}  // namespace

void compute(Task task, const Tensor& result, const Tensor& a, const Tensor& b) {
  const std::int64_t count = checked_numel(batch_of(result));
  if (count == 0 || a.numel() == 0) return;
  const std::int64_t failure = a.is_cuda() ? cuda::compute_lu(task, result, a, b)
                               : a.dtype() == DType::kFloat32
                                   ? Batch<float>(task, result, a, b).run()
                                   : Batch<double>(task, result, a, b).run();
  if (failure < count) fail_singular(a, batch_of(result), failure);
}

}  // namespace tessera::internal::lu
