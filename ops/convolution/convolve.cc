// The three mutually adjoint operators behind every convolution and its derivatives. Their
// arguments have been checked. This file picks a kernel.

#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/convolution/convolve.gen.h"
#include "tessera/ops/convolution/convolve_gpu.h"
#include "tessera/ops/convolution/correlation.h"
#include "tessera/ops/convolution/depthwise.h"
#include "tessera/ops/convolution/depthwise_planes.h"
#include "tessera/ops/convolution/direct.h"
#include "tessera/ops/convolution/one_tap.h"
#include "tessera/ops/convolution/pixelwise.h"
#include "tessera/ops/convolution/spreading.h"
#include "tessera/ops/convolution/weight_gradient.h"
#include "tessera/ops/convolution/winograd.h"

namespace tessera::internal {
namespace {

Tensor allocate_in_order(IntList size, IntList order, TensorOptions options) {
  checked_numel(size, size_of(options.dtype));
  return allocate_strided(size, is_dense(size, order) ? to_dims(order) : dense_strides(size, order),
                          options);
}

// A copy of a depthwise weight in which the groups are innermost.
Tensor with_groups_last(const Tensor& weight, DType dtype) {
  DimVector strides = contiguous_strides(weight.sizes());
  for (std::int64_t& stride : strides) stride *= weight.size(0);
  strides[0] = 1;
  const Tensor result = allocate_strided(weight.sizes(), strides, {.dtype = dtype});
  copy_elements(result, weight);
  return result;
}

Tensor expanded_bias(const Tensor& bias, const Tensor& output) {
  DimVector strides(output.dim(), 0);
  strides[1] = bias.stride(0);
  return make_alias(bias, output.sizes(), strides, bias.storage_offset());
}

// Staging moves a narrow image a few pixels at a time, and once for each column of taps. If that
// means converting or transposing them, a small image is better converted as a whole.
bool is_narrow_and_small(const Tensor& image, const conv::Correlation& problem) {
  constexpr std::int64_t kNarrow = 32;
  constexpr std::int64_t kMostElements = 1 << 20;
  return image.numel() <= kMostElements && problem.axes[conv::kX].count <= kNarrow;
}

DType staged_dtype(const Tensor& image, const conv::Correlation& problem) {
  return is_narrow_and_small(image, problem) ? problem.dtype : image.dtype();
}

Tensor input_for_staging(const Tensor& input, const conv::Correlation& problem) {
  constexpr std::size_t kManyTaps = 5;
  const auto& [z, y, x] = problem.axes;
  const bool wants_planes =
      z.taps.size() * x.taps.size() >= kManyTaps && is_narrow_and_small(input, problem);
  return wants_planes ? as_contiguous(input, problem.dtype)
                      : as_dtype(input, staged_dtype(input, problem));
}

// Neither image is empty.
void correlate(const Tensor& output, const Tensor& input, const Tensor& weight, const Tensor& bias,
               const conv::Geometry& geometry) {
  const DType dtype = compute_dtype(input.dtype());
  const Tensor addend = bias.defined() ? as_contiguous(bias, dtype) : bias;
  const auto problem_with = [&](const Tensor& source, const Tensor& factors, const Tensor& sums) {
    conv::Correlation problem = conv::make_correlation(source, factors, sums, geometry);
    if (addend.defined()) problem.bias = addend.data_ptr();
    return problem;
  };
  conv::Correlation problem = problem_with(input, weight, output);
  if (is_one_tap(problem)) {
    correlate_one_tap(problem);
  } else if (suits_depthwise(problem)) {
    correlate_depthwise(problem_with(input, with_groups_last(weight, dtype), output));
  } else if (suits_depthwise_planes(problem)) {
    correlate_depthwise_planes(problem_with(input, with_groups_last(weight, dtype), output));
  } else {
    const Tensor factors = as_dtype(weight, dtype);
    const Tensor source = input_for_staging(input, problem);
    const DType sum_dtype = staged_dtype(output, problem);
    const Tensor sums =
        sum_dtype == output.dtype() ? output : allocate_like(output, {.dtype = sum_dtype});
    problem = problem_with(source, factors, sums);
    if (!try_winograd(problem) && !try_spreading(problem, geometry, sums, source, factors) &&
        !try_pixelwise(problem)) {
      correlate_directly(problem);
    }
    if (!sums.is_same(output)) copy_elements(output, sums);
  }
}

// A transposed convolution multiplies two polynomials, so image and kernel can change places. That
// spares a small image under a large kernel from multiplying mostly padding.
bool gains_from_exchange(const Tensor& input, const Tensor& weight,
                         const conv::Geometry& geometry) {
  constexpr double kMinGain = 3;
  double gain = 1;
  for (std::int64_t d = 2; d < input.dim(); ++d) {
    gain *= static_cast<double>(weight.size(d)) / static_cast<double>(geometry.stride[d - 2]) *
            static_cast<double>(geometry.dilation[d - 2]) / static_cast<double>(input.size(d));
  }
  return geometry.transposed && geometry.groups == 1 && gain > kMinGain;
}

Tensor first_two_exchanged(const Tensor& tensor) {
  DimVector sizes = to_dims(tensor.sizes());
  DimVector strides = to_dims(tensor.strides());
  std::swap(sizes[0], sizes[1]);
  std::swap(strides[0], strides[1]);
  return make_alias(tensor, sizes, strides, tensor.storage_offset());
}

// The channels of the output become its batch, so the bias is added afterwards, before rounding.
void correlate_exchanged(const Tensor& output, const Tensor& input, const Tensor& weight,
                         const Tensor& bias, conv::Geometry geometry) {
  std::swap(geometry.stride, geometry.dilation);
  const DType dtype = bias.defined() ? compute_dtype(output.dtype()) : output.dtype();
  const Tensor sums = dtype == output.dtype() ? output : allocate_like(output, {.dtype = dtype});
  correlate(first_two_exchanged(sums), first_two_exchanged(weight), first_two_exchanged(input), {},
            geometry);
  if (bias.defined()) add_(sums, expanded_bias(bias, output));
  if (!sums.is_same(output)) copy_elements(output, sums);
}

Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                   IntList order, const conv::Geometry& geometry) {
  Tensor output = allocate_in_order(size, order, input.options());
  if (output.numel() == 0) return output;
  if (input.numel() == 0) {
    bias.defined() ? copy_elements(output, expanded_bias(bias, output)) : fill_elements(output, 0);
  } else if (input.is_cuda()) {
    cuda::convolve(output, input, weight, bias, geometry);
  } else if (gains_from_exchange(input, weight, geometry)) {
    correlate_exchanged(output, input, weight, bias, geometry);
  } else {
    correlate(output, input, weight, bias, geometry);
  }
  return output;
}

}  // namespace

Tensor convolve_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                       IntList order, IntList stride, IntList padding, IntList dilation,
                       std::int64_t groups) {
  return convolution(input, weight, bias, size, order, {stride, padding, dilation, groups});
}

Tensor convolve_transposed_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  IntList size, IntList order, IntList stride, IntList padding,
                                  IntList dilation, std::int64_t groups) {
  return convolution(input, weight, bias, size, order,
                     {stride, padding, dilation, groups, /*transposed=*/true});
}

Tensor convolve_weight_backward_kernel(const Tensor& grad_output, const Tensor& input, IntList size,
                                       IntList order, IntList stride, IntList padding,
                                       IntList dilation, std::int64_t groups) {
  Tensor weight = allocate_in_order(size, order, input.options());
  if (input.numel() == 0 || grad_output.numel() == 0) {
    fill_elements(weight, 0);
    return weight;
  }
  const conv::Geometry geometry = {stride, padding, dilation, groups};
  if (input.is_cuda()) {
    cuda::convolve_weight_backward(weight, grad_output, input, geometry);
    return weight;
  }
  conv::Correlation problem = conv::make_correlation(input, weight, grad_output, geometry);
  if (is_one_tap(problem)) {
    sum_one_tap_gradient(problem);
  } else if (suits_depthwise_gradient(problem)) {
    sum_depthwise_gradient(problem);
  } else {
    const Tensor source = input_for_staging(input, problem);
    const Tensor grad = as_dtype(grad_output, staged_dtype(grad_output, problem));
    problem = conv::make_correlation(source, weight, grad, geometry);
    if (!try_winograd_gradient(problem)) sum_weight_gradient(problem);
  }
  return weight;
}

}  // namespace tessera::internal
