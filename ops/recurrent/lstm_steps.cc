#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/recurrent/lstm_steps.gen.h"
#include "tessera/ops/recurrent/recurrence.h"

namespace tessera::internal {

LstmStepsResult lstm_steps_kernel(const Tensor& input_gates, const Tensor& h, const Tensor& c,
                                  const Tensor& w_hh, const Tensor& w_hr, IntList batch_sizes,
                                  bool reverse, bool keep) {
  const std::int64_t rows = input_gates.size(0);
  const auto copy_of = [&](const Tensor& state) {
    Tensor copy = allocate(state.sizes(), input_gates.options());
    copy_elements(copy, state);
    return copy;
  };
  const auto history_of = [&](const Tensor& like) {
    return keep ? allocate({rows, like.size(1)}, input_gates.options()) : Tensor();
  };
  Tensor h_n = copy_of(h);
  Tensor c_n = copy_of(c);
  StepHistory history = {.gates = history_of(input_gates), .h = history_of(h), .c = history_of(c)};
  Tensor output = run_steps({rows, h.size(0), batch_sizes, reverse}, input_gates, {w_hh, w_hr}, h_n,
                            c_n, history);
  return {std::move(output),        std::move(h_n),       std::move(c_n),
          std::move(history.gates), std::move(history.h), std::move(history.c)};
}

}  // namespace tessera::internal
