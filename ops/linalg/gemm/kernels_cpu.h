// The kernels. Each computes a product that make_plan has rewritten, at every position along
// `repeat`, on the calling thread. `c` and `addend` have the plan's dtype; `a` and `b` may have
// any.

#pragma once

#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal::matrix_product {

// The column stride of `c` is 1, and that of `addend` 0 or 1.
template <typename Isa>
void multiply_outer_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat);

// The same for bfloat16 operands, two terms at a time (pairs.h). k is not zero.
template <typename Isa>
void multiply_pairs_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat);

// Whether rows that are arrays of bfloat16 hold a number that is too near zero for that kernel.
template <typename Isa>
bool has_tiny_element_cpu(Isa, const StridedMatrix& matrix, std::int64_t rows, std::int64_t cols);

// The axpy and update kernels, with the same strides. The dtype is a floating-point one.
template <typename Isa>
void multiply_axpy_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat);

// k is not zero.
template <typename Isa>
void multiply_dot_cpu(Isa, const Gemm& product, const Plan& plan, const BatchAxis& repeat);

}  // namespace tessera::internal::matrix_product
