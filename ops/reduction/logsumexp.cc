// logsumexp(x) = m + log(sum(exp(x - m))), where m is the largest element.

#include "tessera/core/internal/copy.h"
#include "tessera/ops/add.h"
#include "tessera/ops/internal/scaled_exp.h"
#include "tessera/ops/log.h"
#include "tessera/ops/pointwise/fetching.h"
#include "tessera/ops/pointwise/pointwise.h"
#include "tessera/ops/reduction/extremes.h"
#include "tessera/ops/reduction/logsumexp.gen.h"
#include "tessera/ops/reduction/logsumexp_gpu.h"
#include "tessera/ops/reduction/summation.h"
#include "tessera/ops/reshape.h"

namespace tessera::internal {

// The kernel of scaled_exp computes the terms, with a scale of 1.
Tensor sum_of_exps_kernel(const Tensor& input, const Tensor& shift, IntList dim) {
  const ReducedShape shape(input.sizes(), dim, /*keepdim=*/true);
  if (input.is_cuda()) return cuda::sum_exponentials(input, shape, shift);
  const auto map = [&](DType dtype, void* terms, const void* const* staged, std::int64_t count) {
    static constexpr float kFloatOne = 1;
    static constexpr double kDoubleOne = 1;
    const void* const one =
        dtype == DType::kFloat32 ? static_cast<const void*>(&kFloatOne) : &kDoubleOne;
    kScaledExpPointwise.kernel(dtype).run(
        {.output = terms,
         .arguments = {staged[0], staged[1], one},
         .count = count,
         .repeated = 0b100,
         .streaming = false,
         .fetched = repays_prefetching(input, staged[0]) ? 1U : 0U});
  };
  const DType dtype = shift.dtype();
  return sum_terms(
      {&input, &shift}, shape,
      {.dtype = dtype, .map = map, .cost = 1 + kScaledExpPointwise.kernel(dtype).cost});
}

Tensor logsumexp_kernel(const Tensor& input, IntList dim, bool keepdim) {
  const DType dtype = input.is_floating_point() ? input.dtype() : DType::kFloat32;
  const Tensor largest =
      reduce_to_extreme(input, ReducedShape(input.sizes(), dim, /*keepdim=*/true),
                        Extreme::kLargest, compute_dtype(dtype));
  const ReducedShape shape(input.sizes(), dim, keepdim);
  if (input.is_cuda()) return cuda::log_sum_exponentials(input, shape, largest, dtype);
  const Tensor result = largest + log(sum_of_exps_kernel(input, largest, dim));
  return as_dtype(reshape(result, shape.result_sizes()), dtype);
}

}  // namespace tessera::internal
