// The maxima of windows. Positions are followed only if they are wanted, or a team needs them.

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pooling/maximum.h"
#include "tessera/cuda/kernels/pooling/operands.h"
#include "tessera/cuda/kernels/pooling/planes.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/pooling/pooling_gpu.h"

namespace tessera::internal::cuda {
namespace pool {
namespace {

// The one of two maxima, in any order, that a walk in row-major order would keep.
struct Better {
  template <typename M>
  TESSERA_INLINE M operator()(M a, M b) const {
    if (b.position < a.position) std::swap(a, b);
    a.fold(b);
    return a;
  }
};

template <typename T, typename Index, int kLanes>
struct MaxCall {
  Walk<Index, kLanes> walk;
  Layout<Index> from;
  Layout<Index> to;
  const T* input;
  T* values;
  void* indices;  // or null
  DType index_dtype;
};

// The commonest window that overlaps. It is read whole before any of it is compared, so that a
// thread waits for memory once. At a border it repeats its last row or column.
constexpr int kSide = 3;
static_assert(kSide < kShortestSharedRow, "a square has no team");

template <typename T, int kLanes, typename Fold>
TESSERA_INLINE void fold_square(const MaxCall<T, int, kLanes>& call, const Task<int, kLanes>& task,
                                const Fold& fold) {
  int places[2][kSide];
#pragma unroll
  for (int a = 0; a < 2; ++a) {
    const auto& axis = call.walk.axes[1 + a];
    const auto [first, count] = taps_of(axis, task.site.at[1 + a]);
#pragma unroll
    for (int i = 0; i < kSide; ++i) places[a][i] = first + std::min(i, count - 1) * axis.dilation;
  }
  Pack<T, kLanes> taps[kSide * kSide];
  const auto read = [&](const Layout<int>& from) {
#pragma unroll
    for (int i = 0; i < kSide * kSide; ++i) {
      taps[i] = task.load(call.input, from, 0, places[0][i / kSide], places[1][i % kSide]);
    }
  };
  // One branch for all the loads.
  call.from.packed ? read({call.from.strides, true}) : read({call.from.strides, false});
#pragma unroll
  for (int i = 0; i < kSide * kSide; ++i) {
    fold(taps[i], call.walk.position(0, places[0][i / kSide], places[1][i % kSide]));
  }
}

template <typename T, typename Index, int kLanes, bool kLocates, bool kIsSquare>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    find_maxima(const __grid_constant__ MaxCall<T, Index, kLanes> call) {
  begin_kernel();
  using C = Compute<T>;
  using Limits = std::numeric_limits<C>;
  constexpr C kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  const auto& walk = call.walk;
  if (walk.is_idle()) return;
  const auto task = walk.task();

  Maximum<C, Index> found[kLanes];
#pragma unroll
  for (int i = 0; i < kLanes; ++i) found[i] = {kLowest, walk.first_position(task.site)};
  const auto fold = [&](const Pack<T, kLanes>& tap, Index position) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) found[i].fold({cast<C>(tap[i]), position});
  };
  if constexpr (kIsSquare) {
    fold_square(call, task, fold);
  } else {
    walk.for_each_tap(task, [&](Index z, Index y, Index x) {
      fold(task.load(call.input, call.from, z, y, x), walk.position(z, y, x));
    });
  }
  if (kLocates && !kIsSquare && walk.team() > 1) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) found[i] = warp_reduce(found[i], Better{}, walk.team());
  }

  if (!task.writes) return;
  Pack<T, kLanes> maxima;
  Pack<Index, kLanes> positions;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    maxima[i] = cast<T>(found[i].value);
    positions[i] = found[i].position;
  }
  task.store(call.values, call.to, maxima);
  if (!kLocates || call.indices == nullptr) return;
  visit_indices(call.indices, call.index_dtype, [&]<typename Choice>(Choice* indices) {
    task.store(indices, call.to, cast_pack<Choice>(positions));
  });
}

template <typename T, typename Index, bool kLocates, int kLanes = kLanesOf<T, Index>>
void launch_maxima(const Operands& operands, bool has_indices) {
  const auto walk = operands.walk<Index, kLanes>(operands.results.sizes, operands.team());
  auto* kernel = find_maxima<T, Index, kLanes, kLocates, false>;
  if constexpr (kIsNarrow<Index> && !std::is_same_v<T, double>) {
    if (operands.geometry.axes() == 2 && operands.axis(1).kernel == kSide &&
        operands.axis(2).kernel == kSide) {
      kernel = find_maxima<T, Index, kLanes, kLocates, true>;
    }
  }
  launch(kernel, operands.config(walk),
         {.walk = walk,
          .from = layout_of<T, Index, kLanes>(operands.elements),
          .to = layout_of<T, Index, kLanes>(operands.results),
          .input = data_of<T>(operands.elements),
          .values = data_of<T>(operands.results),
          .indices = has_indices ? operands.indices.data : nullptr,
          .index_dtype = operands.indices.dtype});
}

}  // namespace
}  // namespace pool

void max_pool(const pooling::Geometry& geometry, const Tensor& values, const Tensor& indices,
              const Tensor& input) {
  if (!input.is_floating_point() && input.dtype() != DType::kInt64) {
    const DType exact = input.dtype() == DType::kInt32 ? DType::kFloat64 : DType::kFloat32;
    const Tensor maxima =
        allocate_strided(values.sizes(), values.strides(), {exact, values.device()});
    max_pool(geometry, maxima, indices, as_dtype(input, exact));
    return internal::copy_elements(values, maxima);
  }
  const pool::Operands operands(geometry, input, values, indices);
  const bool has_indices = indices.defined();
  if (input.dtype() == DType::kInt64) {
    return pool::launch_maxima<std::int64_t, std::int64_t, true>(operands, has_indices);
  }
  if (pool::fits_halving(operands)) return pool::halve_planes(operands, has_indices);
  visit_floating(input.dtype(), [&]<typename T>(T) {
    if (!operands.is_narrow(operands.team())) {
      pool::launch_maxima<T, std::int64_t, true>(operands, has_indices);
    } else if (operands.prefers_one_lane<T>()) {
      pool::launch_maxima<T, int, true, 1>(operands, has_indices);
    } else if (has_indices || operands.team() > 1) {
      pool::launch_maxima<T, int, true>(operands, has_indices);
    } else {
      pool::launch_maxima<T, int, false>(operands, has_indices);
    }
  });
}

}  // namespace tessera::internal::cuda
