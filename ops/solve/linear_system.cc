// Linear systems: every form that `solve` takes is brought to A X = B with matrices.

#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/internal/matmul_input_backward.h"
#include "tessera/ops/internal/solve_matrices.h"
#include "tessera/ops/solve/batched_lu.h"
#include "tessera/ops/solve/linear_system.gen.h"
#include "tessera/ops/solve/stack.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {
namespace {

// Factoring a matrix this small again costs less than moving its right-hand sides together.
constexpr std::int64_t kLargestRefactored = 4;

Tensor transposed(const Tensor& matrices) { return transpose(matrices, -2, -1); }

DimVector with_matrix(IntList batch, std::int64_t rows, std::int64_t columns) {
  DimVector sizes = to_dims(batch);
  sizes.insert(sizes.end(), {rows, columns});
  return sizes;
}

// `tensor` with the batch dimensions along which `a` is broadcast between its rows and its columns.
Tensor with_shared_dims_inside(const Tensor& tensor, const Tensor& a) {
  DimVector sizes;
  DimVector strides;
  for (const bool inside : {false, true}) {
    for (std::int64_t dim = -tensor.dim(); dim < 0; ++dim) {
      const bool is_shared = dim < -2 && (dim < -a.dim() || a.size(dim) == 1);
      if ((is_shared || dim == -1) != inside) continue;
      sizes.push_back(tensor.size(dim));
      strides.push_back(tensor.stride(dim));
    }
  }
  return make_alias(tensor, sizes, strides, tensor.storage_offset());
}

// Factors each matrix once, with all the right-hand sides that share it as the columns of one.
void solve_shared(const Tensor& result, const Tensor& a, const Tensor& b) {
  const Tensor target = with_shared_dims_inside(result, a);
  const std::int64_t n = a.size(-1);
  const DimVector sizes = with_matrix(lu::batch_of(a), n, result.numel() / (a.numel() / n));
  const Tensor sides = allocate(sizes, result.options());
  const Tensor solutions = allocate(sizes, result.options());
  const auto unfolded = [&](const Tensor& folded) {
    return make_alias(folded, target.sizes(), contiguous_strides(target.sizes()), 0);
  };
  copy_elements(unfolded(sides),
                with_shared_dims_inside(lu::broadcast_alias(b, result.sizes()), a));
  lu::compute(lu::Task::kSolve, solutions, a, sides);
  copy_elements(target, unfolded(solutions));
}

}  // namespace

Tensor solve_any_composite(const Tensor& a, const Tensor& b, bool left) {
  lu::check_square(a);
  check(b.dtype() == a.dtype(), "B must have the dtype of A, ", a.dtype(), ", got ", b.dtype());
  const std::int64_t n = a.size(-1);
  if (b.dim() == 1 || b.sizes() == a.sizes().first(a.dim() - 1)) {
    check(left, "B must be matrices if left is false, got shape ", b.sizes(),
          ", which stands for vectors beside an A of shape ", a.sizes());
    check(b.size(-1) == n, "B must have length ", n, " (the size of A), got shape ", b.sizes());
    return squeeze(solve_matrices(a, unsqueeze(b, -1)), -1);
  }
  check(b.dim() >= 2 && b.size(left ? -2 : -1) == n, "B must have shape ",
        left ? "[..., n, k]" : "[..., k, n]", " with n = ", n, " (the size of A), got ", b.sizes());
  return left ? solve_matrices(a, b) : transposed(solve_matrices(transposed(a), transposed(b)));
}

Tensor solve_matrices_kernel(const Tensor& a, const Tensor& b) {
  DimVector batch = to_dims(lu::batch_of(a));
  check(broadcast_into(batch, lu::batch_of(b)), "B must have a batch that broadcasts with ",
        lu::batch_of(a), " (that of A), got ", lu::batch_of(b));
  const std::int64_t n = a.size(-1);
  Tensor result = allocate(with_matrix(batch, n, b.size(-1)), a.options());
  if (result.numel() == 0) {
    // A singular matrix is an error even with nothing to solve for.
    const Tensor nothing = allocate(with_matrix(lu::batch_of(a), n, 0), a.options());
    lu::compute(lu::Task::kSolve, nothing, a, nothing);
  } else if (n > kLargestRefactored && checked_numel(batch) > a.numel() / (n * n)) {
    solve_shared(result, a, b);
  } else {
    lu::compute(lu::Task::kSolve, result, a, b);
  }
  return result;
}

SolveBackwardResult solve_backward_composite(const Tensor& grad_output, const Tensor& a,
                                             const Tensor& solution, bool needs_a) {
  SolveBackwardResult gradients = {.grad_a = {},
                                   .grad_b = solve_matrices(transposed(a), grad_output)};
  if (needs_a) {
    gradients.grad_a =
        matmul_input_backward(gradients.grad_b, solution, a.sizes(), a.strides(), -1);
  }
  return gradients;
}

}  // namespace tessera::internal
