#include "tessera/jit/onnx/internal/examples.h"

#include <cstddef>
#include <cstring>
#include <random>

#include "absl/functional/function_ref.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"

namespace tessera::internal::onnx {
namespace {

// Element i of the result is element source(i) of `example`, both in row-major order.
Tensor picked(const Tensor& example, IntList sizes,
              absl::FunctionRef<std::int64_t(std::int64_t)> source) {
  const Tensor from = as_contiguous(on_device(example, kCPU), example.dtype());
  const Tensor to = allocate(sizes, {.dtype = example.dtype()});
  const std::int64_t bytes = to.element_size();
  const auto* const elements = static_cast<const std::byte*>(from.data_ptr());
  auto* const places = static_cast<std::byte*>(to.data_ptr());
  for (std::int64_t i = 0; i < to.numel(); ++i) {
    std::memcpy(places + i * bytes, elements + source(i) * bytes, bytes);
  }
  return on_device(to, example.device());
}

}  // namespace

Tensor resized(const Tensor& example, IntList sizes) {
  const IntList own = example.sizes();
  if (sizes == own) {
    Tensor copy = allocate(sizes, example.options());
    copy_elements(copy, example);
    return copy;
  }
  return picked(example, sizes, [&](std::int64_t rest) {
    std::int64_t source = 0;
    std::int64_t stride = 1;
    for (std::size_t d = sizes.size(); d-- > 0; rest /= sizes[d]) {
      source += rest % sizes[d] % own[d] * stride;
      stride *= own[d];
    }
    return source;
  });
}

Tensor resampled(const Tensor& example, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  return picked(example, example.sizes(), [&](std::int64_t) {
    return static_cast<std::int64_t>(engine() % static_cast<std::uint64_t>(example.numel()));
  });
}

}  // namespace tessera::internal::onnx
