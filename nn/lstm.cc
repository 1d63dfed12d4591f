#include "tessera/nn/lstm.h"

#include "tessera/core/internal/check.h"
#include "tessera/nn/internal/fan_in_uniform.h"
#include "tessera/nn/internal/recurrent_arguments.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/select.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::nn {

namespace recurrent = internal::recurrent;

using internal::check;
using internal::keyword;

LSTM::LSTM(std::int64_t input_size, std::int64_t hidden_size, const LSTMOptions& options) try
    : input_size_(input_size), hidden_size_(hidden_size), options_(options) {
  recurrent::check_positive(input_size, "input_size");
  recurrent::check_positive(hidden_size, "hidden_size");
  recurrent::check_positive(options.num_layers, "num_layers");
  recurrent::check_probability(options.dropout, "dropout");
  check(options.proj_size >= 0 && options.proj_size < hidden_size, "proj_size must be in [0, ",
        hidden_size, ") (below hidden_size), got ", options.proj_size);
  if (options.dropout > 0 && options.num_layers == 1) {
    internal::warn("LSTM: dropout goes between layers, so it has no effect with num_layers = 1");
  }
  for (std::int64_t layer = 0; layer < options.num_layers; ++layer) {
    const std::int64_t features = layer == 0 ? input_size : directions() * width();
    const std::string suffix = "_l" + std::to_string(layer);
    add_direction(features, suffix);
    if (options.bidirectional) add_direction(features, suffix + "_reverse");
  }
  reset_parameters();
} catch (const Error& error) {
  internal::rethrow_from("LSTM", error);
}

void LSTM::add_direction(std::int64_t features, const std::string& suffix) {
  const auto add = [&](const char* name, IntList shape) {
    weights_.push_back(&register_parameter(name + suffix, empty(shape)));
  };
  const std::int64_t rows = recurrent::gate_rows(4, hidden_size_);
  add("weight_ih", {rows, features});
  add("weight_hh", {rows, width()});
  if (options_.bias) {
    add("bias_ih", {rows});
    add("bias_hh", {rows});
  }
  if (options_.proj_size > 0) add("weight_hr", {options_.proj_size, hidden_size_});
}

std::vector<Tensor> LSTM::weights() const {
  std::vector<Tensor> all;
  all.reserve(weights_.size());
  for (const Tensor* weight : weights_) all.push_back(*weight);
  return all;
}

LstmResult LSTM::forward(const Tensor& input, TensorList hx) const try {
  recurrent::check_input(input, 3, input_size_, *weights_[0]);
  const std::int64_t count = options_.num_layers * directions();
  const std::int64_t batch_dim = options_.batch_first ? 0 : 1;
  if (input.dim() == 2) {
    const auto [h, c] = recurrent::lstm_state(hx, {count, width()}, {count, hidden_size_}, input);
    const LstmResult one = forward(unsqueeze(input, batch_dim), {unsqueeze(h, 1), unsqueeze(c, 1)});
    return {squeeze(one.output, batch_dim), squeeze(one.h_n, 1), squeeze(one.c_n, 1)};
  }
  const std::int64_t batch = input.size(batch_dim);
  return lstm(
      input,
      recurrent::lstm_state(hx, {count, batch, width()}, {count, batch, hidden_size_}, input),
      weights(), options_.bias, options_.num_layers, options_.dropout, is_training(),
      options_.bidirectional, options_.batch_first);
} catch (const Error& error) {
  internal::rethrow_from("LSTM", error);
}

LstmResult LSTM::forward_packed(const Tensor& data, const Tensor& batch_sizes, TensorList hx) const
    try {
  check(data.dim() == 2 && data.size(1) == input_size_, "data must have shape [rows, ", input_size_,
        "] (input_size), got ", data.sizes());
  check(batch_sizes.dim() == 1 && batch_sizes.numel() > 0,
        "batch_sizes must have shape [steps] with at least one step, got ", batch_sizes.sizes());
  const std::int64_t count = options_.num_layers * directions();
  const auto batch = select(batch_sizes, 0, 0).item<std::int64_t>();
  check(batch > 0 && batch <= data.size(0), "batch_sizes must start in [1, ", data.size(0),
        "] (the rows of data), got ", batch);
  return lstm(
      data, batch_sizes,
      recurrent::lstm_state(hx, {count, batch, width()}, {count, batch, hidden_size_}, data),
      weights(), options_.bias, options_.num_layers, options_.dropout, is_training(),
      options_.bidirectional);
} catch (const Error& error) {
  internal::rethrow_from("LSTM", error);
}

void LSTM::reset_parameters() const { internal::fan_in_uniform_(weights(), hidden_size_); }

std::string LSTM::extra_repr() const {
  const auto changed = [&]<typename T>(const char* name, T LSTMOptions::* option) {
    return options_.*option == LSTMOptions{}.*option ? "" : keyword(name, options_.*option);
  };
  return internal::repr(
      input_size_, hidden_size_, changed("proj_size", &LSTMOptions::proj_size),
      changed("num_layers", &LSTMOptions::num_layers), changed("bias", &LSTMOptions::bias),
      changed("batch_first", &LSTMOptions::batch_first), changed("dropout", &LSTMOptions::dropout),
      changed("bidirectional", &LSTMOptions::bidirectional));
}

}  // namespace tessera::nn
