#include "tessera/ops/reduction/summation.h"

#include <atomic>

#include "tessera/core/internal/isa.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/summation_cpu.h"
#include "tessera/ops/reduction/summation_gpu.h"

namespace tessera::internal {
namespace {

DType dtype_of_sums(const Tensor& input, const ReducedShape& shape, const Summation& summation) {
  if (is_floating_point(summation.dtype)) return compute_dtype(summation.dtype);
  const bool counts = input.dtype() == DType::kBool && summation.dtype == DType::kInt64 &&
                      !summation.map && !summation.round_to;
  return counts && shape.count() <= kMaxFloat32Count ? DType::kFloat32 : DType::kInt64;
}

// Computes in `dtype`. Clears `finite` unless every sum is.
Tensor sum_terms_as(DType dtype, ListRef<const Tensor*> inputs, const ReducedShape& shape,
                    const Summation& summation, std::atomic<bool>& finite) {
  const SumKernels kernels = with_isa([&](auto isa) { return sum_kernels_cpu(isa, dtype); });
  const auto map = [&](void* terms, const void* const* elements, std::int64_t count) {
    if (summation.map) (*summation.map)(dtype, terms, elements, count);
  };
  const auto finish = [&](void* sums, std::int64_t count) {
    if (!kernels.divide(sums, count, summation.divisor)) finite = false;
  };
  Reducer reducer = {
      .dtype = dtype, .round_to = summation.round_to, .fold = kernels.fold, .cost = summation.cost};
  if (summation.map) reducer.map.emplace(map);
  const bool only_widens = !summation.map && summation.round_to != DType::kFloat16;
  if (only_widens && inputs[0]->dtype() == DType::kBFloat16 && dtype == DType::kFloat32) {
    reducer.stored_fold = with_isa([](auto isa) { return bfloat16_sum_cpu(isa); });
  }
  if (kernels.divide != nullptr) reducer.finish.emplace(finish);
  return reduce_tensors(inputs, shape, summation.dtype, reducer);
}

}  // namespace

Tensor sum_terms(ListRef<const Tensor*> inputs, const ReducedShape& shape,
                 const Summation& summation) {
  if (inputs[0]->is_cuda()) {
    return cuda::sum_elements(*inputs[0], shape, summation.dtype, summation.round_to,
                              summation.divisor);
  }
  const DType dtype = dtype_of_sums(*inputs[0], shape, summation);
  std::atomic<bool> finite = true;
  Tensor result = sum_terms_as(dtype, inputs, shape, summation, finite);
  if (finite || dtype == DType::kFloat64) return result;
  result = {};  // frees its memory for the second try
  return sum_terms_as(DType::kFloat64, inputs, shape, summation, finite);
}

}  // namespace tessera::internal
