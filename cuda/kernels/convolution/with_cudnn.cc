#include "tessera/cuda/kernels/convolution/with_cudnn.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/dnn/convolve.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal::cuda::convolution {
namespace {

// cuDNN's kernels compute coordinates in 32 bits, and add up a few numbers of this size.
constexpr std::int64_t kLongestStep = std::int64_t{1} << 28;

// The engines on tensor cores need this, and a copy costs less than doing without them.
constexpr std::uintptr_t kWantedAlignment = 16;

dnn::Shape shape_of(const Tensor& tensor) {
  dnn::Shape shape = {};
  std::ranges::copy(tensor.sizes(), shape.begin());
  return shape;
}

bool has_small_windows(const Call& call) {
  for (std::size_t a = 0; a < call.windows.size(); ++a) {
    const auto& [stride, padding, dilation] = call.windows[a];
    if (std::max({stride, padding, dilation, (call.w.size(2 + a) - 1) * dilation}) > kLongestStep) {
      return false;
    }
  }
  return true;
}

// Engines on tensor cores want channels last, and a multiple of this many. They convert other
// tensors by themselves, which rules them out where a 16-bit result is added to a bias
// (dnn/plans.cc).
constexpr std::int64_t kChannelUnit = 8;

// With fewer pairs of channels, and less than a unit to sum over, the copies would take longer than
// an engine without tensor cores.
constexpr std::int64_t kFewestChannelPairs = 128;

// A plain matrix product gets a kernel that takes either layout, and rounds early in both.
bool is_matrix_product(const Call& call) {
  return call.w.numel() == call.w.size(0) * call.w.size(1) && call.groups == 1 &&
         std::ranges::all_of(call.windows, [](const auto& window) {
           return window.stride == 1 && window.padding == 0;
         });
}

bool is_arranged_for_tensor_cores(const Call& call) {
  if (!call.bias.defined() || call.x.element_size() != 2 || is_matrix_product(call)) return false;
  const std::int64_t of_x = call.w.size(1);
  const std::int64_t of_y = call.w.size(0) / call.groups;
  return (call.pass == Pass::kForward ? of_x : of_y) >= kChannelUnit ||
         of_x * of_y >= kFewestChannelPairs;
}

// Few engines take more padding on one side than on the other. So x is lengthened where the far
// side has more, as under 'same' with an even kernel, and y where it has less.
dnn::Convolution describe(const Call& call) {
  dnn::Convolution c = {
      .pass = call.pass,
      .dtype = call.x.dtype(),
      .channels_last = prefers_channels_last(call) || is_arranged_for_tensor_cores(call),
      .accumulates = call.bias.defined(),
      .x = shape_of(call.x),
      .w = shape_of(call.w),
      .y = shape_of(call.y)};
  for (std::size_t a = 0; a < call.windows.size(); ++a) {
    const auto& [stride, padding, dilation] = call.windows[a];
    const std::int64_t overhang = (c.w[2 + a] - 1) * dilation + 1 - 2 * padding;
    c.x[2 + a] = std::max(c.x[2 + a], (c.y[2 + a] - 1) * stride + overhang);
    c.y[2 + a] = (c.x[2 + a] - overhang) / stride + 1;
    c.stride[a] = std::min(stride, c.x[2 + a] - overhang + 1);  // a longer one does the same
    c.padding[a] = padding;
    c.dilation[a] = c.w[2 + a] == 1 ? 1 : dilation;
  }
  if (is_arranged_for_tensor_cores(call) && call.groups == 1) {
    c.x[1] = c.w[1] = ceil_div(c.x[1], kChannelUnit) * kChannelUnit;
    c.y[1] = c.w[0] = ceil_div(c.y[1], kChannelUnit) * kChannelUnit;
  }
  return c;
}

// The part of `staged` that `tensor` stands for.
Tensor corner(const Tensor& staged, const Tensor& tensor) {
  return make_alias(staged, tensor.sizes(), staged.strides(), staged.storage_offset());
}

// `tensor` itself if cuDNN can take it, and otherwise a new one, with its elements if it `is_read`.
Tensor stage(const Tensor& tensor, const dnn::Shape& shape, bool channels_last, bool is_read) {
  const MemoryFormat format =
      channels_last ? MemoryFormat::kChannelsLast3d : MemoryFormat::kContiguousFormat;
  const bool is_lengthened = shape != shape_of(tensor);
  if (!is_lengthened && has_format(tensor, format) &&
      reinterpret_cast<std::uintptr_t>(tensor.data_ptr()) % kWantedAlignment == 0) {
    return tensor;
  }
  Tensor staged = allocate_in_format(shape, format, tensor.options());
  if (is_read && is_lengthened) internal::fill_elements(staged, 0);
  if (is_read) internal::copy_elements(corner(staged, tensor), tensor);
  return staged;
}

// A contiguous vector, with zeros after it up to `size`.
Tensor lengthened(const Tensor& vector, std::int64_t size) {
  if (vector.numel() == size) return vector;
  Tensor longer = allocate_zeros(size, vector.options());
  internal::copy_elements(corner(longer, vector), vector);
  return longer;
}

std::int64_t image_elements(const Tensor& images) { return images.numel() / images.size(0); }

void* image_at(const Tensor& images, std::int64_t n) {
  return static_cast<std::byte*>(images.data_ptr()) +
         n * image_elements(images) * images.element_size();
}

}  // namespace

bool prefers_channels_last(const Call& call) {
  const auto gain = [](const Tensor& tensor) {
    const std::int64_t elements = tensor.numel();
    return (has_format(tensor, MemoryFormat::kChannelsLast3d) ? elements : 0) -
           (tensor.is_contiguous() ? elements : 0);
  };
  return gain(call.x) + gain(call.y) + std::max<std::int64_t>(gain(call.w), 0) > 0;
}

bool try_cudnn(const Call& call, std::int64_t most_elements) {
  if (!call.x.is_floating_point() || !has_small_windows(call)) return false;
  dnn::Convolution c = describe(call);
  Call staged = call;
  staged.x = stage(call.x, c.x, c.channels_last, call.pass != Pass::kBackwardData);
  staged.w = stage(call.w, c.w, c.channels_last, call.pass != Pass::kBackwardFilter);
  staged.y = stage(call.y, c.y, c.channels_last, call.pass != Pass::kForward);
  const Tensor& result = staged.result();

  // cuDNN adds to the bias, so that a 16-bit result is rounded once.
  if (const Tensor& bias = call.bias; bias.defined()) {
    const Tensor filled = lengthened(bias, result.size(1));
    internal::copy_elements(
        result, make_alias(filled, result.sizes(), {0, 1, 0, 0, 0}, filled.storage_offset()));
  }

  const std::int64_t batch = call.x.size(0);
  const std::int64_t images_at_once = std::max<std::int64_t>(
      most_elements / std::max(image_elements(staged.x), image_elements(staged.y)), 1);
  for (std::int64_t first = 0; first < batch; first += images_at_once) {
    c.x[0] = c.y[0] = std::min(images_at_once, batch - first);
    if (call.pass == Pass::kBackwardFilter) c.accumulates = first > 0;
    if (!dnn::try_convolve(result.device(), c, image_at(staged.x, first), staged.w.data_ptr(),
                           image_at(staged.y, first))) {
      return false;
    }
  }
  if (!result.is_same(call.result())) {
    internal::copy_elements(call.result(), corner(result, call.result()));
  }
  return true;
}

}  // namespace tessera::internal::cuda::convolution
