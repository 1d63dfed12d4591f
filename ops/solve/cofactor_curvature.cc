// The third derivative of the determinant, by Jacobi's formula.

#include "tessera/ops/add.h"
#include "tessera/ops/diagonal.h"
#include "tessera/ops/internal/determinant.h"
#include "tessera/ops/internal/inverse.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/solve/cofactor_curvature.gen.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {
namespace {

// One number per matrix, as [..., 1, 1].
Tensor as_factor(const Tensor& numbers) { return unsqueeze(unsqueeze(numbers, -1), -1); }

Tensor trace(const Tensor& matrices) {
  return as_factor(sum(diagonal(matrices, {.dim1 = -2, .dim2 = -1}), -1));
}

}  // namespace

Tensor cofactor_curvature_composite(const Tensor& matrices, const Tensor& first,
                                    const Tensor& second) {
  const Tensor m = inverse(matrices);
  const Tensor x = matmul(m, first);
  const Tensor y = matmul(m, second);
  const Tensor xy = matmul(x, y);
  const Tensor mixed = xy + matmul(y, x) - trace(x) * y - trace(y) * x;
  const Tensor scaled = (trace(x) * trace(y) - trace(xy)) * m + matmul(mixed, m);
  return as_factor(determinant(matrices)) * transpose(scaled, -2, -1);
}

}  // namespace tessera::internal
