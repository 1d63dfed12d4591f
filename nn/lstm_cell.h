// One step of a long short-term memory. lstm_cell gives the equations.
//
//   nn::LSTMCell cell(10, 20);
//   LstmCellResult state = cell.forward(first);
//   state = cell.forward(second, {state.h, state.c});

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/module.h"
#include "tessera/ops/lstm_cell.h"

namespace tessera::nn {

struct LSTMCellOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  bool bias = true;
};

class LSTMCell : public Module {
 public:
  LSTMCell(std::int64_t input_size, std::int64_t hidden_size, const LSTMCellOptions& options = {});

  // `input` is [batch, input_size], and `hx` is {h, c}, each [batch, hidden_size] and by default
  // zero. All three may lack the batch, and the results then do too.
  LstmCellResult forward(const Tensor& input, TensorList hx = {}) const;

  // Draws every parameter uniformly from ±1 / sqrt(hidden_size).
  void reset_parameters() const;

  std::string extra_repr() const override;

  Tensor& weight_ih;  // [4 * hidden_size, input_size], for the gates i, f, g and o
  Tensor& weight_hh;  // [4 * hidden_size, hidden_size]
  Tensor& bias_ih;    // [4 * hidden_size], or undefined
  Tensor& bias_hh;    // likewise
};

}  // namespace tessera::nn
