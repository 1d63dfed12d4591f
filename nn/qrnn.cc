#include "tessera/nn/qrnn.h"

#include <utility>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/nn/internal/recurrent_arguments.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/bernoulli_.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/forget_mult.h"
#include "tessera/ops/lerp.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/zeros.h"

namespace tessera::nn {

namespace recurrent = internal::recurrent;

namespace {

using internal::check;
using internal::keyword;

// Each step's features, and then those of the step before.
Tensor with_previous_step(const Tensor& x) {
  const Tensor before_first = zeros(narrow(x, 0, 0, 1).sizes(), x.options());
  return cat({x, cat({before_first, narrow(x, 0, 0, x.size(0) - 1)})}, -1);
}

Tensor forget_mult_by_steps(const Tensor& f, const Tensor& z, const Tensor& c0) {
  Tensor c = c0.defined() ? c0 : zeros(f.sizes().drop_first(1), f.options());
  std::vector<Tensor> all;
  all.reserve(f.size(0));
  for (std::int64_t t = 0; t < f.size(0); ++t) {
    c = lerp(c, select(z, 0, t), select(f, 0, t));
    all.push_back(c);
  }
  return stack(all);
}

}  // namespace

std::string_view to_string(QRNNForm form) { return form == QRNNForm::kLoop ? "loop" : "kernel"; }

QRNN::QRNN(std::int64_t input_size, std::int64_t hidden_size, const QRNNOptions& options) try
    : input_size_(input_size), hidden_size_(hidden_size), options_(options) {
  recurrent::check_positive(input_size, "input_size");
  recurrent::check_positive(options.num_layers, "num_layers");
  check(options.window == 1 || options.window == 2, "window must be 1 or 2, got ", options.window);
  recurrent::check_probability(options.dropout, "dropout");
  recurrent::check_probability(options.zoneout, "zoneout");
  const std::int64_t rows = recurrent::gate_rows(3, hidden_size);
  for (std::int64_t i = 0; i < options.num_layers; ++i) {
    layers.append(
        Linear(internal::checked_numel({options.window, i == 0 ? input_size : hidden_size}), rows));
  }
} catch (const Error& error) {
  internal::rethrow_from("QRNN", error);
}

QRNNResult QRNN::forward(const Tensor& input, const Tensor& c0) const try {
  recurrent::check_input(input, 3, input_size_, layers[0].weight);
  const bool transposes = options_.batch_first && input.dim() == 3;
  Tensor x = transposes ? transpose(input, 0, 1) : input;
  check(x.size(0) > 0, "input must have at least one step, got shape ", input.sizes());
  if (c0.defined()) {
    std::vector<std::int64_t> shape = x.sizes().to_vector();
    shape.front() = layers.size();
    shape.back() = hidden_size_;
    recurrent::check_state(c0, "c0", shape, input);
  }

  std::vector<Tensor> c_n;
  for (std::int64_t i = 0; i < layers.size(); ++i) {
    if (i > 0) x = dropout(x, options_.dropout, is_training());
    auto [h, c] = run_layer(layers[i], x, c0.defined() ? select(c0, 0, i) : c0);
    x = std::move(h);
    c_n.push_back(std::move(c));
  }
  return {transposes ? transpose(x, 0, 1) : x, stack(c_n)};
} catch (const Error& error) {
  internal::rethrow_from("QRNN", error);
}

QRNNResult QRNN::run_layer(const Linear& layer, const Tensor& input, const Tensor& c0) const {
  const std::vector<Tensor> gates =
      chunk(layer.forward(options_.window == 2 ? with_previous_step(input) : input), 3, -1);
  const Tensor z = tanh(gates[0]);
  const Tensor f = with_zoneout(sigmoid(gates[1]));
  const Tensor c =
      options_.form == QRNNForm::kLoop ? forget_mult_by_steps(f, z, c0) : forget_mult(f, z, c0);
  return {sigmoid(gates[2]) * c, select(c, 0, -1)};
}

Tensor QRNN::with_zoneout(const Tensor& f) const {
  if (options_.zoneout == 0) return f;
  const double kept = 1 - options_.zoneout;
  return is_training() ? f * bernoulli_(empty(f.sizes(), f.options()), {.p = kept}) : f * kept;
}

void QRNN::reset_parameters() const {
  for (const Linear& layer : layers) layer.reset_parameters();
}

std::string QRNN::extra_repr() const {
  return internal::repr(input_size_, hidden_size_, keyword("window", options_.window),
                        keyword("batch_first", options_.batch_first),
                        keyword("dropout", options_.dropout), keyword("zoneout", options_.zoneout),
                        keyword("form", to_string(options_.form)));
}

}  // namespace tessera::nn
