// The driver behind every reduction. It computes, for each element of the result,
//
//   finish(combine(map(a[0], b[0], ...), map(a[1], b[1], ...), ...))
//
// over the reduced dimensions of inputs that broadcast together, with any strides and dtypes. It
// runs on all threads, gives the same bits whatever their number, and combines in a tree, so that
// rounding errors grow with the logarithm of the length. An operator supplies a combiner
// (fold_cpu.h), and `map` and `finish` if it needs them:
//
//   const Reducer product = {.dtype = DType::kFloat32, .fold = ...};
//   return reduce_tensors({&input}, ReducedShape(input.sizes(), dim, keepdim), dtype, product);
//
// Whatever depends on an earlier reduction, such as the squared distances from a mean, takes that
// one's result as a further input.

#pragma once

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/ops/reduction/fold.h"
#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

inline constexpr int kMaxReduceInputs = 4;

struct Reducer {
  // Computes `count` terms from as many contiguous elements of each input.
  using Map = absl::FunctionRef<void(void* terms, const void* const* inputs, std::int64_t count)>;
  // Changes `count` results in place. Like a fold, it may go on to the end of a cache line.
  using Finish = absl::FunctionRef<void(void* results, std::int64_t count)>;

  // What `map`, `fold` and `finish` read and write.
  DType dtype = DType::kFloat32;
  // If set, the inputs are converted to this first.
  std::optional<DType> round_to = std::nullopt;
  // Without one, there is a single input, whose elements are the terms.
  std::optional<Map> map = std::nullopt;
  FoldKernels fold = {};
  // If set, this folds the terms, and `fold` only its results. So a cheap map needs no buffer.
  std::optional<FoldKernels> first_fold = std::nullopt;
  // If set, there is a single input and no `map`. This folds its long rows as they are stored.
  std::optional<FoldKernels> stored_fold = std::nullopt;
  std::optional<Finish> finish = std::nullopt;
  // The time that a term takes, as a multiple of the time to read and combine one.
  std::int64_t cost = 1;
};

// Returns a new contiguous tensor. The inputs broadcast to `shape.sizes()`.
Tensor reduce_tensors(ListRef<const Tensor*> inputs, const ReducedShape& shape, DType result_dtype,
                      const Reducer& reducer);

}  // namespace tessera::internal
