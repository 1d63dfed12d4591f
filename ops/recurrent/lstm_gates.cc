#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/linalg/product.h"
#include "tessera/ops/recurrent/lstm_gates.gen.h"

namespace tessera::internal {

Tensor lstm_gates_kernel(const Tensor& input, const Tensor& w_ih, const Tensor& bias,
                         const Tensor& h, const Tensor& w_hh) {
  Tensor gates = allocate({input.size(0), w_ih.size(0)},
                          {.dtype = compute_dtype(w_ih.dtype()), .device = input.device()});
  const Matrices sum(gates);
  const Matrices addend(bias.defined() ? bias : gates);
  multiply_into(sum, Matrices(input), Matrices(w_ih).transposed(),
                bias.defined() ? &addend : nullptr);
  if (h.defined()) multiply_into(sum, Matrices(h), Matrices(w_hh).transposed(), &sum);
  return gates;
}

}  // namespace tessera::internal
