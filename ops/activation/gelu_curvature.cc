// The second derivative of gelu, written in operators so that it has derivatives of its own.

#include <numbers>

#include "tessera/ops/activation/gelu_constants.h"
#include "tessera/ops/activation/gelu_curvature.gen.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/to.h"

namespace tessera::internal {
namespace {

using functor::kGeluCubic;
using functor::kGeluLinear;
using functor::kGeluSaturation;

// phi(x) (2 - x^2), where phi is the normal density.
Tensor exact_curvature(const Tensor& x) {
  const Tensor x2 = square(x);
  return exp(-0.5 * x2) * (2 - x2) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

// With s = sigmoid(v): s (1 - s) (2 v' + x v'' + x v'^2 (1 - 2s)).
Tensor tanh_curvature(const Tensor& x) {
  const Tensor x2 = square(x);
  const Tensor v = x * (kGeluLinear + kGeluCubic * x2);
  const Tensor slope = kGeluLinear + (3 * kGeluCubic) * x2;
  const Tensor s = sigmoid(v);
  const Tensor rest = sigmoid(-v);
  return s * rest * (2 * slope + (6 * kGeluCubic) * x2 + x * square(slope) * (rest - s));
}

}  // namespace

Tensor gelu_curvature_composite(const Tensor& input, GeluMode approximate) {
  // The intermediate values would overflow float16.
  const DType dtype = input.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Tensor x = clamp(to(input, dtype), -kGeluSaturation, kGeluSaturation);
  return approximate == GeluMode::kNone ? exact_curvature(x) : tanh_curvature(x);
}

}  // namespace tessera::internal
