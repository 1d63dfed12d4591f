#include "tessera/ops/recurrent/recurrence.h"

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/add.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm/reused_matrix.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/recurrent/lstm_rows.h"
#include "tessera/ops/recurrent/recurrence_gpu.h"

namespace tessera::internal {
namespace {

// A 2-D tensor from this row on.
StridedMatrix rows_of(const Tensor& tensor, std::int64_t first = 0) {
  const StridedMatrix matrix = {tensor.data_ptr(), tensor.dtype(), tensor.stride(0),
                                tensor.stride(1)};
  return matrix.from(first, 0);
}

ReusedMatrix::Uses uses_in(const StepOrder& order) {
  const std::int64_t steps = order.rows / std::max<std::int64_t>(order.batch, 1);
  return {.products = steps, .rows = order.batch};
}

}  // namespace

Tensor run_steps(const StepOrder& order, const Tensor& input_gates, const RecurrentWeights& weights,
                 const Tensor& h, const Tensor& c, const StepHistory& history) {
  if (c.is_cuda()) return cuda::queue_steps(order, input_gates, weights, h, c, history);
  const DType dtype = input_gates.dtype();
  const std::int64_t width = h.size(1);
  const std::int64_t hidden = c.size(1);
  const bool keeps = history.gates.defined();
  const bool projects = weights.w_hr.defined();
  const Tensor w_hh = as_dtype(weights.w_hh, dtype);
  const Tensor w_hr = projects ? as_dtype(weights.w_hr, dtype) : Tensor();
  const Tensor all_gates = keeps ? history.gates : allocate({order.batch, 4 * hidden}, c.options());
  const Tensor unprojected = projects ? allocate(c.sizes(), c.options()) : h;
  Tensor output = allocate({order.rows, width}, c.options());
  const ReusedMatrix recurrent(rows_of(w_hh).transposed(), width, 4 * hidden, uses_in(order));

  order.for_each([&](std::int64_t first, std::int64_t count) {
    if (keeps) {
      copy_matrix(rows_of(history.h, first), rows_of(h), count, width);
      copy_matrix(rows_of(history.c, first), rows_of(c), count, hidden);
    }
    const StridedMatrix gates = rows_of(all_gates, keeps ? first : 0);
    recurrent.multiply(count, rows_of(h), gates, rows_of(input_gates, first));
    update_rows({dtype, count, hidden, gates.data, c.data_ptr()},
                {.h = unprojected.data_ptr(), .c = c.data_ptr()});
    if (projects) {
      gemm({count, width, hidden, rows_of(unprojected), rows_of(w_hr).transposed(), rows_of(h)});
    }
    copy_matrix(rows_of(output, first), rows_of(h), count, width);
  });
  return output;
}

StepGradients run_steps_backward(const StepOrder& order, const Tensor& grad_output,
                                 const RecurrentWeights& weights, const Tensor& grad_h,
                                 const Tensor& grad_c, const StepHistory& history) {
  if (grad_c.is_cuda()) {
    return cuda::queue_steps_backward(order, grad_output, weights, grad_h, grad_c, history);
  }
  const DType dtype = history.gates.dtype();
  const std::int64_t width = grad_h.size(1);
  const std::int64_t hidden = grad_c.size(1);
  const bool projects = weights.w_hr.defined();
  const Tensor w_hh = as_dtype(weights.w_hh, dtype);
  const Tensor w_hr = projects ? as_dtype(weights.w_hr, dtype) : Tensor();
  const Tensor unprojected = projects ? allocate(grad_c.sizes(), grad_c.options()) : grad_h;
  StepGradients result = {allocate(history.gates.sizes(), grad_c.options()),
                          projects ? allocate(history.h.sizes(), grad_c.options()) : Tensor()};
  const ReusedMatrix recurrent(rows_of(w_hh), 4 * hidden, width, uses_in(order));

  order.reversed().for_each([&](std::int64_t first, std::int64_t count) {
    if (grad_output.defined()) {
      add_(narrow(grad_h, 0, 0, count), narrow(grad_output, 0, first, count));
    }
    if (projects) {
      copy_matrix(rows_of(result.projected, first), rows_of(grad_h), count, width);
      gemm({count, hidden, width, rows_of(grad_h), rows_of(w_hr), rows_of(unprojected)});
    }
    const StridedMatrix gates = rows_of(result.gates, first);
    update_rows_backward(
        {dtype, count, hidden, rows_of(history.gates, first).data, rows_of(history.c, first).data},
        {.h = unprojected.data_ptr(),
         .c = grad_c.data_ptr(),
         .gates = gates.data,
         .state = grad_c.data_ptr()});
    recurrent.multiply(count, gates, rows_of(grad_h));
  });
  return result;
}

}  // namespace tessera::internal
