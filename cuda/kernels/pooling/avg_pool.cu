// The averages of windows, and their gradient, which each element gathers from the windows over it.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pooling/operands.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/cuda/kernels/volume/running_sum.h"
#include "tessera/ops/pooling/pooling_gpu.h"

namespace tessera::internal::cuda {
namespace pool {
namespace {

template <typename T, typename Index, int kLanes>
struct AverageCall {
  using C = Compute<T>;

  TESSERA_INLINE C divisor_of(Index z, Index y, Index x) const {
    if (divisor != 0) return divisor;
    return static_cast<C>(averaged_count(walk.axes[0], z, count_include_pad) *
                          averaged_count(walk.axes[1], y, count_include_pad) *
                          averaged_count(walk.axes[2], x, count_include_pad));
  }

  Walk<Index, kLanes> walk;
  Layout<Index> from;
  Layout<Index> to;
  const T* source;
  T* target;
  C divisor;  // of every window, or 0 if they differ
  bool count_include_pad;
};

struct WrappingPlus {
  template <typename C>
  TESSERA_INLINE C operator()(C a, C b) const {
    volume::RunningSum<C, int> sum;
    sum.add(a);
    sum.add(b);
    return sum.value();
  }
};

// The terms and the divisor are multiplied by `scale`, a power of two. That changes no digit and
// costs no instruction, and keeps the sum from overflowing.
template <typename T, typename Index, int kLanes>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    average_windows(const __grid_constant__ AverageCall<T, Index, kLanes> call, Compute<T> scale) {
  begin_kernel();
  using C = Compute<T>;
  const auto& walk = call.walk;
  if (walk.is_idle()) return;
  const auto task = walk.task();

  volume::RunningSum<C, Index> sums[kLanes];
  walk.for_each_tap(task, [&](Index z, Index y, Index x) {
    const auto tap = cast_pack<C>(task.load(call.source, call.from, z, y, x));
#pragma unroll
    for (int i = 0; i < kLanes; ++i) sums[i].add(tap[i], scale);
  });

  const C divisor = scale * call.divisor_of(task.site.at[0], task.site.at[1], task.site.at[2]);
  Pack<T, kLanes> result;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    C sum = sums[i].value();
    if (walk.team() > 1) sum = warp_reduce(sum, WrappingPlus{}, walk.team());
    if constexpr (std::is_integral_v<C>) {
      result[i] = divisor == -1 ? static_cast<C>(-static_cast<std::uint64_t>(sum)) : sum / divisor;
    } else {
      result[i] = cast<T>(sum / divisor);
    }
  }
  if (task.writes) task.store(call.target, call.to, result);
}

// `share` is the reciprocal of the divisor, if all windows have the same.
template <typename T, typename Index, int kLanes>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    gather_shares(const __grid_constant__ AverageCall<T, Index, kLanes> call, Compute<T> share) {
  begin_kernel();
  using C = Compute<T>;
  if (call.walk.is_idle()) return;
  const auto task = call.walk.task();

  volume::RunningSum<C, Index> sums[kLanes];
  call.walk.for_each_window(task.site, 1, [&](Index z, Index y, Index x) {
    const auto grad = cast_pack<C>(task.load(call.source, call.from, z, y, x));
    const C weight = call.divisor != 0 ? share : 1 / call.divisor_of(z, y, x);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) sums[i].add(grad[i], weight);
  });

  Pack<T, kLanes> result;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) result[i] = cast<T>(sums[i].value());
  task.store(call.target, call.to, result);
}

// 0 if the windows differ in it. Only those at the ends of an axis can be cut short.
std::int64_t common_divisor(const Operands& operands, const AverageOptions& options) {
  if (options.divisor_override) return *options.divisor_override;
  std::int64_t divisor = 1;
  for (int a = 0; a < kAxes; ++a) {
    const pooling::Axis& axis = operands.axis(a);
    for (const std::int64_t j : {std::int64_t{0}, axis.windows - 1}) {
      if (averaged_count(axis, j, options.count_include_pad) != axis.kernel) return 0;
    }
    divisor *= axis.kernel;
  }
  return divisor;
}

bool has_narrow_divisors(const Operands& operands) {
  return operands.axis(0).kernel * operands.axis(1).kernel * operands.axis(2).kernel <= kPieceLimit;
}

template <typename T, typename Index, int kLanes>
AverageCall<T, Index, kLanes> make_call(const Operands& operands, const AverageOptions& options,
                                        const pooling::Block& target, const pooling::Block& source,
                                        int team) {
  return {.walk = operands.walk<Index, kLanes>(target.sizes, team),
          .from = layout_of<T, Index, kLanes>(source),
          .to = layout_of<T, Index, kLanes>(target),
          .source = data_of<T>(source),
          .target = data_of<T>(target),
          .divisor = static_cast<Compute<T>>(common_divisor(operands, options)),
          .count_include_pad = options.count_include_pad};
}

template <typename T, typename Index, int kLanes>
void launch_average(const Operands& operands, const AverageOptions& options) {
  const auto call = make_call<T, Index, kLanes>(operands, options, operands.results,
                                                operands.elements, operands.team());
  Compute<T> scale = 1;
  if constexpr (!std::is_integral_v<T>) {
    scale /= static_cast<Compute<T>>(std::bit_ceil(static_cast<std::uint64_t>(operands.taps())));
  }
  launch(average_windows<T, Index, kLanes>, operands.config(call.walk), call, scale);
}

template <typename T, typename Index, int kLanes>
void launch_shares(const Operands& operands, const AverageOptions& options) {
  const auto call =
      make_call<T, Index, kLanes>(operands, options, operands.elements, operands.results, 1);
  launch(gather_shares<T, Index, kLanes>, operands.config(call.walk), call,
         call.divisor == 0 ? 0 : 1 / call.divisor);
}

// Calls `f.operator()<T, Index, kLanes>()`.
template <typename F>
void visit_kernel(const Operands& operands, bool is_narrow, const F& f) {
  visit_floating(operands.elements.dtype, [&]<typename T>(T) {
    if (!is_narrow) return f.template operator()<T, std::int64_t, 1>();
    operands.prefers_one_lane<T>() ? f.template operator()<T, int, 1>()
                                   : f.template operator()<T, int, kLanesOf<T, int>>();
  });
}

}  // namespace
}  // namespace pool

void avg_pool(const pooling::Geometry& geometry, const AverageOptions& options,
              const Tensor& result, const Tensor& input) {
  const pool::Operands operands(geometry, input, result);
  if (input.dtype() == DType::kInt64) {
    return pool::launch_average<std::int64_t, std::int64_t, 1>(operands, options);
  }
  const bool is_narrow = operands.is_narrow(operands.team()) &&
                         pool::has_narrow_divisors(operands) &&
                         operands.taps() <= pool::kLongestPlainSum * operands.team();
  pool::visit_kernel(operands, is_narrow, [&]<typename T, typename Index, int kLanes>() {
    pool::launch_average<T, Index, kLanes>(operands, options);
  });
}

void avg_pool_backward(const pooling::Geometry& geometry, const AverageOptions& options,
                       const Tensor& grad_input, const Tensor& grad_output) {
  const pool::Operands operands(geometry, grad_input, grad_output);
  const bool is_narrow = operands.is_narrow() && pool::has_narrow_divisors(operands) &&
                         operands.overlap() <= pool::kLongestPlainSum;
  pool::visit_kernel(operands, is_narrow, [&]<typename T, typename Index, int kLanes>() {
    pool::launch_shares<T, Index, kLanes>(operands, options);
  });
}

}  // namespace tessera::internal::cuda
