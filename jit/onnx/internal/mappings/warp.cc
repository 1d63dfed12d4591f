#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/grid_sample_mode.h"
#include "tessera/ops/enums/padding_mode.h"

namespace tessera::internal::onnx {
namespace {

// Opset 20 took the number of dimensions out of the names.
const char* name_of(GridSampleMode mode, int opset) {
  if (mode == GridSampleMode::kNearest) return "nearest";
  if (mode == GridSampleMode::kBilinear) return opset >= 20 ? "linear" : "bilinear";
  return opset >= 20 ? "cubic" : "bicubic";
}

const char* name_of(PaddingMode mode) {
  if (mode == PaddingMode::kZeros) return "zeros";
  return mode == PaddingMode::kBorder ? "border" : "reflection";
}

// ONNX Runtime reads outside an image when it reflects between aligned corners that are one pixel.
// Two equal pixels give the same samples.
Value with_two_pixels(Value x) {
  Sizes sizes = extents(x);
  bool may_grow = false;
  for (std::size_t d = 2; d < sizes.size(); ++d) {
    may_grow |= !sizes[d].is_fixed() || sizes[d].is(1);
    sizes[d] = max_size(sizes[d], 2);
  }
  return may_grow ? expanded(x, sizes) : x;
}

Value map_grid_sample(const Call& c) {
  Value x = c.wide("input");
  Value grid = cast(c.tensor("grid"), x.dtype());
  if (x.dim() == 5) c.require_opset(20, "of volumes");
  c.require_opset(16);
  const auto mode = c.choice<GridSampleMode>("mode");
  const auto padding = c.choice<PaddingMode>("padding_mode");
  const std::int64_t aligns = c.flag("align_corners") ? 1 : 0;
  if (mode == GridSampleMode::kBicubic && padding == PaddingMode::kBorder) {
    // ONNX moves a point outside to the border, and Tessera each of its taps. From one pixel
    // further out, that is the same.
    const Sizes span = {extent(x, 3) - aligns, extent(x, 2) - aligns};
    const Value inner = cast(to_value(c.graph(), span), x.dtype());
    grid = grid * (inner / (inner + 2));
    x = padded(x, {0, 0, 1, 1, 0, 0, 1, 1}, "edge");
  }
  if (padding == PaddingMode::kReflection && aligns == 1) x = with_two_pixels(x);
  return node("GridSample", {x, grid},
              {{"mode", name_of(mode, c.opset())},
               {"padding_mode", name_of(padding)},
               {"align_corners", aligns}});
}

// Opset 20 has AffineGrid, which puts an axis of size 1 at -1 under `align_corners`. This serves
// every opset.
Value map_affine_grid(const Call& c) {
  const Value theta = c.wide("theta");
  Graph& graph = c.graph();
  const auto axes = static_cast<std::int64_t>(c.count("size")) - 2;
  const auto column = [&](std::int64_t i) {
    return unsqueezed(gathered(theta, 2, graph.scalar(i, DType::kInt64)), axes_from(1, 1 + axes));
  };
  // Column 0 is for x, the last axis.
  Value grid = column(axes);
  for (std::int64_t d = 0; d < axes; ++d) {
    const Size size = c.size("size", 2 + d);
    const Size span = c.flag("align_corners") ? max_size(size - 1, 1) : size;
    const Value doubled = range(graph, 0, size) * 2 - (size - 1).scalar(graph);
    const Value coordinates = cast(doubled, theta.dtype()) / span.scalar(graph, theta.dtype());
    grid = grid + unsqueezed(coordinates, axes_from(1, 1 + axes - d)) * column(axes - 1 - d);
  }
  return grid;
}

constexpr Mapping kMappings[] = {
    {"grid_sample", map_grid_sample},
    {"affine_grid", map_affine_grid},
};

}  // namespace

Mappings warp_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
