// What the driver of pointwise operators hands to a kernel.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/cuda/kernels/functor_source.h"
#include "tessera/cuda/kernels/offsets.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal::cuda {

// Operand 0 is the output.
inline constexpr int kPointwiseOperands = kMaxPointwiseArguments + 1;

struct PointwiseCall {
  // An argument with one value for all elements comes in the compute type, so that a factor keeps
  // its digits beside 16-bit tensors.
  enum class Source : std::uint8_t { kElements, kLoneElement, kNumber };

  Runs<kPointwiseOperands> runs;
  void* data[kPointwiseOperands] = {};
  std::uint64_t numbers[kPointwiseOperands] = {};  // their bits
  Source sources[kPointwiseOperands] = {};
};

// One functor's kernel for elements of one dtype.
struct PointwiseKernel {
  void (*entry)(PointwiseCall) = nullptr;  // null if it has none for that dtype
  int lanes = 0;
  const FunctorSource* source = nullptr;  // the same for every dtype
};

static_assert(FunctorSource::kMaxParameters == kMaxPointwiseArguments);

}  // namespace tessera::internal::cuda
