// The three mutually adjoint operators behind every convolution and its derivatives. Their
// arguments have been checked. This file picks a kernel.

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/convolution/convolve.gen.h"
#include "tessera/ops/convolution/correlation.h"
#include "tessera/ops/convolution/depthwise.h"
#include "tessera/ops/convolution/direct.h"
#include "tessera/ops/convolution/one_tap.h"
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
Tensor with_groups_last(const Tensor& weight) {
  DimVector strides = contiguous_strides(weight.sizes());
  for (std::int64_t& stride : strides) stride *= weight.size(0);
  strides[0] = 1;
  const Tensor result = allocate_strided(weight.sizes(), strides, weight.options());
  copy_elements(result, weight);
  return result;
}

void fill_with_bias(const Tensor& output, const Tensor& bias) {
  if (!bias.defined()) return fill_elements(output, 0);
  DimVector strides(output.dim(), 0);
  strides[1] = bias.stride(0);
  copy_elements(output, make_alias(bias, output.sizes(), strides, bias.storage_offset()));
}

Tensor correlate(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                 IntList order, const conv::Geometry& geometry) {
  Tensor output = allocate_in_order(size, order, input.options());
  if (output.numel() == 0) return output;
  if (input.numel() == 0) {
    fill_with_bias(output, bias);
    return output;
  }
  const DType dtype = compute_dtype(input.dtype());
  const Tensor addend = bias.defined() ? as_contiguous(bias, dtype) : bias;
  const auto problem_with = [&](const Tensor& factors) {
    conv::Correlation problem = conv::make_correlation(input, factors, output, geometry);
    if (addend.defined()) problem.bias = addend.data_ptr();
    return problem;
  };
  conv::Correlation problem = problem_with(weight);
  if (is_one_tap(problem)) {
    correlate_one_tap(problem);
  } else if (is_channels_last_depthwise(problem)) {
    correlate_depthwise(problem_with(with_groups_last(weight)));
  } else {
    const Tensor factors = as_dtype(weight, dtype);
    if (factors.dtype() != weight.dtype()) problem = problem_with(factors);
    if (!try_winograd(problem)) correlate_directly(problem);
  }
  return output;
}

}  // namespace

Tensor convolve_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                       IntList order, IntList stride, IntList padding, IntList dilation,
                       std::int64_t groups) {
  return correlate(input, weight, bias, size, order, {stride, padding, dilation, groups});
}

Tensor convolve_transposed_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  IntList size, IntList order, IntList stride, IntList padding,
                                  IntList dilation, std::int64_t groups) {
  return correlate(input, weight, bias, size, order,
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
  const conv::Correlation problem =
      conv::make_correlation(input, weight, grad_output, {stride, padding, dilation, groups});
  if (is_one_tap(problem)) {
    sum_one_tap_gradient(problem);
  } else if (is_channels_last_depthwise(problem)) {
    sum_depthwise_gradient(problem);
  } else if (!try_winograd_gradient(problem)) {
    sum_weight_gradient(problem);
  }
  return weight;
}

}  // namespace tessera::internal
