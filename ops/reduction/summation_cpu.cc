#include "tessera/ops/reduction/summation_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

template <typename T>
bool divide(void* sums, std::int64_t count, double divisor) {
  using V = math::Vec<T>;
  T* const values = static_cast<T*>(sums);
  const bool divides = divisor != 1;
  auto non_finite = V::first(0);
  const auto step = [&](std::int64_t i) __attribute__((always_inline)) {
    const V sum = V::load(values + i);
    if (divides) (sum / divisor).store(values + i);
    return is_nan(sum * 0);
  };
  std::int64_t i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes) non_finite = non_finite | step(i);
  if (i < count) non_finite = non_finite | (step(i) & V::first(count - i));
  return !any(non_finite);
}

}  // namespace

template <typename Isa>
SumKernels sum_kernels_cpu(Isa, DType dtype) {
  if (dtype == DType::kFloat32) return {Fold<AddTerms, float>::kernels(), divide<float>};
  if (dtype == DType::kFloat64) return {Fold<AddTerms, double>::kernels(), divide<double>};
  return {Fold<AddTerms, std::int64_t>::kernels(), nullptr};
}

template <typename Isa>
FoldKernels bfloat16_sum_cpu(Isa) {
  return Fold<AddTerms, float, AsItIs, BFloat16>::kernels();
}

template SumKernels sum_kernels_cpu(ThisIsa, DType);
template FoldKernels bfloat16_sum_cpu(ThisIsa);

}  // namespace tessera::internal
