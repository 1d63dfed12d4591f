// Sending each gradient of a max pooling to the element that its window chose, and the adjoint of
// that. A thread owns a run of each plane and visits every window over it, in order, so the sums
// need no atomics and the run is cleared while it is in the cache.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/in_batches.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/indexing/take_along.h"
#include "tessera/ops/pooling/max_pool_backward.gen.h"
#include "tessera/ops/pooling/pooling_gpu.h"
#include "tessera/ops/pooling/tiling.h"

namespace tessera::internal {
namespace pooling {
namespace {

// If more windows than this can choose one element, their gradients are added in float64.
constexpr std::int64_t kLongestSum = 64;

DType sum_dtype(const Geometry& geometry, DType dtype) {
  std::int64_t terms = 1;
  for (int dim = kDepth; dim < kRank; ++dim) {
    const Axis& axis = geometry.axis(dim);
    terms *= std::min({axis.windows, axis.kernel, ceil_div(reach(axis), axis.stride)});
  }
  return terms > kLongestSum ? DType::kFloat64 : compute_dtype(dtype);
}

// The blocks are dense in `order`, and `sums` starts at position `first` of its planes.
template <typename T, typename Index>
void scatter(const Block& sums, const Block& terms, const Block& indices, Order order,
             std::int64_t first) {
  const std::int64_t channels = order == Order::kInterleaved ? sums.sizes[kChannels] : 1;
  const std::int64_t planes = sums.sizes[kBatch] * sums.sizes[kChannels] / channels;
  const auto positions = static_cast<std::uint64_t>(sums.numel() / planes / channels);
  const std::int64_t windows = terms.numel() / planes / channels;
  T* plane = reinterpret_cast<T*>(sums.data);
  const T* term = reinterpret_cast<const T*>(terms.data);
  const Index* index = reinterpret_cast<const Index*>(indices.data);
  // Takes what belongs to other tiles, which spares a branch that is hard to guess.
  T elsewhere = 0;
  const auto find = [&](T* channel, std::int64_t step) {
    const auto position = static_cast<std::uint64_t>(*index++ - first);
    return PendingStore<T>{position < positions ? channel + position * step : &elsewhere, *term++};
  };
  const auto add = [](PendingStore<T> item) { *item.place += item.value; };
  for (std::int64_t i = 0; i < planes; ++i, plane += positions * channels) {
    std::memset(plane, 0, positions * channels * sizeof(T));
    if (channels == 1) {
      for_each_in_batches(0, windows, [&](std::int64_t) { return find(plane, 1); }, add);
      continue;
    }
    for (std::int64_t j = 0; j < windows; ++j) {
      for_each_in_batches(
          0, channels, [&](std::int64_t c) { return find(plane + c, channels); }, add);
    }
  }
}

using Scatter = void (*)(const Block&, const Block&, const Block&, Order, std::int64_t);

template <typename T>
Scatter scatter_for(DType index) {
  if (index == DType::kInt16) return scatter<T, std::int16_t>;
  return index == DType::kInt32 ? scatter<T, std::int32_t> : scatter<T, std::int64_t>;
}

void scatter_tiles(const Geometry& geometry, Block grad_input, Block grad_output, Block indices) {
  merge_batch_into_channels({&grad_input, &grad_output, &indices});
  const Tiling tiling(geometry, grad_input, Direction::kScatter);
  const Order order = tiling.order();
  const DType dtype = sum_dtype(geometry, grad_output.dtype);
  const Scatter kernel = dtype == DType::kFloat32 ? scatter_for<float>(indices.dtype)
                                                  : scatter_for<double>(indices.dtype);
  tiling.for_each([&](const Tile& tile) {
    std::int64_t first = 0;
    for (int dim = kDepth; dim < kRank; ++dim) {
      first += tile.target[dim].first * geometry.plane_size(dim + 1);
    }
    Stage sum_stage;
    Stage term_stage;
    Stage index_stage;
    const Block target = grad_input.part(tile.target);
    const bool in_place = target.is_dense(dtype, order);
    const Block sums = in_place ? target : sum_stage.make(target.sizes, dtype, order);
    kernel(sums, term_stage.dense(grad_output.part(tile.source), dtype, order),
           index_stage.dense(indices.part(tile.source), indices.dtype, order), order, first);
    if (!in_place) copy_block(target, sums, order);
  });
}

void check_indices(const Tensor& indices, const Geometry& geometry) {
  check(indices.dtype() >= DType::kInt16 && indices.dtype() <= DType::kInt64,
        "indices must be int16, int32 or int64, got ", indices.dtype());
  geometry.check_result_shape(indices, "indices");
}

// A contiguous tensor as one row per plane.
Tensor as_rows(const Tensor& tensor, std::int64_t planes) {
  const std::int64_t length = tensor.numel() / planes;
  return make_alias(tensor, {planes, length}, {length, 1}, tensor.storage_offset());
}

}  // namespace
}  // namespace pooling

Tensor max_pool_backward_kernel(const Tensor& grad_output, const Tensor& indices,
                                IntList input_size, IntList input_stride, std::int64_t axes,
                                IntList kernel_size, IntList stride, IntList padding,
                                IntList dilation, bool ceil_mode) {
  const pooling::Geometry geometry(input_size,
                                   {axes, kernel_size, stride, padding, dilation, ceil_mode});
  Tensor grad_input = geometry.allocate_gradient(grad_output, input_size, input_stride);
  pooling::check_indices(indices, geometry);
  if (grad_input.numel() == 0) return grad_input;
  if (grad_input.is_cuda()) {
    cuda::max_pool_backward(geometry, grad_input, grad_output, indices);
  } else {
    pooling::scatter_tiles(geometry, {grad_input, axes}, {grad_output, axes}, {indices, axes});
  }
  return grad_input;
}

Tensor max_pool_pick_kernel(const Tensor& input, const Tensor& indices, std::int64_t axes,
                            IntList kernel_size, IntList stride, IntList padding, IntList dilation,
                            bool ceil_mode) {
  const pooling::Geometry geometry(input.sizes(),
                                   {axes, kernel_size, stride, padding, dilation, ceil_mode});
  pooling::check_indices(indices, geometry);
  if (input.numel() == 0 || geometry.misses_input()) {
    return allocate_zeros(geometry.result_shape(), input.options());
  }
  Tensor result = allocate(geometry.result_shape(), input.options());
  const std::int64_t planes = input.numel() / geometry.plane_size();
  take_along(pooling::as_rows(as_contiguous(input, input.dtype()), planes), 1,
             pooling::as_rows(as_contiguous(indices, DType::kInt64), planes),
             pooling::as_rows(result, planes));
  return result;
}

}  // namespace tessera::internal
