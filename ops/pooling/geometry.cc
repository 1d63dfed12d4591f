#include "tessera/ops/pooling/geometry.h"

#include <algorithm>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal::pooling {
namespace {

// PyTorch's limit too. It keeps the arithmetic of window.h within int64.
constexpr std::int64_t kLargestArgument = std::numeric_limits<std::int32_t>::max();

void check_list(IntList values, const char* name, std::int64_t axes, std::int64_t least) {
  check(values.size() == 1 || std::ssize(values) == axes, name, " must have one value",
        axes == 1 ? "" : ", or one for each spatial dimension", ", got ", values);
  for (const std::int64_t value : values) {
    check(value >= least && value <= kLargestArgument, name, " must be in [", least, ", ",
          kLargestArgument, "], got ", values);
  }
}

}  // namespace

void check_rank(IntList shape, std::int64_t axes) {
  constexpr const char* kShapes[] = {"[C, L] or [N, C, L]", "[C, H, W] or [N, C, H, W]",
                                     "[C, D, H, W] or [N, C, D, H, W]"};
  check(axes >= 1 && axes <= 3, "axes must be 1, 2 or 3, got ", axes);
  check(std::ssize(shape) == axes + 1 || std::ssize(shape) == axes + 2, "input must have shape ",
        kShapes[axes - 1], ", got ", shape);
}

Geometry::Geometry(IntList input_shape, const WindowArguments& arguments)
    : axes_(arguments.axes), result_shape_(to_dims(input_shape)) {
  check_rank(input_shape, axes_);
  check(std::ranges::count(input_shape.last(axes_ + 1), 0) == 0,
        "input must have no empty dimension but the batch, got shape ", input_shape);
  const IntList stride = arguments.stride.empty() ? arguments.kernel_size : arguments.stride;
  check_list(arguments.kernel_size, "kernel_size", axes_, 1);
  check_list(stride, "stride", axes_, 1);
  check_list(arguments.padding, "padding", axes_, 0);
  check_list(arguments.dilation, "dilation", axes_, 1);

  for (std::int64_t i = 0; i < axes_; ++i) {
    const auto value_of = [i](IntList values) { return values[values.size() == 1 ? 0 : i]; };
    const std::int64_t dim = std::ssize(input_shape) - axes_ + i;
    Axis& axis = spatial_[std::ssize(spatial_) - axes_ + i];
    axis = {.size = input_shape[dim],
            .kernel = value_of(arguments.kernel_size),
            .stride = value_of(stride),
            .padding = value_of(arguments.padding),
            .dilation = value_of(arguments.dilation)};
    check(axis.padding <= axis.kernel / 2, "padding must be at most half of kernel_size ",
          arguments.kernel_size, ", got ", arguments.padding);
    axis.windows = count_windows(axis, arguments.ceil_mode);
    check(axis.windows > 0, "input must be large enough for a window of ", reach(axis),
          " with padding ", axis.padding, " in dimension ", dim, ", got shape ", input_shape);
    result_shape_[dim] = axis.windows;
  }
}

std::int64_t Geometry::plane_size(int dim) const {
  return dim == kRank ? 1 : axis(dim).size * plane_size(dim + 1);
}

bool Geometry::misses_input() const {
  return std::ranges::any_of(spatial_, [](const Axis& axis) { return taps_of(axis, 0).count < 1; });
}

Tensor Geometry::allocate_result(const Tensor& input, DType dtype) const {
  const MemoryFormat format =
      input.dim() == axes_ + 2 ? suggested_format(input) : MemoryFormat::kContiguousFormat;
  return allocate_in_format(result_shape_, format, {.dtype = dtype, .device = input.device()});
}

Tensor Geometry::allocate_gradient(const Tensor& grad_output, IntList sizes,
                                   IntList strides) const {
  check(grad_output.is_floating_point(), "grad_output must be floating point, got ",
        grad_output.dtype());
  check_result_shape(grad_output, "grad_output");
  check(strides.size() == sizes.size(), "input_stride must be as long as input_size ", sizes,
        ", got ", strides);
  checked_numel(sizes, grad_output.element_size());
  return allocate_strided(sizes, dense_strides(sizes, strides), grad_output.options());
}

void Geometry::check_result_shape(const Tensor& tensor, const char* name) const {
  check(tensor.sizes() == result_shape(), name, " must have shape ", result_shape(), ", got ",
        tensor.sizes());
}

}  // namespace tessera::internal::pooling
