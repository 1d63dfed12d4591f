#include "tessera/benchmarks/models/lstm_variants.h"

#include <cmath>
#include <string>

#include "tessera/core/error.h"
#include "tessera/nn/init.h"
#include "tessera/ops/add.h"
#include "tessera/ops/bernoulli_.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/zeros.h"

namespace tessera::models {
namespace {

constexpr double kNormEpsilon = 1e-6;

bool has_mask(Variant variant) { return variant == Variant::kGal || variant == Variant::kMoon; }

double checked_dropout(double p) {
  if (!(p >= 0 && p < 1)) throw Error("dropout must be in [0, 1), got " + std::to_string(p));
  return p;
}

void initialise(const nn::Module& module, std::int64_t hidden_size) {
  const double bound = 1 / std::sqrt(static_cast<double>(hidden_size));
  for (const Tensor& parameter : module.parameters())
    nn::init::uniform_(parameter, {.a = -bound, .b = bound});
}

nn::ModuleList<nn::Linear> one_per_gate(std::int64_t features, std::int64_t hidden_size,
                                        bool bias) {
  return {4, [&](std::int64_t) { return nn::Linear(features, hidden_size, {.bias = bias}); }};
}

}  // namespace

std::string_view to_string(Variant variant) {
  switch (variant) {
    case Variant::kOutput:
      return "output";
    case Variant::kGal:
      return "gal";
    case Variant::kMoon:
      return "moon";
    case Variant::kSemeniuta:
      return "semeniuta";
  }
  return "";
}

// The biased variance is `ratio` times the unbiased one, so the gain and epsilon can make up for
// it.
Tensor unbiased_layer_norm(const Tensor& x, const Affine& affine) {
  const std::int64_t size = x.size(-1);
  const double ratio = static_cast<double>(size - 1) / static_cast<double>(size);
  return layer_norm(x, {size},
                    {.weight = affine.weight * std::sqrt(ratio),
                     .bias = affine.bias,
                     .eps = kNormEpsilon * ratio});
}

State variant_step(const Tensor& x, const State& state, const VariantTensors& tensors,
                   const VariantOptions& options) {
  const auto normed = [&](const Tensor& value, int i) {
    return options.layer_norm ? unbiased_layer_norm(value, tensors.norms[i]) : value;
  };
  const auto dropped = [&](const Tensor& value, Variant place) {
    if (options.variant != place || options.dropout == 0) return value;
    return has_mask(place) ? value * (tensors.mask / (1 - options.dropout))
                           : dropout(value, options.dropout);
  };
  const std::int64_t size = state.c.size(1);
  const Tensor sum = normed(linear(x, tensors.input.weight, tensors.input.bias), 0) +
                     normed(linear(state.h, tensors.hidden.weight, tensors.hidden.bias), 1);
  const Tensor gates = sigmoid(narrow(sum, 1, 0, 3 * size));
  const Tensor i = narrow(gates, 1, 0, size);
  const Tensor f = narrow(gates, 1, size, size);
  const Tensor o = narrow(gates, 1, 2 * size, size);
  const Tensor g = dropped(tanh(narrow(sum, 1, 3 * size, size)), Variant::kSemeniuta);
  const Tensor c = normed(dropped(f * state.c + i * g, Variant::kMoon), 2);
  return {dropped(dropped(o * tanh(c), Variant::kOutput), Variant::kGal), c};
}

State slow_step(const Tensor& x, const State& state, const SlowTensors& tensors, double p) {
  const auto gate = [&](int i) {
    return linear(x, tensors.input[i].weight, tensors.input[i].bias) +
           linear(state.h, tensors.hidden[i]);
  };
  const Tensor c = sigmoid(gate(1)) * state.c + sigmoid(gate(0)) * tanh(gate(3));
  return {dropout(sigmoid(gate(2)) * tanh(c), p), c};
}

NormParameters::NormParameters(std::int64_t size)
    : weight(register_parameter("weight", ones({size}))),
      bias(register_parameter("bias", zeros({size}))) {}

VariantLSTM::VariantLSTM(std::int64_t input_size, std::int64_t hidden_size,
                         const VariantOptions& options)
    : input(register_module("input", nn::Linear(input_size, 4 * hidden_size))),
      hidden(register_module("hidden", nn::Linear(hidden_size, 4 * hidden_size))),
      norms(register_module("norms", nn::ModuleList<NormParameters>())),
      mask(register_buffer("mask", has_mask(options.variant) ? empty({1, hidden_size}) : Tensor())),
      options_(options) {
  checked_dropout(options.dropout);
  initialise(*this, hidden_size);
  if (options.layer_norm) {
    for (const std::int64_t blocks : {4, 4, 1}) norms.append(NormParameters(blocks * hidden_size));
  }
  sample_mask();
}

State VariantLSTM::step(const Tensor& x, const State& state) const {
  VariantTensors tensors = {
      .input = {input.weight, input.bias}, .hidden = {hidden.weight, hidden.bias}, .mask = mask};
  for (std::int64_t i = 0; i < norms.size(); ++i)
    tensors.norms[i] = {norms[i].weight, norms[i].bias};
  return variant_step(
      x, state, tensors,
      {options_.variant, options_.layer_norm, is_training() ? options_.dropout : 0});
}

void VariantLSTM::sample_mask() {
  if (mask.defined())
    mask = bernoulli_(empty(mask.sizes(), mask.options()), {.p = 1 - options_.dropout});
}

SlowLSTM::SlowLSTM(std::int64_t input_size, std::int64_t hidden_size, double p)
    : input(register_module("input", one_per_gate(input_size, hidden_size, /*bias=*/true))),
      hidden(register_module("hidden", one_per_gate(hidden_size, hidden_size, /*bias=*/false))),
      dropout_(checked_dropout(p)) {
  initialise(*this, hidden_size);
}

State SlowLSTM::step(const Tensor& x, const State& state) const {
  SlowTensors tensors;
  for (int i = 0; i < 4; ++i) {
    tensors.input[i] = {input[i].weight, input[i].bias};
    tensors.hidden[i] = hidden[i].weight;
  }
  return slow_step(x, state, tensors, is_training() ? dropout_ : 0);
}

}  // namespace tessera::models
