// interpolate. Upsample and Resize keep a scale in float32 and divide by it, where Tessera takes
// the size from a float64 and multiplies by the inverse. Now and then that gives another size or
// another nearest pixel, so nothing here takes it on trust that they agree.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>

#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/interpolate_mode.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::onnx {
namespace {

using Mode = InterpolateMode;

constexpr DType kReal = DType::kFloat64;

// For a dynamic axis, the sizes up to this are checked. A scale that rounds the wrong way at all
// does so in every binade.
constexpr std::int64_t kCheckedSize = 1 << 14;

// A few float32 roundings.
constexpr double kMargin = 0x1p-22;

struct Axis {
  std::int64_t dim;
  Size source;
  Size target;
  // If it sets the spacing of the samples. Otherwise the two sizes do.
  std::optional<double> scale;
};

using Axes = std::vector<Axis>;

std::int64_t scaled_size(std::int64_t size, double scale) {
  return static_cast<std::int64_t>(static_cast<double>(size) * scale);
}

Size scaled(const Size& size, double scale) {
  if (size.is_fixed()) return scaled_size(size.fixed(), scale);
  return Size(cast(cast(size.computed(), kReal) * scale, DType::kInt64));
}

// What a runtime makes of a scale.
std::int64_t runtime_size(std::int64_t size, float scale) {
  return static_cast<std::int64_t>(static_cast<float>(size) * scale);
}

Axes axes_of(const Call& c) {
  const Value x = c.tensor("input");
  const bool sizes_decide = c.flag("recompute_scale_factor") || c.flag("align_corners") ||
                            c.choice<Mode>("mode") == Mode::kArea;
  Axes axes;
  for (std::int64_t d = 2; d < x.dim(); ++d) {
    const char* const name = c.has("size") ? "size" : "scale_factor";
    const std::size_t item = c.count(name) == 1 ? 0 : d - 2;
    const Size source = extent(x, d);
    if (c.has("size")) {
      axes.push_back({d, source, c.size(name, item), std::nullopt});
      continue;
    }
    const double scale = c.number(name, item).to<double>();
    axes.push_back(
        {d, source, scaled(source, scale), sizes_decide ? std::nullopt : std::optional(scale)});
  }
  return axes;
}

// Source pixels per target pixel.
Value ratio_of(Graph& graph, const Axis& axis) {
  if (axis.scale) return graph.scalar(1 / *axis.scale, kReal);
  return axis.source.scalar(graph, kReal) / axis.target.scalar(graph, kReal);
}

// Takes `scales` or `sizes`, as Resize does.
Value resize_node(Value x, Value scales, Value sizes, Attributes attributes) {
  // Opsets 11 and 12 want empty tensors for what is left out.
  const Value none = x.opset() < 13 ? cast(x.graph().ints({}), DType::kFloat32) : Value();
  return node("Resize", {x, none, scales.defined() ? scales : none, sizes}, attributes);
}

Value target_sizes(Value x, const Axes& axes) {
  Sizes sizes = extents(x, 0, 2);
  for (const Axis& axis : axes) sizes.push_back(axis.target);
  return to_value(x.graph(), sizes);
}

// The nearest modes.

// A runtime's nearest source. `by_centres` is half_pixel with round_prefer_ceil, and otherwise it
// is asymmetric with floor.
std::int64_t runtime_source(std::int64_t i, float scale, bool by_centres) {
  const auto place = static_cast<float>(i);
  return static_cast<std::int64_t>(by_centres ? std::round((place + 0.5F) / scale - 0.5F)
                                              : place / scale);
}

bool picks_alike(const resize::AxisMap& map, float scale, bool by_centres) {
  if (runtime_size(map.source_size, scale) != map.target_size) return false;
  for (std::int64_t i = 0; i < map.target_size; ++i) {
    const std::int64_t own = resize::nearest_source(map, i);
    // A runtime may copy a tensor whose size stays, whatever the scale.
    if (map.source_size == map.target_size && own != i) return false;
    const std::int64_t theirs = runtime_source(i, scale, by_centres);
    if (own != std::clamp<std::int64_t>(theirs, 0, map.source_size - 1)) return false;
  }
  return true;
}

// A float32 with which a runtime gets the same size and the same pixels, if there is one.
std::optional<float> exact_scale(const Axis& axis, resize::Filter filter, bool by_centres) {
  const auto map_of = [&](std::int64_t source, std::int64_t target) {
    return resize::AxisMap{.filter = filter,
                           .source_size = source,
                           .target_size = target,
                           .source_length = axis.scale ? 1 : static_cast<double>(source),
                           .target_length = axis.scale.value_or(static_cast<double>(target))};
  };
  if (are_fixed({axis.source, axis.target})) {
    const resize::AxisMap map = map_of(axis.source.fixed(), axis.target.fixed());
    const auto usual = static_cast<float>(map.target_length / map.source_length);
    for (const float scale :
         {usual, std::nextafter(usual, 2 * usual), std::nextafter(usual, 0.F)}) {
      if (picks_alike(map, scale, by_centres)) return scale;
    }
    return std::nullopt;
  }
  if (!axis.scale || static_cast<float>(*axis.scale) != *axis.scale) return std::nullopt;
  const auto scale = static_cast<float>(*axis.scale);
  if (scale == 1) return scale;
  const auto largest = static_cast<std::int64_t>(kCheckedSize / std::max(*axis.scale, 1.0)) + 1;
  for (std::int64_t size = 1; size <= largest; ++size) {
    const std::int64_t target = scaled_size(size, *axis.scale);
    if (runtime_size(size, scale) != target) return std::nullopt;
    if (target != size && size != largest) continue;
    if (!picks_alike(map_of(size, target), scale, by_centres)) return std::nullopt;
  }
  return scale;
}

// Empty if an axis has none.
std::vector<float> exact_scales(const Axes& axes, resize::Filter filter, bool by_centres) {
  std::vector<float> scales = {1, 1};
  for (const Axis& axis : axes) {
    const std::optional<float> scale = exact_scale(axis, filter, by_centres);
    if (!scale) return {};
    scales.push_back(*scale);
  }
  return scales;
}

// `resize::nearest_source` in nodes, rounding where it rounds.
Value nearest_sources(Graph& graph, const Axis& axis, resize::Filter filter) {
  const double offset = filter == resize::Filter::kNearestExact ? 0.5 : 0;
  const Value step = cast(cast(ratio_of(graph, axis), DType::kFloat32), kReal);
  const Value places = cast(range(graph, 0, axis.target), kReal);
  const Value sources = offset == 0
                            ? cast(places * step, DType::kFloat32)
                            : cast((places + offset) * step - offset, DType::kFloat32) + offset;
  return smaller(cast(sources, DType::kInt64), (axis.source - 1).scalar(graph));
}

Value nearest(const Call& c, const Axes& axes, resize::Filter filter) {
  Graph& graph = c.graph();
  Value x = c.tensor("input");
  std::vector<float> scales = exact_scales(axes, filter, /*by_centres=*/false);
  if (c.opset() < 11) {
    // Which pixel these nodes take when they shrink is left open, and runtimes take another.
    for (const Axis& axis : axes) {
      const bool shrinks = are_fixed({axis.source, axis.target})
                               ? axis.target.fixed() < axis.source.fixed()
                               : axis.scale.value_or(1) < 1;
      if (shrinks) c.require_opset(11, "to a smaller size");
    }
    if (scales.empty()) c.require_opset(11, "with these sizes");
    if (c.opset() < 9) return node("Upsample", {x}, {{"mode", "nearest"}, {"scales", scales}});
    return node(c.opset() == 9 ? "Upsample" : "Resize", {x, graph.constant(tensor(scales))},
                {{"mode", "nearest"}});
  }

  const bool by_centres = scales.empty() && filter == resize::Filter::kNearestExact;
  if (by_centres) scales = exact_scales(axes, filter, by_centres);
  if (!scales.empty()) {
    return resize_node(
        x, graph.constant(tensor(scales)), {},
        {{"mode", "nearest"},
         {"coordinate_transformation_mode", by_centres ? "half_pixel" : "asymmetric"},
         {"nearest_mode", by_centres ? "round_prefer_ceil" : "floor"}});
  }
  for (const Axis& axis : axes) x = gathered(x, axis.dim, nearest_sources(graph, axis, filter));
  return x;
}

// The linear and cubic modes.

// Whether the scale as a float32 gives the same sizes, in float32 arithmetic and in float64.
bool is_safe_scale(const Axis& axis) {
  const auto scale = static_cast<float>(*axis.scale);
  const std::int64_t first = axis.source.is_fixed() ? axis.source.fixed() : 1;
  const std::int64_t last = axis.source.is_fixed() ? first : kCheckedSize;
  for (std::int64_t size = first; size <= last; ++size) {
    const std::int64_t target = scaled_size(size, *axis.scale);
    if (runtime_size(size, scale) != target || scaled_size(size, scale) != target) return false;
  }
  return true;
}

// Whether the size may stay although the scale is not 1. One pixel is the same either way.
bool may_keep_size(const Axis& axis) {
  if (axis.source.is_fixed()) return axis.target.is(axis.source.fixed());
  return *axis.scale >= 1 && *axis.scale < 1.5;
}

// Nothing if a runtime must be given another at some size. A linear filter ignores the scale of an
// axis that keeps its size.
std::optional<float> fixed_scale(const Axis& axis, bool is_linear) {
  const double scale = *axis.scale;
  if (is_linear && scale != 1 && may_keep_size(axis)) {
    return axis.source.is_fixed() ? std::optional(1.F) : std::nullopt;
  }
  if (is_safe_scale(axis)) return static_cast<float>(scale);
  if (!axis.source.is_fixed()) return std::nullopt;
  const auto source = static_cast<double>(axis.source.fixed());
  const auto target = static_cast<double>(axis.target.fixed());
  return static_cast<float>(std::min(std::max(target / source * (1 + kMargin), scale),
                                     (target + 1) / source * (1 - kMargin)));
}

// A scale that could give a runtime another size is moved by a rounding error or two, to where it
// cannot.
Value scales_for(Graph& graph, const Axes& axes, bool is_linear) {
  std::vector<float> fixed = {1, 1};
  Values pieces = {graph.constant(tensor(fixed))};
  for (const Axis& axis : axes) {
    if (const std::optional<float> scale = fixed_scale(axis, is_linear)) {
      fixed.push_back(*scale);
      pieces.push_back(graph.constant(tensor({*scale})));
      continue;
    }
    const Value source = cast(axis.source.computed(), kReal);
    const Value target = cast(axis.target.computed(), kReal);
    Value scale = smaller(larger(target / source * (1 + kMargin), *axis.scale),
                          (target + 1) / source * (1 - kMargin));
    if (is_linear && may_keep_size(axis)) scale = where(equals(source, target), 1, scale);
    pieces.push_back(cast(scale, DType::kFloat32));
  }
  return fixed.size() == axes.size() + 2 ? graph.constant(tensor(fixed)) : concatenated(pieces, 0);
}

Value smooth(const Call& c, Value x, Axes axes, bool is_linear) {
  std::vector<Attribute> attributes = {
      {"mode", is_linear ? "linear" : "cubic"},
      {"coordinate_transformation_mode", c.flag("align_corners") ? "align_corners" : "half_pixel"}};
  if (!is_linear) attributes.emplace_back("cubic_coeff_a", -0.75);
  if (!axes[0].scale) return resize_node(x, {}, target_sizes(x, axes), attributes);

  // A runtime may copy a tensor whose size stays, but a cubic filter follows the scale all the
  // same. It repeats the border, so more of that changes nothing but the size.
  const auto stretched = std::ranges::max_element(axes, {}, &Axis::scale);
  const Size cropped = stretched->target;
  const bool grows =
      !is_linear && *stretched->scale > 1 && std::ranges::all_of(axes, may_keep_size);
  if (grows) {
    const auto extra = static_cast<std::int64_t>(1 / (*stretched->scale - 1)) + 1;
    if (extra > kCheckedSize) c.refuse("with a scale this close to 1", "runtimes ignore it");
    Sizes pads(2 * x.dim(), 0);
    pads[x.dim() + stretched->dim] = extra;
    x = padded(x, pads, "edge");
    stretched->source = stretched->source + extra;
    stretched->target = scaled(stretched->source, *stretched->scale);
  }
  const Value result = resize_node(x, scales_for(c.graph(), axes, is_linear), {}, attributes);
  return grows ? sliced(result, stretched->dim, 0, cropped) : result;
}

// The modes that Resize lacks are a product with a matrix [source, target] for each axis.

// Target pixel i covers source pixel j if the intervals [j, j + 1) / source and [i, i + 1) / target
// meet.
Value area_weights(Graph& graph, const Axis& axis) {
  const Value source = axis.source.scalar(graph);
  const Value target = axis.target.scalar(graph);
  const Value gaps =
      unsqueezed(range(graph, 0, axis.source), 1) * target - range(graph, 0, axis.target) * source;
  return cast((gaps < source) & (gaps > -target), kReal);
}

Value filter_at(Value x, Mode mode) {
  if (mode == Mode::kLanczos) {
    const Value angle = larger(x, 1e-30) * std::numbers::pi;
    return where(x < 3, node("Sin", {angle}) * node("Sin", {angle / 3}) * 3 / (angle * angle), 0);
  }
  if (mode != Mode::kBicubic) return larger(1 - x, 0);
  const Value far = (x - 1) * (x - 2) * (x - 2) * -0.5;
  return where(x < 1, (x - 1) * ((x * 1.5 - 1) * x - 1), where(x < 2, far, 0));
}

Value filter_weights(const Call& c, const Axis& axis) {
  Graph& graph = c.graph();
  const Value source = axis.source.scalar(graph, kReal);
  const Value target = axis.target.scalar(graph, kReal);
  const bool aligns = c.flag("align_corners");
  const Value ratio = aligns ? where(target > 1, (source - 1) / (target - 1), 0)
                             : where(equals(source, target), 1, ratio_of(graph, axis));
  const double offset = aligns ? 0 : 0.5;
  const auto centres = [&](const Size& size) {
    return cast(range(graph, 0, size), kReal) + offset;
  };
  const Value gaps = absolute(unsqueezed(centres(axis.source), 1) - centres(axis.target) * ratio);
  return filter_at(c.flag("antialias") ? gaps / larger(ratio, 1) : gaps, c.choice<Mode>("mode"));
}

Value by_matrices(const Call& c, Value x, const Axes& axes) {
  const std::int64_t rank = x.dim();
  for (const Axis& axis : axes) {
    const Value weights = c.choice<Mode>("mode") == Mode::kArea ? area_weights(c.graph(), axis)
                                                                : filter_weights(c, axis);
    const Value matrix = cast(weights / reduced("ReduceSum", weights, 0, true), x.dtype());
    x = swapped(node("MatMul", {swapped(x, rank, axis.dim, rank - 1), matrix}), rank, axis.dim,
                rank - 1);
  }
  return x;
}

Value area(const Call& c, Value x, const Axes& axes) {
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.target.is(0); })) {
    return node("Expand", {c.graph().scalar(0, x.dtype()), target_sizes(x, axes)});
  }
  Ints window;
  for (const Axis& axis : axes) {
    if (!are_fixed({axis.source, axis.target}) || axis.source.fixed() % axis.target.fixed() != 0 ||
        x.dtype() == kReal) {
      return by_matrices(c, x, axes);
    }
    window.push_back(axis.source.fixed() / axis.target.fixed());
  }
  return node("AveragePool", {x}, {{"kernel_shape", window}, {"strides", window}});
}

Value map_interpolate(const Call& c) {
  const auto mode = c.choice<Mode>("mode");
  const Axes axes = axes_of(c);
  if (mode == Mode::kNearest) return nearest(c, axes, resize::Filter::kNearest);
  if (mode == Mode::kNearestExact) return nearest(c, axes, resize::Filter::kNearestExact);

  // The linear mode of opsets 7 to 10 lines up the leading edges of the pixels.
  constexpr const char* kNames[] = {"",        "",          "linear",  "bilinear",
                                    "bicubic", "trilinear", "lanczos", "area"};
  c.require_opset(11, std::string("with mode ") + kNames[static_cast<int>(mode)]);
  const Value input = c.tensor("input");
  const Value x = is_floating_point(input.dtype()) ? input : cast(input, DType::kFloat32);
  Value y;
  if (mode == Mode::kArea) {
    y = area(c, widened(x), axes);
  } else if (mode == Mode::kLanczos || c.flag("antialias")) {
    y = by_matrices(c, widened(x), axes);
  } else {
    y = smooth(c, x, axes, /*is_linear=*/mode != Mode::kBicubic);
  }
  return is_floating_point(input.dtype()) ? y : smaller(larger(node("Round", {y}), 0), 255);
}

constexpr Mapping kMappings[] = {{"interpolate", map_interpolate}};

}  // namespace

Mappings resize_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
