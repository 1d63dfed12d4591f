// Floats are multiplied in float64. The reduction driver does that for any layout, but a partial
// product may leave the range there. So if one comes out as zero or not finite, the work is done
// again by scaled_product, which cannot. For most inputs of float32 or bfloat16, that is also the
// quicker one.

#include <atomic>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/prod.gen.h"
#include "tessera/ops/reduction/prod_cpu.h"
#include "tessera/ops/reduction/prod_gpu.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/scaled_product.h"

namespace tessera::internal {
namespace {

// As Reducer::cost.
constexpr std::int64_t kProductCost = 2;

// Shorter rows or fewer columns than these leave the vectors of scaled_product mostly empty.
constexpr std::int64_t kShortestRow = 12;
constexpr std::int64_t kFewestColumns = 8;

bool suits_scaled_product(const Tensor& input, std::optional<std::int64_t> dim) {
  const bool is_narrow = input.dtype() == DType::kFloat32 || input.dtype() == DType::kBFloat16;
  if (!is_narrow || input.numel() < kShortestRow) return false;
  if (!is_dense(input.sizes(), input.strides()) && !(dim && padded_row_pitch(input, *dim)))
    return false;
  return !dim || input.stride(*dim) >= kFewestColumns ||
         (input.stride(*dim) == 1 && input.size(*dim) >= kShortestRow);
}

// `shape` reduces `dim`, or all dimensions if there is none.
Tensor product_over(const Tensor& input, const ReducedShape& shape, std::optional<std::int64_t> dim,
                    std::optional<DType> dtype) {
  const ProductKernels kernels = with_isa([](auto isa) { return product_kernels_cpu(isa); });
  const DType result = dtype.value_or(input.is_floating_point() ? input.dtype() : DType::kInt64);
  if (input.is_cuda()) return cuda::multiply_elements(input, shape, result);
  if (!is_floating_point(result)) {
    return reduce_tensors({&input}, shape, result,
                          {.dtype = DType::kInt64,
                           .round_to = result,
                           .fold = kernels.integers,
                           .cost = kProductCost});
  }
  if (result == input.dtype() && suits_scaled_product(input, dim)) {
    return scaled_product(input, dim, shape.result_sizes(), result);
  }
  std::atomic<bool> reliable = true;
  const auto finish = [&](void* products, std::int64_t count) {
    if (!kernels.are_finite_and_nonzero(products, count)) reliable = false;
  };
  Tensor products = reduce_tensors({&input}, shape, result,
                                   {.dtype = DType::kFloat64,
                                    .round_to = result,
                                    .fold = kernels.reals,
                                    .finish = finish,
                                    .cost = kProductCost});
  if (reliable) return products;
  Tensor factors = as_dtype(as_dtype(input, result), compute_dtype(result));
  if (!is_dense(factors.sizes(), factors.strides())) factors = dense_copy(factors, factors.dtype());
  return scaled_product(factors, dim, shape.result_sizes(), result);
}

}  // namespace

Tensor prod_kernel(const Tensor& input, std::optional<DType> dtype) {
  return product_over(input, ReducedShape(input.sizes()), std::nullopt, dtype);
}

Tensor prod_kernel(const Tensor& input, std::int64_t dim, bool keepdim,
                   std::optional<DType> dtype) {
  const ReducedShape shape(input.sizes(), dim, keepdim);
  return product_over(input, shape,
                      input.dim() == 0 ? std::nullopt : std::optional(wrap_dim(dim, input.dim())),
                      dtype);
}

}  // namespace tessera::internal
