// Layers of long short-term memory over a sequence. The operator lstm gives the details.
//
//   nn::LSTM encoder(10, 20, {.num_layers = 2, .bidirectional = true});
//   const auto [output, h_n, c_n] = encoder.forward(x);

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tessera/nn/module.h"
#include "tessera/ops/lstm.h"

namespace tessera::nn {

struct LSTMOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t num_layers = 1;
  bool bias = true;
  // Input and output are [batch, steps, features]. The state is not affected.
  bool batch_first = false;
  // Between layers, in training.
  double dropout = 0;
  bool bidirectional = false;
  // If not 0, each h is projected to this width, which is less than hidden_size.
  std::int64_t proj_size = 0;
};

class LSTM : public Module {
 public:
  LSTM(std::int64_t input_size, std::int64_t hidden_size, const LSTMOptions& options = {});

  // `input` is [steps, batch, input_size]. `hx` is {h, c}, by default zero, of shapes
  // [num_layers * directions, batch, proj_size or hidden_size] and [the same, batch, hidden_size].
  // All three may lack the batch, and the results then do too.
  LstmResult forward(const Tensor& input, TensorList hx = {}) const;

  // The same for sequences of different lengths, longest first. `data` is [rows, input_size], and
  // holds step t of the first `batch_sizes[t]` sequences, one step after another.
  LstmResult forward_packed(const Tensor& data, const Tensor& batch_sizes,
                            TensorList hx = {}) const;

  // Draws every parameter uniformly from ±1 / sqrt(hidden_size).
  void reset_parameters() const;

  std::string extra_repr() const override;

 private:
  void add_direction(std::int64_t features, const std::string& suffix);
  std::vector<Tensor> weights() const;
  std::int64_t directions() const { return options_.bidirectional ? 2 : 1; }
  std::int64_t width() const { return options_.proj_size > 0 ? options_.proj_size : hidden_size_; }

  std::int64_t input_size_;
  std::int64_t hidden_size_;
  LSTMOptions options_;
  // weight_ih_l0, weight_hh_l0, bias_ih_l0, ..., in the order that lstm takes them.
  std::vector<const Tensor*> weights_;
};

}  // namespace tessera::nn
