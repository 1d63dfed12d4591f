// When a bfloat16 product may use the processor's instruction for it.
//
// That adds two products to each float32 sum, and rounds as two fused multiply-adds do. But it
// takes subnormal numbers for zeros, so it is used only where none can arise.

#pragma once

#include "tessera/ops/linalg/gemm/batch.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal::matrix_product {

// Whether the pair kernel can stand in for the planned one, and is faster. May read both operands.
bool suits_pairs(const Gemm& product, const Plan& plan, const Batch& batch);

// For tests: has the instruction sets below AVX-512 take the pair kernel too, with an emulation of
// the instruction.
void set_emulates_pairs(bool emulates);

}  // namespace tessera::internal::matrix_product
