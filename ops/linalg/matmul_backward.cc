// The gradients of a product. Each is one call of the engine, which sums over the dimensions that
// the argument was broadcast along, so no gradient of the expanded argument is ever built.

#include <cstdint>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/faint_gradient.h"
#include "tessera/ops/linalg/matmul_backward.gen.h"
#include "tessera/ops/linalg/product.h"
#include "tessera/ops/linalg/product_pool.h"

namespace tessera::internal {
namespace {

enum class Write : std::uint8_t { kReplace, kAdd };

// grad_input = alpha * grad_output @ other^T
void input_gradient(const Tensor& grad_input, Write write, const Tensor& grad_output,
                    const Tensor& other, Scalar alpha) {
  const Matrices c = Matrices::left(grad_input);
  const IncomingGradient incoming(grad_output, other, c.cols, alpha);
  const Matrices grad(incoming.grad, {.rows = grad_input.dim() > 1, .cols = other.dim() > 1});
  multiply_into(c, grad, Matrices::right(other).transposed(), write == Write::kAdd ? &c : nullptr,
                incoming.alpha);
}

// c = alpha * input^T @ grad_output, where `c` is the gradient of an `other` of `other_dim`.
void other_gradient(const Matrices& c, std::int64_t other_dim, Write write,
                    const Tensor& grad_output, const Tensor& input, Scalar alpha) {
  const IncomingGradient incoming(grad_output, input, c.rows, alpha);
  const Matrices grad(incoming.grad, {.rows = input.dim() > 1, .cols = other_dim > 1});
  multiply_into(c, Matrices::left(input).transposed(), grad, write == Write::kAdd ? &c : nullptr,
                incoming.alpha);
}

Tensor allocate_gradient(IntList size, IntList stride, const Tensor& grad_output) {
  return allocate_strided(size, dense_strides(size, stride), grad_output.options());
}

}  // namespace

Tensor matmul_input_backward_kernel(const Tensor& grad_output, const Tensor& other, IntList size,
                                    IntList stride, Scalar alpha) {
  Tensor result = allocate_gradient(size, stride, grad_output);
  input_gradient(result, Write::kReplace, grad_output, other, alpha);
  return result;
}

Tensor matmul_other_backward_kernel(const Tensor& grad_output, const Tensor& input, IntList size,
                                    IntList stride, Scalar alpha) {
  Tensor result = allocate_gradient(size, stride, grad_output);
  other_gradient(Matrices::right(result), result.dim(), Write::kReplace, grad_output, input, alpha);
  return result;
}

Tensor linear_weight_backward_kernel(const Tensor& grad_output, const Tensor& input, IntList size,
                                     IntList stride) {
  Tensor result = allocate_gradient(size, stride, grad_output);
  other_gradient(Matrices::left(result).transposed(), result.dim(), Write::kReplace, grad_output,
                 input, 1);
  return result;
}

void add_matmul_input_backward_inplace_kernel(const Tensor& total, const Tensor& grad_output,
                                              const Tensor& other, Scalar alpha) {
  const Matrices grad(grad_output, {.rows = total.dim() > 1, .cols = other.dim() > 1});
  if (alpha == 1 && pool_product(Matrices::left(total).transposed(),
                                 Matrices::right(other).transposed(), grad.transposed())) {
    return;
  }
  input_gradient(total, Write::kAdd, grad_output, other, alpha);
}

void add_matmul_other_backward_inplace_kernel(const Tensor& total, const Tensor& grad_output,
                                              const Tensor& input, Scalar alpha) {
  const Matrices grad(grad_output, {.rows = input.dim() > 1, .cols = total.dim() > 1});
  if (alpha == 1 && pool_product(Matrices::right(total), Matrices::left(input), grad)) return;
  other_gradient(Matrices::right(total), total.dim(), Write::kAdd, grad_output, input, alpha);
}

}  // namespace tessera::internal
