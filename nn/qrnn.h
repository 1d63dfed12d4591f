// Layers of a quasi-recurrent network (Bradbury et al., 2016). The gates of all steps come from one
// matrix product, and only a pointwise recurrence is sequential. A layer computes
//
//   z, f, o = chunk(linear(s), 3)     where s[t] is x[t], or with a window of 2 [x[t], x[t - 1]]
//   c = forget_mult(sigmoid(f), tanh(z), c0)
//   h = sigmoid(o) * c
//
//   nn::QRNN encoder(128, 256, {.num_layers = 10, .dropout = 0.4});
//   const auto [output, c_n] = encoder.forward(x);

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tessera/nn/linear.h"
#include "tessera/nn/module.h"
#include "tessera/nn/module_list.h"

namespace tessera::nn {

// How the recurrence runs: as the operator forget_mult, or as one `lerp` per step, which is slower.
enum class QRNNForm : std::uint8_t { kKernel, kLoop };

std::string_view to_string(QRNNForm form);

struct QRNNOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t num_layers = 1;
  // The steps that a gate sees, 1 or 2. In every call, the input before the first step is zero.
  std::int64_t window = 1;
  // Input and output are [batch, steps, features]. The state is not affected.
  bool batch_first = false;
  // Between layers, in training.
  double dropout = 0;
  // In training, the probability that an element of c keeps its value for a step: f is multiplied
  // by a mask of zeros and ones. In evaluation it is multiplied by 1 - zoneout.
  double zoneout = 0;
  QRNNForm form = QRNNForm::kKernel;
};

struct QRNNResult {
  Tensor output;  // the last layer's h at every step
  Tensor c_n;     // each layer's last c
};

class QRNN : public Module {
 public:
  QRNN(std::int64_t input_size, std::int64_t hidden_size, const QRNNOptions& options = {});

  // `input` is [steps, batch, input_size] with at least one step. `c0` is
  // [num_layers, batch, hidden_size], by default zero. Both may lack the batch, and the results
  // then do too.
  QRNNResult forward(const Tensor& input, const Tensor& c0 = {}) const;

  void reset_parameters() const;

  std::string extra_repr() const override;

  // Each has a weight of [3 * hidden_size, window * its input's features].
  ModuleList<Linear>& layers = register_module("layers", ModuleList<Linear>());

 private:
  QRNNResult run_layer(const Linear& layer, const Tensor& input, const Tensor& c0) const;
  Tensor with_zoneout(const Tensor& f) const;

  std::int64_t input_size_;
  std::int64_t hidden_size_;
  QRNNOptions options_;
};

}  // namespace tessera::nn
