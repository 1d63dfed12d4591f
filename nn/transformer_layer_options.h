// The options of TransformerEncoderLayer and TransformerDecoderLayer.

#pragma once

#include <cstdint>
#include <functional>
#include <variant>

#include "tessera/core/tensor.h"

namespace tessera::nn {

enum class Activation : std::uint8_t { kRelu, kGelu };

struct TransformerLayerOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  std::variant<Activation, std::function<Tensor(const Tensor&)>> activation = Activation::kRelu;
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  // Normalise what goes into each block, rather than the sum that comes out.
  bool norm_first = false;
  bool bias = true;
};

}  // namespace tessera::nn
