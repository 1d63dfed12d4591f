// The layers and directions of lstm. Each is one product for the input of all steps, and then
// lstm_steps. A padded batch is a packed one in which every step has all the rows.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/internal/lstm_gates.h"
#include "tessera/ops/internal/lstm_steps.h"
#include "tessera/ops/recurrent/lstm.gen.h"
#include "tessera/ops/recurrent/lstm_arguments.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/select.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/view.h"

namespace tessera::internal {
namespace {

struct Settings {
  std::int64_t directions() const { return bidirectional ? 2 : 1; }

  bool has_biases;
  std::int64_t num_layers;
  double dropout;
  bool train;
  bool bidirectional;
};

// Checks the arguments, and returns the weights of each layer and direction.
std::vector<LstmWeights> checked_weights(const Tensor& input, std::int64_t batch, TensorList hx,
                                         TensorList params, const Settings& settings) {
  check(settings.dropout >= 0 && settings.dropout <= 1, "dropout must be in [0, 1], got ",
        settings.dropout);
  check(settings.num_layers > 0, "num_layers must be positive, got ", settings.num_layers);
  check(settings.num_layers <= std::ssize(params), "params must hold the weights of ",
        settings.num_layers, " layers, got ", params.size(), " tensors");
  const std::int64_t directions = settings.directions();
  const std::int64_t count = settings.num_layers * directions;
  check_lstm_state(hx, input.dtype(), {count, batch}, "layers times directions, and the batch");

  LstmSizes sizes = {.features = input.size(-1), .hidden = hx[1].size(2), .width = hx[0].size(2)};
  const bool projects = sizes.width != sizes.hidden;
  const std::int64_t each = (settings.has_biases ? 4 : 2) + (projects ? 1 : 0);
  check(std::ssize(params) == count * each, "params must hold ", count * each,
        " tensors (w_ih, w_hh", settings.has_biases ? ", b_ih, b_hh" : "", projects ? ", w_hr" : "",
        " for each layer and direction), got ", params.size());

  std::vector<LstmWeights> all;
  for (std::int64_t i = 0; i < count; ++i) {
    const TensorList own = params.drop_first(i * each).first(each);
    all.push_back({.w_ih = own[0],
                   .w_hh = own[1],
                   .b_ih = settings.has_biases ? own[2] : Tensor(),
                   .b_hh = settings.has_biases ? own[3] : Tensor(),
                   .w_hr = projects ? own.back() : Tensor()});
    if (i == directions) sizes.features = checked_numel({directions, sizes.width});
    check_lstm_weights(all.back(), input.dtype(), sizes,
                       concat(i % directions == 0 ? " of layer " : " of reverse layer ",
                              i / directions, " in params"));
  }
  return all;
}

std::vector<std::int64_t> checked_batch_sizes(const Tensor& batch_sizes, std::int64_t rows) {
  check(batch_sizes.dim() == 1 && batch_sizes.numel() > 0 && batch_sizes.numel() <= rows,
        "batch_sizes must have shape [steps] with 1 to ", rows,
        " steps (the rows of data), got shape ", batch_sizes.sizes());
  std::vector<std::int64_t> counts = batch_sizes.to_vector<std::int64_t>();
  std::int64_t left = rows;
  for (std::size_t t = 0; t < counts.size(); ++t) {
    check(counts[t] > 0 && (t == 0 || counts[t] <= counts[t - 1]),
          "batch_sizes must be positive and never rise, got ", counts[t], " at step ", t);
    left -= counts[t];
    check(left >= 0, "batch_sizes must add up to ", rows, " (the rows of data), got more by step ",
          t);
  }
  check(left == 0, "batch_sizes must add up to ", rows, " (the rows of data), got ", rows - left);
  return counts;
}

bool is_recorded(TensorList arguments) {
  bool any = false;
  for (const Tensor& argument : arguments) any |= argument.defined() && argument.requires_grad();
  return any && is_grad_enabled();
}

LstmResult run_layers(Tensor rows, IntList batch_sizes, TensorList hx,
                      const std::vector<LstmWeights>& all, const Settings& settings) {
  const DType dtype = rows.dtype();
  std::vector<Tensor> h_n;
  std::vector<Tensor> c_n;
  for (std::int64_t layer = 0; layer < settings.num_layers; ++layer) {
    if (layer > 0 && settings.train && settings.dropout > 0) {
      rows = dropout(rows, {.p = settings.dropout});
    }
    std::vector<Tensor> outputs;
    for (std::int64_t direction = 0; direction < settings.directions(); ++direction) {
      const std::int64_t i = layer * settings.directions() + direction;
      const LstmWeights& weights = all[i];
      const Tensor gates = lstm_gates(rows, weights.w_ih, weights.bias(), {}, {});
      const Tensor h = select(hx[0], 0, i);
      const Tensor c = select(hx[1], 0, i);
      const LstmStepsResult steps =
          lstm_steps(gates, h, c, weights.w_hh, weights.w_hr, batch_sizes, direction == 1,
                     is_recorded({gates, h, c, weights.w_hh, weights.w_hr}));
      outputs.push_back(steps.output);
      h_n.push_back(steps.h_n);
      c_n.push_back(steps.c_n);
    }
    rows = settings.bidirectional ? cat(outputs, 1) : outputs[0];
  }
  return {to(rows, dtype), to(stack(h_n), dtype), to(stack(c_n), dtype)};
}

}  // namespace

LstmResult lstm_composite(const Tensor& input, TensorList hx, TensorList params, bool has_biases,
                          std::int64_t num_layers, double dropout, bool train, bool bidirectional,
                          bool batch_first) {
  check_lstm_input(input, "input", 3);
  const Tensor by_step = batch_first ? transpose(input, 0, 1) : input;
  const std::int64_t steps = by_step.size(0);
  const std::int64_t batch = by_step.size(1);
  const Settings settings = {has_biases, num_layers, dropout, train, bidirectional};
  const std::vector<LstmWeights> weights = checked_weights(input, batch, hx, params, settings);

  LstmResult result = run_layers(reshape(by_step, {checked_numel({steps, batch}), input.size(2)}),
                                 {}, hx, weights, settings);
  result.output = view(result.output, {steps, batch, result.output.size(1)});
  if (batch_first) result.output = transpose(result.output, 0, 1);
  return result;
}

LstmResult lstm_composite(const Tensor& data, const Tensor& batch_sizes, TensorList hx,
                          TensorList params, bool has_biases, std::int64_t num_layers,
                          double dropout, bool train, bool bidirectional) {
  check_lstm_input(data, "data", 2);
  const std::vector<std::int64_t> counts = checked_batch_sizes(batch_sizes, data.size(0));
  const Settings settings = {has_biases, num_layers, dropout, train, bidirectional};
  return run_layers(data, counts, hx, checked_weights(data, counts[0], hx, params, settings),
                    settings);
}

}  // namespace tessera::internal
