// What the pointwise driver shares with the tracer and the fuser of //jit.

#pragma once

#include "tessera/ops/pointwise/pointwise.h"

namespace tessera::internal {

// The dtype in which a row kernel gets an argument.
constexpr DType argument_dtype(PointwiseParameter::Kind kind, DType compute) {
  if (kind == PointwiseParameter::Kind::kCondition) return DType::kBool;
  return kind == PointwiseParameter::Kind::kChoice ? DType::kInt64 : compute;
}

// While this is set, a call of more than kGrainElements makes its checks and its result, and leaves
// the elements unset.
inline constinit thread_local bool skips_pointwise_loops = false;

}  // namespace tessera::internal
