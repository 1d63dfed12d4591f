#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm_gpu.h"
#include "tessera/ops/linalg/product.h"
#include "tessera/ops/recurrent/lstm_gates.gen.h"

namespace tessera::internal {

Tensor lstm_gates_kernel(const Tensor& input, const Tensor& w_ih, const Tensor& bias,
                         const Tensor& h, const Tensor& w_hh) {
  Tensor gates = allocate({input.size(0), w_ih.size(0)},
                          {.dtype = compute_dtype(w_ih.dtype()), .device = input.device()});
  const StridedMatrix sum = Matrices(gates).first;
  const auto product = [&](const Tensor& x, const Tensor& weight, const StridedMatrix& addend) {
    return Gemm{.m = gates.size(0),
                .n = gates.size(1),
                .k = x.size(1),
                .a = Matrices(x).first,
                .b = Matrices(weight).first.transposed(),
                .c = sum,
                .addend = addend};
  };
  const Gemm of_input =
      product(input, w_ih, bias.defined() ? Matrices(bias).first : StridedMatrix{});
  if (!h.defined()) {
    gemm_on(gates.device(), of_input);
  } else if (gates.is_cuda()) {
    cuda::gemm_of_two(gates.device(), of_input, product(h, w_hh, sum));
  } else {
    gemm_of_two(of_input, product(h, w_hh, sum));
  }
  return gates;
}

}  // namespace tessera::internal
