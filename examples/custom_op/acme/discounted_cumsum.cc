// Checks the arguments, allocates the result, and shares the columns among threads.

#include "tessera/ops/acme/discounted_cumsum.h"

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/acme/discounted_cumsum.gen.h"

namespace tessera::internal {
namespace {

// Fewer would leave vectors unfilled, and make threads share cache lines.
constexpr std::int64_t kMinColumnsPerThread = 64;

template <typename T>
void scan(const Tensor& input, const Tensor& result, double gamma, bool reverse) {
  const std::int64_t steps = input.size(0);
  const std::int64_t columns = input.numel() / steps;
  const std::int64_t first = reverse ? (steps - 1) * columns : 0;
  const auto columns_in = [&](std::int64_t begin, std::int64_t end) {
    return DiscountedColumns<T>{.input = static_cast<const T*>(input.data_ptr()) + first + begin,
                                .result = static_cast<T*>(result.data_ptr()) + first + begin,
                                .steps = steps,
                                .step_stride = reverse ? -columns : columns,
                                .columns = end - begin,
                                .gamma = static_cast<T>(gamma)};
  };
  if (input.is_cuda()) return cuda::discounted_cumsum(input.device(), columns_in(0, columns));
  const std::int64_t grain = std::max(grain_for(steps), kMinColumnsPerThread);
  parallel_for(columns, grain, [&](std::int64_t begin, std::int64_t end) {
    with_isa([&](auto isa) { discounted_cumsum_cpu(isa, columns_in(begin, end)); });
  });
}

}  // namespace

Tensor discounted_cumsum_kernel(const Tensor& input, double gamma, bool reverse) {
  check(input.is_floating_point(), "input must be floating-point, got ", input.dtype());
  check(input.dim() > 0, "input must have at least 1 dimension, got 0");
  check(gamma >= 0 && gamma <= 1, "gamma must be in [0, 1], got ", gamma);
  if (input.numel() == 0) return allocate(input.sizes(), input.options());

  const Tensor dense = as_contiguous(input, compute_dtype(input.dtype()));
  const Tensor result = allocate(dense.sizes(), dense.options());
  (dense.dtype() == DType::kFloat32 ? scan<float> : scan<double>)(dense, result, gamma, reverse);
  return as_dtype(result, input.dtype());
}

}  // namespace tessera::internal
