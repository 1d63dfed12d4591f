// Nine LSTM cells, with their gates in the order i, f, o, g. lstm_variants.py has their twins.
//
// VariantLSTM is eight of them: four places for dropout, each with and without layer normalisation.
// SlowLSTM is the first of those, with a matrix for each gate.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tessera/benchmarks/models/state.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/module.h"
#include "tessera/nn/module_list.h"

namespace tessera::models {

// Where dropout acts, in training.
enum class Variant : std::uint8_t {
  kOutput,     // on h, with a fresh mask at each step
  kGal,        // on h, with the module's mask
  kMoon,       // on c, with the module's mask
  kSemeniuta,  // on the candidate g, with a fresh mask at each step
};

std::string_view to_string(Variant variant);

struct VariantOptions {
  Variant variant = Variant::kOutput;
  bool layer_norm = false;
  double dropout = 0;
};

struct Affine {
  Tensor weight;
  Tensor bias;
};

struct VariantTensors {
  Affine input;
  Affine hidden;
  // With layer_norm: for the input's share of the gates, for that of h, and for c.
  std::array<Affine, 3> norms = {};
  // For kGal and kMoon: zeros and ones, of shape [1, hidden].
  Tensor mask = {};
};

// Layer normalisation over the last dimension, with the unbiased variance and an epsilon of 1e-6.
Tensor unbiased_layer_norm(const Tensor& x, const Affine& affine);

// In evaluation, `options.dropout` is 0.
State variant_step(const Tensor& x, const State& state, const VariantTensors& tensors,
                   const VariantOptions& options);

// One for each gate. Only those of the input have a bias.
struct SlowTensors {
  std::array<Affine, 4> input;
  std::array<Tensor, 4> hidden;
};

State slow_step(const Tensor& x, const State& state, const SlowTensors& tensors, double p);

// The gain and shift of a normalisation.
class NormParameters : public nn::Module {
 public:
  explicit NormParameters(std::int64_t size);

  Tensor& weight;
  Tensor& bias;
};

class VariantLSTM : public nn::Module {
 public:
  VariantLSTM(std::int64_t input_size, std::int64_t hidden_size,
              const VariantOptions& options = {});

  State step(const Tensor& x, const State& state) const;

  // Replaces the mask, if the variant has one. Graphs that used the old one keep it.
  void sample_mask();

  nn::Linear& input;
  nn::Linear& hidden;
  nn::ModuleList<NormParameters>& norms;
  Tensor& mask;

 private:
  VariantOptions options_;
};

class SlowLSTM : public nn::Module {
 public:
  SlowLSTM(std::int64_t input_size, std::int64_t hidden_size, double p = 0);

  State step(const Tensor& x, const State& state) const;

  nn::ModuleList<nn::Linear>& input;
  nn::ModuleList<nn::Linear>& hidden;

 private:
  double dropout_;
};

// So many steps of a cell, each with the output of the one before as its input.
template <typename Cell>
State feed_back(const Cell& cell, const Tensor& x, State state, std::int64_t steps) {
  for (std::int64_t t = 0; t < steps; ++t) state = cell.step(t == 0 ? x : state.h, state);
  return state;
}

}  // namespace tessera::models
