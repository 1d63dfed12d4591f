// Checks the arguments of interpolate and turns them into a map for each axis.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/limits.h"
#include "tessera/ops/resize/interpolate.gen.h"
#include "tessera/ops/resize/separable_resize.h"

namespace tessera::internal {
namespace {

using resize::AxisMap;
using resize::Filter;
using Mode = InterpolateMode;

struct Request {
  IntList size;
  FloatList scale_factor;
  Mode mode;
  std::optional<bool> align_corners;
  bool recompute_scale_factor;
  bool antialias;
};

struct ModeTraits {
  const char* name;
  Filter filter;
  std::size_t axes;  // 0 for the modes that do not interpolate, which take any number
};

ModeTraits traits_of(const Request& request) {
  switch (request.mode) {
    case Mode::kNearest:
      return {"nearest", Filter::kNearest, 0};
    case Mode::kNearestExact:
      return {"nearest-exact", Filter::kNearestExact, 0};
    case Mode::kArea:
      return {"area", Filter::kArea, 0};
    case Mode::kLinear:
      return {"linear", Filter::kLinear, 1};
    case Mode::kBilinear:
      return {"bilinear", Filter::kLinear, 2};
    case Mode::kTrilinear:
      return {"trilinear", Filter::kLinear, 3};
    case Mode::kBicubic:
      return {"bicubic", request.antialias ? Filter::kCubic : Filter::kSharpCubic, 2};
    case Mode::kLanczos:
      return {"lanczos", Filter::kLanczos, 2};
  }
  fail("mode must be a value of InterpolateMode, got ", static_cast<int>(request.mode));
}

void check_shape(IntList shape, const ModeTraits& mode) {
  constexpr const char* kShapes[] = {"[N, C, W], [N, C, H, W] or [N, C, D, H, W]", "[N, C, W]",
                                     "[N, C, H, W]", "[N, C, D, H, W]"};
  check(mode.axes == 0 ? shape.size() >= 3 && shape.size() <= 5 : shape.size() == mode.axes + 2,
        "input must have shape ", kShapes[mode.axes], " for mode ", mode.name, ", got ", shape);
  for (const std::int64_t size : shape.drop_first(2)) {
    check(size > 0, "input must have no empty spatial dimension, got shape ", shape);
  }
}

void check_options(const Request& request, const ModeTraits& mode, std::size_t axes) {
  constexpr const char* kInterpolating =
      " needs mode linear, bilinear, bicubic, trilinear or lanczos, got ";
  check(mode.axes != 0 || !request.align_corners, "align_corners", kInterpolating, mode.name);
  check(mode.axes != 0 || !request.antialias, "antialias", kInterpolating, mode.name);

  const bool by_size = !request.size.empty();
  check(by_size == request.scale_factor.empty(),
        "exactly one of size and scale_factor must be given, got ", by_size ? "both" : "neither");
  check(!by_size || !request.recompute_scale_factor,
        "recompute_scale_factor needs scale_factor, got size ", request.size);
  const std::size_t given = by_size ? request.size.size() : request.scale_factor.size();
  check(given == 1 || given == axes, by_size ? "size" : "scale_factor",
        " must have one value, or one for each of the ", axes, " spatial dimensions of input, got ",
        given, " values");
}

template <typename T>
T value_for(ListRef<T> values, std::size_t axis) {
  return values[values.size() == 1 ? 0 : axis];
}

std::int64_t target_size(const Request& request, std::size_t axis, std::int64_t source_size) {
  // As in PyTorch, where it is a pooling, area alone may give an empty result.
  const std::int64_t least = request.mode == Mode::kArea ? 0 : 1;
  if (!request.size.empty()) {
    const std::int64_t size = value_for(request.size, axis);
    check(size >= least, "size must be at least ", least, ", got ", request.size);
    return size;
  }
  const double scale = value_for(request.scale_factor, axis);
  check(scale > 0 && std::isfinite(scale), "scale_factor must be positive and finite, got ",
        request.scale_factor);
  const double size = std::floor(static_cast<double>(source_size) * scale);
  check(size >= static_cast<double>(least) && size < static_cast<double>(kMaxTensorBytes),
        "scale_factor must give a size from ", least, " to below 2^62, got ", scale,
        " for a dimension of size ", source_size);
  return static_cast<std::int64_t>(size);
}

AxisMap map_axis(const Request& request, Filter filter, std::size_t axis, std::int64_t source) {
  const std::int64_t target = target_size(request, axis, source);
  AxisMap map = {.filter = filter,
                 .source_size = source,
                 .target_size = target,
                 .source_length = static_cast<double>(source),
                 .target_length = static_cast<double>(target),
                 .align_centres = request.align_corners.value_or(false),
                 .antialias = request.antialias};
  // PyTorch ignores the scale factor of an axis that keeps its size, except with these filters.
  const bool scales_in_place = is_nearest(filter) || filter == Filter::kSharpCubic;
  if (map.align_centres) {
    map.source_length = target > 1 ? map.source_length - 1 : 0;
    map.target_length = target > 1 ? map.target_length - 1 : 1;
  } else if (request.size.empty() && !request.recompute_scale_factor && filter != Filter::kArea &&
             (source != target || scales_in_place)) {
    map.source_length = 1;
    map.target_length = value_for(request.scale_factor, axis);
  }
  return map;
}

absl::InlinedVector<AxisMap, 3> map_axes(IntList shape, const Request& request) {
  const ModeTraits mode = traits_of(request);
  check_shape(shape, mode);
  const std::size_t axes = shape.size() - 2;
  check_options(request, mode, axes);
  absl::InlinedVector<AxisMap, 3> maps;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    maps.push_back(map_axis(request, mode.filter, axis, shape[2 + axis]));
  }
  return maps;
}

}  // namespace

Tensor interpolate_kernel(const Tensor& input, IntList size, FloatList scale_factor, Mode mode,
                          std::optional<bool> align_corners,
                          std::optional<bool> recompute_scale_factor, bool antialias) {
  check(input.is_floating_point() || input.dtype() == DType::kUInt8,
        "input must be floating point or uint8, got ", input.dtype());
  const Request request = {
      size, scale_factor, mode, align_corners, recompute_scale_factor.value_or(false), antialias};
  return resize::apply(input, map_axes(input.sizes(), request));
}

Tensor interpolate_backward_kernel(const Tensor& grad_output, IntList input_size, IntList size,
                                   FloatList scale_factor, Mode mode,
                                   std::optional<bool> align_corners,
                                   std::optional<bool> recompute_scale_factor, bool antialias) {
  check(grad_output.is_floating_point(), "grad_output must be floating point, got ",
        grad_output.dtype());
  const Request request = {
      size, scale_factor, mode, align_corners, recompute_scale_factor.value_or(false), antialias};
  const auto maps = map_axes(input_size, request);
  const DimVector expected = resize::target_shape(input_size, maps);
  check(grad_output.sizes() == IntList(expected), "grad_output must have shape ", expected,
        ", got ", grad_output.sizes());
  return resize::apply_adjoint(grad_output, maps);
}

}  // namespace tessera::internal
