// Floats are multiplied in float64. If a product comes out as zero or not finite, a partial one may
// have left the range, so the work is done again in a way that cannot: the significands are
// multiplied on their own, and a sum of logarithms says which power of two they lack.

#include <atomic>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/reduction/prod.gen.h"
#include "tessera/ops/reduction/prod_cpu.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/summation.h"

namespace tessera::internal {
namespace {

// As Reducer::cost.
constexpr std::int64_t kProductCost = 2;
constexpr std::int64_t kLogCost = 8;

// Returns float64 products of the elements as `dtype`.
Tensor product_in_parts(const Tensor& input, const ReducedShape& shape, DType dtype,
                        const ProductKernels& kernels) {
  const auto significand = [&](void* terms, const void* const* staged, std::int64_t count) {
    kernels.to_significands(terms, staged[0], count);
  };
  const auto logarithm = [&](DType, void* terms, const void* const* staged, std::int64_t count) {
    kernels.to_logarithms(terms, staged[0], count);
  };
  Tensor products = reduce_tensors({&input}, shape, DType::kFloat64,
                                   {.dtype = DType::kFloat64,
                                    .round_to = dtype,
                                    .map = significand,
                                    .fold = kernels.significands,
                                    .cost = 2 * kProductCost});
  const Tensor logarithms =
      sum_terms({&input}, shape,
                {.dtype = DType::kFloat64, .round_to = dtype, .map = logarithm, .cost = kLogCost});
  parallel_for(products.numel(), grain_for(kLogCost), [&](std::int64_t begin, std::int64_t end) {
    kernels.restore(static_cast<double*>(products.data_ptr()) + begin,
                    static_cast<const double*>(logarithms.data_ptr()) + begin, end - begin);
  });
  return products;
}

Tensor product_over(const Tensor& input, const ReducedShape& shape, std::optional<DType> dtype) {
  const ProductKernels kernels = with_isa([](auto isa) { return product_kernels_cpu(isa); });
  const DType result = dtype.value_or(input.is_floating_point() ? input.dtype() : DType::kInt64);
  if (!is_floating_point(result)) {
    return reduce_tensors({&input}, shape, result,
                          {.dtype = DType::kInt64,
                           .round_to = result,
                           .fold = kernels.integers,
                           .cost = kProductCost});
  }
  std::atomic<bool> reliable = true;
  const auto finish = [&](void* products, std::int64_t count) {
    if (!kernels.are_finite_and_nonzero(products, count)) reliable = false;
  };
  const Tensor products = reduce_tensors({&input}, shape, result,
                                         {.dtype = DType::kFloat64,
                                          .round_to = result,
                                          .fold = kernels.reals,
                                          .finish = finish,
                                          .cost = kProductCost});
  return reliable ? products : as_dtype(product_in_parts(input, shape, result, kernels), result);
}

}  // namespace

Tensor prod_kernel(const Tensor& input, std::optional<DType> dtype) {
  return product_over(input, ReducedShape(input.sizes()), dtype);
}

Tensor prod_kernel(const Tensor& input, std::int64_t dim, bool keepdim,
                   std::optional<DType> dtype) {
  return product_over(input, ReducedShape(input.sizes(), dim, keepdim), dtype);
}

}  // namespace tessera::internal
