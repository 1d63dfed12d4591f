// The matrix product that every operator with one is built on.
//
//   // out = bias + x @ weight^T
//   gemm({.m = batch, .n = outputs, .k = inputs,
//         .a = row_major(x, dtype, inputs),
//         .b = row_major(weight, dtype, inputs).transposed(),
//         .c = row_major(out, dtype, outputs),
//         .addend = row_major(bias, dtype, 0)});
//
// Nothing is checked, and no operand is copied whole. Kernels of every instruction set may call
// this. docs/kernels/linalg.md describes the design.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/scalar.h"
#include "tessera/ops/linalg/gemm/activation.h"

namespace tessera::internal {

// c = beta * addend + alpha * a @ b, where a is m by k and b is k by n.
//
// Each matrix has a dtype of its own. The arithmetic is in compute_dtype(c.dtype), and the result
// is converted once. A term whose factor is zero is not read.
struct Gemm {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  StridedMatrix a;
  StridedMatrix b;
  StridedMatrix c;  // overlaps neither itself, a nor b
  // Absent if its data is null. It is either `c` itself, to accumulate, or apart from `c`. A stride
  // of zero makes it a bias.
  StridedMatrix addend = {};
  Scalar alpha = 1;
  Scalar beta = 1;
};

// A dimension along which the matrices repeat, with the stride of each.
struct BatchAxis {
  std::int64_t size = 1;
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t c = 0;  // zero sums the products along this axis; `addend` is then zero too
  std::int64_t addend = 0;
};

// On all threads, with the same bits for any number of them.
void gemm(const Gemm& product);

// `first` and then `second`, whose `c` and `addend` are the `c` of `first`, with the bits of two
// calls of `gemm`. A thread takes its part of `c` through both while that is in its cache.
void gemm_of_two(const Gemm& first, const Gemm& second);

// The same as `gemm` for every position along `rank` axes.
void gemm_batched(const Gemm& product, const BatchAxis* axes, std::int64_t rank);

// Also applies `activation` to `c`, a few rows at a time as they are finished, if the kernel for
// this product can. Returns whether it did; the product is computed in either case.
[[nodiscard]] bool gemm_batched(const Gemm& product, const BatchAxis* axes, std::int64_t rank,
                                const ProductActivation& activation);

}  // namespace tessera::internal
