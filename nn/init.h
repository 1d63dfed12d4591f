// torch.nn.init: ways to fill a parameter. Each records no graph, and returns its argument.
//
//   nn::init::kaiming_normal_(conv.weight, {.nonlinearity = nn::init::Nonlinearity::kRelu});
//   nn::init::zeros_(conv.bias);

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/generator.h"
#include "tessera/core/tensor.h"

namespace tessera::nn::init {

// PyTorch's "conv1d" and the like are kLinear.
enum class Nonlinearity : std::uint8_t { kLinear, kSigmoid, kTanh, kRelu, kLeakyRelu, kSelu };

// Whether the variance is kept on the way forward or on the way back.
enum class FanMode : std::uint8_t { kFanIn, kFanOut };

// The factor that makes up for what a nonlinearity takes. `param` is the slope of kLeakyRelu.
double calculate_gain(Nonlinearity nonlinearity, double param = 0.01);

Tensor constant_(const Tensor& tensor, Scalar val);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);

// A matrix with ones on its diagonal.
Tensor eye_(const Tensor& tensor);

struct UniformOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double a = 0;
  double b = 1;
  std::optional<Generator> generator = std::nullopt;
};

Tensor uniform_(const Tensor& tensor, const UniformOptions& options = {});

struct NormalOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double mean = 0;
  double std = 1;
  std::optional<Generator> generator = std::nullopt;
};

Tensor normal_(const Tensor& tensor, const NormalOptions& options = {});

struct GainOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double gain = 1;
  std::optional<Generator> generator = std::nullopt;
};

// The rest take a weight of shape [out, in, ...kernel]. Its fan-in is in times the kernel's size.

// Standard deviation gain * sqrt(2 / (fan_in + fan_out)).
Tensor xavier_uniform_(const Tensor& tensor, const GainOptions& options = {});
Tensor xavier_normal_(const Tensor& tensor, const GainOptions& options = {});

struct KaimingOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double a = 0;  // the slope of kLeakyRelu
  FanMode mode = FanMode::kFanIn;
  Nonlinearity nonlinearity = Nonlinearity::kLeakyRelu;
  std::optional<Generator> generator = std::nullopt;
};

// Standard deviation gain / sqrt(fan).
Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options = {});
Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options = {});

// Orthonormal rows, or columns if those are fewer, drawn uniformly and scaled by the gain.
Tensor orthogonal_(const Tensor& tensor, const GainOptions& options = {});

}  // namespace tessera::nn::init
