// Chooses between cuDNN and the library's own kernels.

#include "tessera/ops/convolution/convolve_gpu.h"

#include <algorithm>
#include <array>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/convolution/direct.h"
#include "tessera/cuda/kernels/convolution/with_cudnn.h"
#include "tessera/cuda/kernels/convolution/with_product.h"

namespace tessera::internal::cuda {
namespace convolution {
namespace {

// Signals and images get spatial dimensions of size 1 in front.
Tensor as_volumes(const Tensor& tensor) {
  std::array<std::int64_t, 5> sizes = {tensor.size(0), tensor.size(1), 1, 1, 1};
  std::array<std::int64_t, 5> strides = {tensor.stride(0), tensor.stride(1), 0, 0, 0};
  std::copy_backward(tensor.sizes().begin() + 2, tensor.sizes().end(), sizes.end());
  std::copy_backward(tensor.strides().begin() + 2, tensor.strides().end(), strides.end());
  return make_alias(tensor, sizes, strides, tensor.storage_offset());
}

// cuDNN's depthwise kernels are made for channels last, and on an H100 even then not for these.
bool is_slow_in_cudnn(const Call& call) {
  return call.bias.defined() || call.groups == 1 ||
         (call.pass != Pass::kForward && call.windows[1].stride > 1) ||
         (call.x.dtype() == DType::kFloat32 && call.w.size(3) > 3);
}

void run(Pass pass, const Tensor& x, const Tensor& w, const Tensor& y, const Tensor& bias,
         const conv::Geometry& geometry) {
  Call call = {pass, as_volumes(x), as_volumes(w), as_volumes(y), {}, geometry.groups, {}};
  const std::size_t missing = call.windows.size() - geometry.stride.size();
  for (std::size_t d = 0; d < geometry.stride.size(); ++d) {
    call.windows[missing + d] = {geometry.stride[d], geometry.padding[d], geometry.dilation[d]};
  }
  if (bias.defined()) call.bias = as_contiguous(bias, bias.dtype());
  const bool is_depthwise = call.groups > 1 && w.size(1) == 1;
  if (!is_depthwise && try_product(call)) return;
  const auto try_columns = pass == Pass::kBackwardFilter ? try_depthwise_gradient : try_depthwise;
  const bool suits_cudnn = !is_depthwise || prefers_channels_last(call);
  if ((!suits_cudnn || is_slow_in_cudnn(call)) && try_columns(call)) return;
  if (suits_cudnn && try_cudnn(call)) return;
  pass == Pass::kBackwardFilter ? sum_weight_gradient(call) : gather_image(call);
}

}  // namespace
}  // namespace convolution

void convolve(const Tensor& output, const Tensor& input, const Tensor& weight, const Tensor& bias,
              const conv::Geometry& geometry) {
  if (geometry.transposed) {
    convolution::run(dnn::Pass::kBackwardData, output, weight, input, bias, geometry);
  } else {
    convolution::run(dnn::Pass::kForward, input, weight, output, bias, geometry);
  }
}

void convolve_weight_backward(const Tensor& grad_weight, const Tensor& grad_output,
                              const Tensor& input, const conv::Geometry& geometry) {
  convolution::run(dnn::Pass::kBackwardFilter, input, grad_weight, grad_output, {}, geometry);
}

}  // namespace tessera::internal::cuda
