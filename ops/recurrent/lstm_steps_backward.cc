// The gradients of one layer: a loop back through the steps, and then one product per weight for
// all steps at once.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/add.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/internal/linear_weight_backward.h"
#include "tessera/ops/internal/lstm_update.h"
#include "tessera/ops/internal/lstm_update_backward.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/recurrent/lstm_steps_backward.gen.h"
#include "tessera/ops/recurrent/recurrence.h"
#include "tessera/ops/to.h"

namespace tessera::internal {
namespace {

// run_steps_backward in operators, for a pass that is recorded, or that differentiates a recorded
// one and so brings gradients of the history.
StepGradients run_steps_unfused(const StepOrder& order, const Tensor& grad_output,
                                const RecurrentWeights& weights, Tensor& grad_h, Tensor& grad_c,
                                const StepHistory& history, const StepHistory& grad_history) {
  const DType dtype = history.gates.dtype();
  const Tensor w_hh = to(weights.w_hh, dtype);
  const Tensor w_hr = weights.w_hr.defined() ? to(weights.w_hr, dtype) : Tensor();
  std::vector<Tensor> gates;
  std::vector<Tensor> projected;
  order.reversed().for_each([&](std::int64_t first, std::int64_t count) {
    const auto of_step = [&](const Tensor& packed) { return narrow(packed, 0, first, count); };
    const auto plus = [&](const Tensor& x, const Tensor& packed) {
      return packed.defined() ? x + of_step(packed) : x;
    };
    const auto with_idle_rows = [&](const Tensor& active, const Tensor& state) {
      const std::int64_t idle = order.batch - count;
      return idle == 0 ? active : cat({active, narrow(state, 0, count, idle)});
    };
    const Tensor total = plus(narrow(grad_h, 0, 0, count), grad_output);
    const auto [for_gates, for_state] =
        lstm_update_backward(w_hr.defined() ? mm(total, w_hr) : total, narrow(grad_c, 0, 0, count),
                             of_step(history.gates), of_step(history.c));
    projected.push_back(total);
    gates.push_back(plus(for_gates, grad_history.gates));
    grad_h = with_idle_rows(plus(mm(gates.back(), w_hh), grad_history.h), grad_h);
    grad_c = with_idle_rows(plus(for_state, grad_history.c), grad_c);
  });
  if (!order.reverse) {
    std::ranges::reverse(gates);
    std::ranges::reverse(projected);
  }
  return {.gates = cat(gates), .projected = w_hr.defined() ? cat(projected) : Tensor()};
}

}  // namespace

LstmStepsBackwardResult lstm_steps_backward_composite(
    const Tensor& grad_output, const Tensor& grad_h_n, const Tensor& grad_c_n,
    const Tensor& grad_gates, const Tensor& grad_h_before, const Tensor& grad_c_before,
    const Tensor& gates, const Tensor& h_before, const Tensor& c_before, const Tensor& w_hh,
    const Tensor& w_hr, IntList batch_sizes, bool reverse, IntList state_size, bool wants_w_hh,
    bool wants_w_hr) {
  const StepOrder order = {gates.size(0), state_size[0], batch_sizes, reverse};
  const StepHistory history = {gates, h_before, c_before};
  const bool fused = !is_grad_enabled() && !grad_gates.defined() && !grad_h_before.defined() &&
                     !grad_c_before.defined();
  const auto start_from = [&](const Tensor& grad, std::int64_t cols) {
    if (!grad.defined()) return allocate_zeros({order.batch, cols}, gates.options());
    if (!fused) return grad;
    Tensor copy = allocate(grad.sizes(), gates.options());
    copy_elements(copy, grad);
    return copy;
  };
  Tensor grad_h = start_from(grad_h_n, h_before.size(1));
  Tensor grad_c = start_from(grad_c_n, c_before.size(1));
  StepGradients steps =
      fused || order.rows == 0
          ? run_steps_backward(order, grad_output, {w_hh, w_hr}, grad_h, grad_c, history)
          : run_steps_unfused(order, grad_output, {w_hh, w_hr}, grad_h, grad_c, history,
                              {grad_gates, grad_h_before, grad_c_before});

  Tensor for_w_hh;
  Tensor for_w_hr;
  if (wants_w_hh) {
    for_w_hh = linear_weight_backward(steps.gates, h_before, w_hh.sizes(), w_hh.strides());
  }
  if (wants_w_hr) {
    for_w_hr = linear_weight_backward(steps.projected, lstm_update(gates, c_before).h, w_hr.sizes(),
                                      w_hr.strides());
  }
  return {std::move(steps.gates), std::move(grad_h), std::move(grad_c), std::move(for_w_hh),
          std::move(for_w_hr)};
}

}  // namespace tessera::internal
