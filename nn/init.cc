#include "tessera/nn/init.h"

#include <cmath>
#include <numbers>

#include "tessera/nn/internal/initialise.h"
#include "tessera/ops/diagonal.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/normal_.h"
#include "tessera/ops/uniform_.h"

namespace tessera::nn::init {
namespace {

using internal::initialise;

enum class Distribution : std::uint8_t { kUniform, kNormal };

// Draws a weight with mean zero and the standard deviation `deviation(fan_in, fan_out)`.
template <typename Deviation>
Tensor draw_weight(const char* name, const Tensor& tensor, Distribution distribution,
                   const std::optional<Generator>& generator, const Deviation& deviation) {
  return initialise(name, tensor, [&] {
    internal::check_is_weight(tensor);
    if (tensor.numel() == 0) return;
    const auto count = static_cast<double>(tensor.numel());
    const double spread = deviation(count / tensor.size(0), count / tensor.size(1));
    if (distribution == Distribution::kNormal) {
      normal_(tensor, NormalOptions{.std = spread, .generator = generator});
    } else {
      const double bound = std::numbers::sqrt3 * spread;
      uniform_(tensor, UniformOptions{.a = -bound, .b = bound, .generator = generator});
    }
  });
}

Tensor xavier(const char* name, const Tensor& tensor, Distribution distribution,
              const GainOptions& options) {
  return draw_weight(name, tensor, distribution, options.generator, [&](double in, double out) {
    return options.gain * std::sqrt(2 / (in + out));
  });
}

Tensor kaiming(const char* name, const Tensor& tensor, Distribution distribution,
               const KaimingOptions& options) {
  return draw_weight(name, tensor, distribution, options.generator, [&](double in, double out) {
    return calculate_gain(options.nonlinearity, options.a) /
           std::sqrt(options.mode == FanMode::kFanIn ? in : out);
  });
}

}  // namespace

double calculate_gain(Nonlinearity nonlinearity, double param) {
  if (nonlinearity == Nonlinearity::kTanh) return 5.0 / 3;
  if (nonlinearity == Nonlinearity::kRelu) return std::numbers::sqrt2;
  if (nonlinearity == Nonlinearity::kLeakyRelu) return std::sqrt(2 / (1 + param * param));
  return nonlinearity == Nonlinearity::kSelu ? 0.75 : 1;
}

Tensor constant_(const Tensor& tensor, Scalar val) {
  return initialise("constant_", tensor, [&] { fill_(tensor, val); });
}

Tensor zeros_(const Tensor& tensor) {
  return initialise("zeros_", tensor, [&] { fill_(tensor, 0); });
}

Tensor ones_(const Tensor& tensor) {
  return initialise("ones_", tensor, [&] { fill_(tensor, 1); });
}

Tensor eye_(const Tensor& tensor) {
  return initialise("eye_", tensor, [&] {
    internal::check(tensor.dim() == 2, "tensor must be a matrix, got shape ", tensor.sizes());
    fill_(diagonal(fill_(tensor, 0)), 1);
  });
}

Tensor uniform_(const Tensor& tensor, const UniformOptions& options) {
  return initialise("uniform_", tensor, [&] {
    tessera::uniform_(tensor, {.from = options.a, .to = options.b, .generator = options.generator});
  });
}

Tensor normal_(const Tensor& tensor, const NormalOptions& options) {
  return initialise("normal_", tensor, [&] {
    tessera::normal_(tensor,
                     {.mean = options.mean, .std = options.std, .generator = options.generator});
  });
}

Tensor xavier_uniform_(const Tensor& tensor, const GainOptions& options) {
  return xavier("xavier_uniform_", tensor, Distribution::kUniform, options);
}

Tensor xavier_normal_(const Tensor& tensor, const GainOptions& options) {
  return xavier("xavier_normal_", tensor, Distribution::kNormal, options);
}

Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming("kaiming_uniform_", tensor, Distribution::kUniform, options);
}

Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming("kaiming_normal_", tensor, Distribution::kNormal, options);
}

}  // namespace tessera::nn::init
