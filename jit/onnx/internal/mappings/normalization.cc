// ONNX's own normalisations keep `epsilon`, and some their statistics, in float32. So float64 is
// spelled out.

#include <limits>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

bool is_usual(Value x) { return x.dtype() == DType::kFloat32; }

Value standardized(const Call& c, Value x, IntList axes) {
  const Value deviation = x - reduced("ReduceMean", x, axes, true);
  const Value variance = reduced("ReduceMean", deviation * deviation, axes, true);
  return deviation / square_root(variance + c.real("eps"));
}

// A parameter in the dtype of `x`, with so many axes of size 1 after its own.
Value parameter(const Call& c, const char* name, Value x, std::int64_t trailing = 0) {
  const Value given = cast(c.tensor(name), x.dtype());
  return given.defined() ? unsqueezed(given, axes_from(1, 1 + trailing)) : given;
}

Value parameter_or(const Call& c, const char* name, Value x, double usual, const Sizes& sizes) {
  return c.has(name) ? parameter(c, name, x) : expanded(c.graph().scalar(usual, x.dtype()), sizes);
}

Value with_affine(const Call& c, Value x, std::int64_t trailing) {
  if (c.has("weight")) x = x * parameter(c, "weight", x, trailing);
  return c.has("bias") ? x + parameter(c, "bias", x, trailing) : x;
}

Value by_running_statistics(const Call& c, Value x) {
  if (is_usual(x)) {
    const Sizes channels = {extent(x, 1)};
    return node(
        "BatchNormalization",
        {x, parameter_or(c, "weight", x, 1, channels), parameter_or(c, "bias", x, 0, channels),
         parameter(c, "running_mean", x), parameter(c, "running_var", x)},
        {{"epsilon", c.real("eps")}});
  }
  const std::int64_t trailing = x.dim() - 2;
  const Value spread = square_root(parameter(c, "running_var", x, trailing) + c.real("eps"));
  return with_affine(c, (x - parameter(c, "running_mean", x, trailing)) / spread, trailing);
}

Value map_batch_norm(const Call& c) {
  const Value x = c.wide("input");
  if (!c.flag("training")) return by_running_statistics(c, x);
  Ints axes = axes_from(1, x.dim());
  axes[0] = 0;
  return with_affine(c, standardized(c, x, axes), x.dim() - 2);
}

Value map_instance_norm(const Call& c) {
  const Value x = c.wide("input");
  if (!c.flag("use_input_stats")) return by_running_statistics(c, x);
  if (!is_usual(x)) return with_affine(c, standardized(c, x, axes_from(2, x.dim())), x.dim() - 2);
  const Sizes channels = {extent(x, 1)};
  return node(
      "InstanceNormalization",
      {x, parameter_or(c, "weight", x, 1, channels), parameter_or(c, "bias", x, 0, channels)},
      {{"epsilon", c.real("eps")}});
}

// GroupNormalization of opset 18 has its weights by group, and has been withdrawn.
Value map_group_norm(const Call& c) {
  const Value x = c.wide("input");
  const Size groups = c.size("num_groups");
  const Value grouped =
      reshaped(x, {extent(x, 0), groups, product(extents(x, 1, x.dim())) / groups});
  const auto each = [&](double number) {
    return expanded(c.graph().scalar(number, x.dtype()), {groups});
  };
  const Value normal = is_usual(x) ? node("InstanceNormalization", {grouped, each(1), each(0)},
                                          {{"epsilon", c.real("eps")}})
                                   : standardized(c, grouped, 2);
  return with_affine(c, reshaped_like(normal, x), x.dim() - 2);
}

Ints last_axes(const Call& c, Value x) {
  return axes_from(x.dim() - static_cast<std::int64_t>(c.count("normalized_shape")), x.dim());
}

Value map_layer_norm(const Call& c) {
  const Value x = c.wide("input");
  const Ints axes = last_axes(c, x);
  if (c.opset() < 17 || !is_usual(x)) return with_affine(c, standardized(c, x, axes), 0);
  return node(
      "LayerNormalization",
      {x, parameter_or(c, "weight", x, 1, extents(x, axes[0], x.dim())), parameter(c, "bias", x)},
      {{"axis", axes[0]}, {"epsilon", c.real("eps")}});
}

Value map_rms_norm(const Call& c) {
  const Value x = c.wide("input");
  const double usual =
      is_usual(x) ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const Value mean = reduced("ReduceMean", x * x, last_axes(c, x), true);
  return with_affine(c, x / square_root(mean + (c.has("eps") ? c.real("eps") : usual)), 0);
}

constexpr Mapping kMappings[] = {
    {"batch_norm", map_batch_norm}, {"instance_norm", map_instance_norm},
    {"group_norm", map_group_norm}, {"layer_norm", map_layer_norm},
    {"rms_norm", map_rms_norm},
};

}  // namespace

Mappings normalization_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
