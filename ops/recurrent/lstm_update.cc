#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/recurrent/lstm_rows.h"
#include "tessera/ops/recurrent/lstm_update.gen.h"

namespace tessera::internal {
namespace {

// The gates and the state as the kernel reads them.
class Operands {
 public:
  Operands(const Tensor& gates, const Tensor& state)
      : gates_(as_contiguous(gates, gates.dtype())), state_(as_contiguous(state, gates.dtype())) {}

  LstmRows rows() const {
    return {.dtype = gates_.dtype(),
            .rows = state_.size(0),
            .hidden = state_.size(1),
            .gates = gates_.data_ptr(),
            .state = state_.data_ptr()};
  }

 private:
  Tensor gates_;
  Tensor state_;
};

}  // namespace

LstmUpdateResult lstm_update_kernel(const Tensor& gates, const Tensor& state) {
  const Tensor h = allocate(state.sizes(), gates.options());
  const Tensor c = allocate(state.sizes(), gates.options());
  update_rows(Operands(gates, state).rows(), {.h = h.data_ptr(), .c = c.data_ptr()});
  return {as_dtype(h, state.dtype()), as_dtype(c, state.dtype())};
}

LstmUpdateBackwardResult lstm_update_backward_kernel(const Tensor& grad_h, const Tensor& grad_c,
                                                     const Tensor& gates, const Tensor& state) {
  const Tensor from_h = grad_h.defined() ? as_contiguous(grad_h, gates.dtype()) : grad_h;
  const Tensor from_c = grad_c.defined() ? as_contiguous(grad_c, gates.dtype()) : grad_c;
  LstmUpdateBackwardResult result = {allocate(gates.sizes(), gates.options()),
                                     allocate(state.sizes(), gates.options())};
  update_rows_backward(Operands(gates, state).rows(),
                       {.h = from_h.defined() ? from_h.data_ptr() : nullptr,
                        .c = from_c.defined() ? from_c.data_ptr() : nullptr,
                        .gates = result.for_gates.data_ptr(),
                        .state = result.for_state.data_ptr()});
  return result;
}

}  // namespace tessera::internal
