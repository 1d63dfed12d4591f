#include <algorithm>
#include <cmath>
#include <numbers>

#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/gelu_mode.h"

namespace tessera::internal::onnx {
namespace {

// ONNX's own activations take float32 attributes, and runtimes have few of them for float64.
bool is_usual(Value x) { return x.dtype() == DType::kFloat32; }

Value map_relu(const Call& c) {
  const Value x = c.tensor("input");
  return is_floating_point(x.dtype()) ? node("Relu", {x}) : larger(widened(x), 0);
}

Value map_leaky_relu(const Call& c) {
  const Value x = c.wide("input");
  if (is_usual(x)) return node("LeakyRelu", {x}, {{"alpha", c.real("negative_slope")}});
  return where(x > 0, x, x * c.real("negative_slope"));
}

Value map_prelu(const Call& c) {
  const Value x = c.wide("input");
  Sizes by_channel(std::max<std::int64_t>(x.dim() - 1, std::min<std::int64_t>(x.dim(), 1)), 1);
  if (!by_channel.empty()) by_channel[0] = -1;
  const Value slopes = reshaped(c.wide("weight"), by_channel);
  return is_usual(x) ? node("PRelu", {x, slopes}) : where(x > 0, x, x * slopes);
}

Value map_elu(const Call& c) {
  const Value x = c.wide("input");
  if (is_usual(x)) return node("Elu", {x}, {{"alpha", c.real("alpha")}});
  return where(x > 0, x, (exponential(x) - 1) * c.real("alpha"));
}

Value map_hardtanh(const Call& c) {
  const Value x = c.wide("input");
  const Value low = c.scalar("min_val", x.dtype());
  const Value high = c.scalar("max_val", x.dtype());
  return is_usual(x) ? node("Clip", {x, low, high}) : smaller(larger(x, low), high);
}

Value map_hardswish(const Call& c) {
  const Value x = c.wide("input");
  if (!is_usual(x)) return x * smaller(larger(x + 3, 0), 6) / 6;
  if (c.opset() >= 14) return node("HardSwish", {x});
  return x * node("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}});
}

// log(1 + exp(x)), without overflow.
Value soft_plus(Value x) {
  if (is_usual(x)) return node("Softplus", {x});
  return larger(x, 0) + log_one_plus(exponential(-absolute(x)));
}

Value map_softplus(const Call& c) {
  const Value x = c.wide("input");
  const Value beta = c.scalar("beta", x.dtype());
  return where(x * beta > c.scalar("threshold", x.dtype()), x, soft_plus(x * beta) / beta);
}

Value map_glu(const Call& c) {
  const Value x = c.wide("input");
  const std::int64_t axis = c.axis("dim", x.dim());
  const Size half = extent(x, axis) / 2;
  return sliced(x, axis, 0, half) * sigmoid(sliced(x, axis, half, kToTheEnd));
}

// Below opset 20, in the forms that runtimes recognise and fuse.
Value map_gelu(const Call& c) {
  const Value x = c.wide("input");
  const bool is_exact = c.choice<GeluMode>("approximate") == GeluMode::kNone;
  if (c.opset() >= 20 && is_usual(x)) {
    return node("Gelu", {x}, {{"approximate", is_exact ? "none" : "tanh"}});
  }
  const Value odd_part =
      is_exact ? node("Erf", {x / std::numbers::sqrt2})
               : node("Tanh", {(x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)});
  return x * (odd_part + 1) * 0.5;
}

Value softmax_of(const Call& c, std::string_view type) {
  const Value x = c.operand("input", c.result_dtype());
  if (x.dim() == 0) return squeezed(softmax_along(type, unsqueezed(x, 0), 1, 0), 0);
  return softmax_along(type, x, x.dim(), c.axis("dim", x.dim()));
}

constexpr Mapping kMappings[] = {
    {"relu", map_relu},
    {"leaky_relu", map_leaky_relu},
    {"prelu", map_prelu},
    {"elu", map_elu},
    {"hardtanh", map_hardtanh},
    {"hardswish", map_hardswish},
    {"logsigmoid", [](const Call& c) { return -soft_plus(-c.wide("input")); }},
    {"softplus", map_softplus},
    {"silu", [](const Call& c) { return c.wide("input") * sigmoid(c.wide("input")); }},
    {"glu", map_glu},
    {"gelu", map_gelu},
    {"softmax", [](const Call& c) { return softmax_of(c, "Softmax"); }},
    {"log_softmax", [](const Call& c) { return softmax_of(c, "LogSoftmax"); }},
};

}  // namespace

Mappings activation_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
