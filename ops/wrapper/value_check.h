// A check of elements that a compiled function makes at each call. Reading them in any other way,
// outside a kernel, would end its trace.
//
//   void check_divisor(TensorList tensors) { check(!has_zero(tensors[0]), "division by zero"); }
//   constexpr TracedOperator kDivisorCheck = value_check<check_divisor>("div");
//
//   check_values<check_divisor>(kDivisorCheck, {other});

#pragma once

#include "tessera/ops/wrapper/tracing.h"

namespace tessera::internal {

using ValueCheck = void (*)(TensorList tensors);

// `name` is the operator that a plan's errors start with.
template <ValueCheck kCheck>
constexpr TracedOperator value_check(const char* name) {
  return {.name = name,
          .pointwise = nullptr,
          .is_in_place = false,
          .updated = 0,
          .replay = [](CallReader& call) { kCheck(call.read_tensors()); }};
}

template <ValueCheck kCheck>
void check_values(const TracedOperator& op, TensorList tensors) {
  TracedCall traced;
  if (traced) traced.begin(op, tensors);
  kCheck(tensors);
  if (traced) traced.end({});
}

}  // namespace tessera::internal
