#include "tessera/ops/linalg/faint_gradient.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/faint_gradient_cpu.h"

namespace tessera::internal {
namespace {

// A product repays the look at a sample from this many terms on, and the copy if each element of
// the gradient has this many uses.
constexpr std::int64_t kLeastTerms = 1 << 16;
constexpr std::int64_t kLeastUses = 16;

// The sample is a few runs, spread evenly. Faint elements are below 2^-110, where a product with an
// ordinary number comes near to underflow.
constexpr std::int64_t kSampleRuns = 13;
constexpr std::int64_t kRunElements = 4;
constexpr std::uint32_t kFaintBits = std::bit_cast<std::uint32_t>(0x1p-110F);

bool is_dense_float32(const Tensor& tensor) {
  return tensor.dtype() == DType::kFloat32 && !tensor.is_cuda() &&
         (tensor.is_contiguous() || is_dense(tensor.sizes(), tensor.strides()));
}

bool looks_faint(const Tensor& gradient) {
  const float* const values = gradient.data<float>();
  const std::int64_t step = gradient.numel() / kSampleRuns;
  const std::int64_t length = std::min(step, kRunElements);
  bool found = false;
  for (std::int64_t run = 0; run < kSampleRuns; ++run) {
    for (std::int64_t i = 0; i < length; ++i) {
      const std::uint32_t magnitude =
          std::bit_cast<std::uint32_t>(values[run * step + i]) << 1 >> 1;
      found |= magnitude - 1 < kFaintBits;  // zero wraps around
    }
  }
  return found;
}

double largest_magnitude(const Tensor& tensor) {
  return with_isa(
      [&](auto isa) { return largest_magnitude_cpu(isa, tensor.data<float>(), tensor.numel()); });
}

}  // namespace

Tensor lifted_if_faint(const Tensor& gradient, const Tensor& other, std::int64_t uses) {
  const std::int64_t count = gradient.numel();
  if (uses < kLeastUses || count < kLeastTerms / uses) return {};
  if (!is_dense_float32(gradient) || !is_dense_float32(other) || !looks_faint(gradient)) return {};

  // A sum has no more terms than the gradient has elements.
  const double largest = kLift * largest_magnitude(gradient);
  const double bound = largest * (1 + largest_magnitude(other) * static_cast<double>(count));
  if (!(bound < std::numeric_limits<float>::max() / 2)) return {};
  Tensor lifted = allocate_strided(gradient.sizes(), gradient.strides(), gradient.options());
  with_isa([&](auto isa) { lift_cpu(isa, lifted.data<float>(), gradient.data<float>(), count); });
  return lifted;
}

}  // namespace tessera::internal
