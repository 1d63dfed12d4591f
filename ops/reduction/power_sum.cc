#include "tessera/ops/reduction/power_sum.h"

#include <atomic>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/pointwise/fetching.h"
#include "tessera/ops/reduction/power_sum_cpu.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/summation.h"
#include "tessera/ops/reduction/summation_cpu.h"

namespace tessera::internal {
namespace {

// As Reducer::cost.
constexpr std::int64_t kCheapTermCost = 2;
constexpr std::int64_t kPowCost = 16;

PowerSumKernels kernels_for(DType dtype) {
  return with_isa([&](auto isa) { return power_sum_kernels_cpu(isa, dtype); });
}

absl::InlinedVector<const Tensor*, kMaxReduceInputs> inputs_of(const Tensor& input,
                                                               const Origin& origin) {
  absl::InlinedVector<const Tensor*, kMaxReduceInputs> inputs;
  for (const Tensor* tensor : {&input, &origin.pivot, &origin.offset, &origin.scale}) {
    if (tensor->defined()) inputs.push_back(tensor);
  }
  return inputs;
}

// `staged` is in the order of `inputs_of`.
Deviations deviations_of(const Tensor& input, const Origin& origin, const void* const* staged,
                         std::int64_t count) {
  const bool is_fetched = repays_prefetching(input, *staged);
  const auto next = [&](const Tensor& tensor) { return tensor.defined() ? *++staged : nullptr; };
  return {.elements = *staged,
          .pivots = next(origin.pivot),
          .offsets = next(origin.offset),
          .scales = next(origin.scale),
          .count = count,
          .is_fetched = is_fetched};
}

Tensor reduce_magnitudes(const Tensor& input, const ReducedShape& shape, DType dtype, Extreme which,
                         std::optional<Reducer::Finish> finish) {
  const DType compute = compute_dtype(dtype);
  const PowerSumKernels kernels = kernels_for(compute);
  const Origin zero;
  const auto map = [&](void* terms, const void* const* staged, std::int64_t count) {
    kernels.powers(terms, deviations_of(input, zero, staged, count), 1);
  };
  return reduce_tensors({&input}, shape, dtype,
                        {.dtype = compute,
                         .map = map,
                         .fold = extreme_fold(which, compute),
                         .finish = finish,
                         .cost = kCheapTermCost});
}

}  // namespace

CheckedSum sum_powers(const Tensor& input, const Origin& origin, const ReducedShape& shape,
                      DType dtype, const PowerSum& sum) {
  const DType compute = compute_dtype(dtype);
  const PowerSumKernels kernels = kernels_for(compute);
  const auto map = [&](void* terms, const void* const* staged, std::int64_t count) {
    kernels.powers(terms, deviations_of(input, origin, staged, count), sum.exponent);
  };
  // A term that underflows loses less than one rounding of the smallest normal number.
  const auto min_normals = static_cast<double>(shape.count());
  std::atomic<bool> reliable = true;
  const auto finish = [&](void* sums, std::int64_t count) {
    if (!kernels.roots(sums, count, sum.divisor, sum.root, min_normals)) reliable = false;
  };
  const auto inputs = inputs_of(input, origin);
  const bool is_cheap = sum.exponent == 1 || sum.exponent == 2;
  Reducer reducer = {.dtype = compute,
                     .fold = with_isa([&](auto isa) { return sum_kernels_cpu(isa, compute); }).fold,
                     .finish = finish};
  if (is_cheap && inputs.size() == 1) {
    reducer.first_fold = sum.exponent == 1 ? kernels.magnitudes : kernels.squares;
  } else {
    reducer.map.emplace(map);
    reducer.cost = is_cheap ? kCheapTermCost : kPowCost;
  }
  Tensor values = reduce_tensors(inputs, shape, dtype, reducer);
  return {std::move(values), reliable};
}

Tensor average_deviations(const Tensor& input, const Origin& origin, const ReducedShape& shape,
                          DType dtype) {
  const auto map = [&](DType compute, void* terms, const void* const* staged, std::int64_t count) {
    kernels_for(compute).deviations(terms, deviations_of(input, origin, staged, count));
  };
  return sum_terms(inputs_of(input, origin), shape,
                   {.dtype = dtype,
                    .map = map,
                    .cost = kCheapTermCost,
                    .divisor = static_cast<double>(shape.count())});
}

Tensor extreme_magnitude(const Tensor& input, const ReducedShape& shape, DType dtype,
                         Extreme which) {
  return reduce_magnitudes(input, shape, dtype, which, std::nullopt);
}

Tensor scale_for(const Tensor& input, const ReducedShape& shape, DType dtype, Extreme which,
                 bool exact) {
  const auto finish = [&](void* magnitudes, std::int64_t count) {
    kernels_for(dtype).scales(magnitudes, count, exact);
  };
  return reduce_magnitudes(input, shape, dtype, which, finish);
}

}  // namespace tessera::internal
