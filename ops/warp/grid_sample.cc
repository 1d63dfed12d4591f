// grid_sample and its derivatives: argument checks, and tensors as the kernels take them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tessera/core/determinism.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/view/flat_stride.h"
#include "tessera/ops/warp/grid_sample.gen.h"
#include "tessera/ops/warp/grid_sample_cpu.h"
#include "tessera/ops/warp/grid_sample_gpu.h"

namespace tessera::internal {
namespace {

void check_arguments(const Tensor& input, const Tensor& grid, GridSampleMode mode) {
  check(input.dim() == 4 || input.dim() == 5,
        "input must have shape [N, C, H, W] or [N, C, D, H, W], got ", input.sizes());
  const bool volume = input.dim() == 5;
  check(grid.dim() == input.dim() && grid.size(0) == input.size(0) &&
            grid.size(-1) == input.dim() - 2,
        "grid must have shape ", volume ? "[N, D, H, W, 3]" : "[N, H, W, 2]",
        " with N = ", input.size(0), " (the batch of input), got ", grid.sizes());
  check(std::ranges::count(input.sizes().drop_first(2), 0) == 0,
        "input must have at least one pixel along each spatial dimension, got ", input.sizes());
  check(input.is_floating_point(), "input must have a floating-point dtype, got ", input.dtype());
  check(grid.dtype() == input.dtype(), "grid must have dtype ", input.dtype(),
        " (that of input), got ", grid.dtype());
  check(!volume || mode != GridSampleMode::kBicubic,
        "mode bicubic needs an input of shape [N, C, H, W], got ", input.sizes());
}

int taps_of(GridSampleMode mode) {
  if (mode == GridSampleMode::kNearest) return 1;
  return mode == GridSampleMode::kBilinear ? 2 : 4;
}

// A tensor of one value per image, channel and point. It is copied only if its dtype is not the
// one asked for, or its points are not evenly spaced.
class PointTensor {
 public:
  PointTensor(const Tensor& tensor, DType dtype, std::int64_t channel_dim,
              std::int64_t first_point_dim)
      : tensor_(as_dtype(tensor, dtype)) {
    const auto point_stride = [&] {
      const std::int64_t count = tensor_.dim() - 2;
      return flat_stride(tensor_.sizes().drop_first(first_point_dim).first(count),
                         tensor_.strides().drop_first(first_point_dim).first(count));
    };
    if (!point_stride()) tensor_ = as_contiguous(tensor_, tensor_.dtype());
    array_ = {.data = tensor_.data_ptr(),
              .image_stride = tensor_.stride(0),
              .channel_stride = tensor_.stride(channel_dim),
              .point_stride = point_stride().value_or(0)};
  }

  static PointTensor of_grid(const Tensor& grid, DType dtype) { return {grid, dtype, -1, 1}; }
  static PointTensor of_values(const Tensor& values, DType dtype) { return {values, dtype, 1, 2}; }

  const warp::PointArray& array() const { return array_; }

 private:
  Tensor tensor_;
  warp::PointArray array_ = {};
};

warp::ImageArray image_array(const Tensor& images) {
  return {
      .data = images.data_ptr(),
      .image_stride = images.stride(0),
      .channel_stride = images.stride(1),
      .strides = {images.stride(-1), images.stride(-2), images.dim() == 5 ? images.stride(-3) : 0}};
}

// What the three kernels have in common.
struct Problem {
  // A tensor of `sizes`, filled by `kernel(sampling, result)`, which may read `input`. The kernel
  // is spared empty tensors, and the orders at which the piecewise polynomials have vanished.
  template <typename Kernel>
  Tensor solve(IntList sizes, const Tensor* input, const Kernel& kernel) const {
    const int taps = taps_of(mode);
    if (grid.numel() == 0 || input_size[1] == 0 ||
        std::ranges::any_of(orders, [&](std::int64_t order) { return order >= taps; })) {
      return allocate_zeros(sizes, grid.options());
    }
    warp::Sampling sampling = {.dtype = compute_dtype(grid.dtype()),
                               .axes = static_cast<int>(grid.size(-1)),
                               .taps = taps,
                               .padding = padding_mode,
                               .align_corners = align_corners,
                               .images = input_size[0],
                               .channels = input_size[1],
                               .points = grid.numel() / grid.size(0) / grid.size(-1),
                               .sizes = {1, 1, 1},
                               .orders = {},
                               .grid = {},
                               .row_points = grid.size(-2)};
    std::reverse_copy(input_size.begin() + 2, input_size.end(), sampling.sizes);
    for (std::size_t axis = 0; axis < orders.size(); ++axis) {
      sampling.orders[axis] = static_cast<int>(orders[axis]);
    }
    // A GPU reads 16-bit images as they are, unless they are very large.
    if (input != nullptr && input->is_cuda() &&
        !needs_double(sampling, image_array(*input).strides)) {
      sampling.dtype = grid.dtype();
    }
    const Tensor result = allocate(sizes, {sampling.dtype, grid.device()});
    const PointTensor points = PointTensor::of_grid(grid, sampling.dtype);
    sampling.grid = points.array();
    kernel(sampling, result);
    return as_dtype(result, grid.dtype());
  }

  IntList input_size;
  const Tensor& grid;
  GridSampleMode mode;
  PaddingMode padding_mode;
  bool align_corners;
  IntList orders;
};

}  // namespace

Tensor grid_sample_kernel(const Tensor& input, const Tensor& grid, GridSampleMode mode,
                          PaddingMode padding_mode, bool align_corners) {
  check_arguments(input, grid, mode);
  return grid_sample_partial_kernel(input, grid, mode, padding_mode, align_corners, {});
}

Tensor grid_sample_partial_kernel(const Tensor& input, const Tensor& grid, GridSampleMode mode,
                                  PaddingMode padding_mode, bool align_corners, IntList orders) {
  DimVector sizes = {input.size(0), input.size(1)};
  for (std::int64_t dim = 1; dim < grid.dim() - 1; ++dim) sizes.push_back(grid.size(dim));
  const Problem problem = {input.sizes(), grid, mode, padding_mode, align_corners, orders};
  return problem.solve(sizes, &input, [&](const warp::Sampling& sampling, const Tensor& samples) {
    const Tensor images = as_dtype(input, sampling.dtype);
    const warp::ImageArray pixels = image_array(images);
    if (samples.is_cuda()) return cuda::grid_sample(sampling, pixels, samples);
    with_isa([&](auto isa) { grid_sample_cpu(isa, sampling, pixels, samples.data_ptr()); });
  });
}

Tensor grid_splat_kernel(const Tensor& values, const Tensor& grid, IntList input_size,
                         GridSampleMode mode, PaddingMode padding_mode, bool align_corners,
                         IntList orders) {
  const Problem problem = {input_size, grid, mode, padding_mode, align_corners, orders};
  const auto splat = [&](const warp::Sampling& sampling, const Tensor& images) {
    const PointTensor points = PointTensor::of_values(values, sampling.dtype);
    if (images.is_cuda()) {
      if (is_deterministic()) return cuda::ordered_splat(sampling, points.array(), images);
      return cuda::grid_splat(sampling, points.array(), images);
    }
    with_isa([&](auto isa) { grid_splat_cpu(isa, sampling, points.array(), images.data_ptr()); });
  };
  return problem.solve(input_size, nullptr, splat);
}

Tensor grid_slope_kernel(const Tensor& values, const Tensor& input, const Tensor& grid,
                         GridSampleMode mode, PaddingMode padding_mode, bool align_corners,
                         IntList orders) {
  if (mode == GridSampleMode::kNearest) return allocate_zeros(grid.sizes(), grid.options());
  const Problem problem = {input.sizes(), grid, mode, padding_mode, align_corners, orders};
  const auto sum = [&](const warp::Sampling& sampling, const Tensor& slopes) {
    const PointTensor points = PointTensor::of_values(values, sampling.dtype);
    const Tensor images = as_dtype(input, sampling.dtype);
    const warp::ImageArray pixels = image_array(images);
    if (slopes.is_cuda()) return cuda::grid_slope(sampling, points.array(), pixels, slopes);
    with_isa([&](auto isa) {
      grid_slope_cpu(isa, sampling, points.array(), pixels, slopes.data_ptr());
    });
  };
  return problem.solve(grid.sizes(), &input, sum);
}

}  // namespace tessera::internal
