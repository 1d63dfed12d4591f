// The adaptive pools are composites of `mean` and `interpolate`.
//
// Up to opset 20, ONNX's `ceil_mode` keeps a last window that starts in the padding. Padding the
// end further and rounding down gives the right windows at every size.

#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

struct Windows {
  Windows(const Call& c, std::int64_t count)
      : axes(count),
        kernel(c.for_each_axis("kernel_size", axes)),
        stride(c.has("stride") ? c.for_each_axis("stride", axes) : kernel),
        dilation(c.has("dilation") ? c.for_each_axis("dilation", axes) : Ints(axes, 1)),
        before(c.for_each_axis("padding", axes)),
        after(before),
        batch(axes_from(0, axes + 2 - c.tensor("input").dim())) {
    for (std::int64_t d = 0; d < axes && c.flag("ceil_mode"); ++d) {
      after[d] = std::min(before[d] + stride[d] - 1, (kernel[d] - 1) * dilation[d]);
    }
  }

  std::vector<Attribute> attributes() const {
    Ints pads = before;
    pads.insert(pads.end(), after.begin(), after.end());
    return {{"kernel_shape", kernel}, {"strides", stride}, {"pads", pads}};
  }

  // Moves so much padding from the pool to a Pad before it.
  Value pad_first(Value x, const Ints& front, const Ints& back, Value filler) {
    Sizes pads(2 * (axes + 2), 0);
    for (std::int64_t d = 0; d < axes; ++d) {
      pads[2 + d] = front[d];
      pads[axes + 4 + d] = back[d];
      before[d] -= pads[2 + d].fixed();
      after[d] -= pads[axes + 4 + d].fixed();
    }
    return padded(x, pads, "constant", filler);
  }

  std::int64_t axes;
  Ints kernel;
  Ints stride;
  Ints dilation;
  Ints before;
  Ints after;
  Ints batch;  // the axis that an input without a batch lacks
};

// In a float that holds each of its values.
Value pooled_input(const Call& c) {
  const Value x = c.tensor("input");
  if (x.dtype() == DType::kInt64) c.refuse("of int64", "ONNX pools only floats");
  if (is_floating_point(x.dtype())) return x;
  return cast(x, x.dtype() == DType::kInt32 ? DType::kFloat64 : DType::kFloat32);
}

// ONNX counts through the whole padded input, and Tessera through one unpadded plane.
Value index_in_plane(Value flat, const Sizes& plane, const Ints& grown) {
  Graph& graph = flat.graph();
  if (std::ranges::count(grown, 0) == std::ssize(grown)) return flat % product(plane).scalar(graph);
  Value index;
  Size stride = 1;
  for (std::size_t d = plane.size(); d-- > 0; stride = stride * plane[d]) {
    const Value size = (plane[d] + grown[d]).scalar(graph);
    const Value term = flat % size * stride.scalar(graph);
    index = index.defined() ? index + term : term;
    flat = flat / size;
  }
  return index;
}

Values max_pool(const Call& c, std::int64_t axes) {
  const Value input = pooled_input(c);
  Windows windows(c, axes);
  const Sizes plane = extents(input, input.dim() - axes, input.dim());
  // ONNX Runtime takes no padding as large as the kernel, however far that is dilated.
  Ints excess;
  for (std::int64_t d = 0; d < axes; ++d) {
    if (plane[d].is_fixed() && plane[d].fixed() < windows.dilation[d] && windows.before[d] > 0) {
      c.refuse("with a window that steps over the input", "ONNX leaves its maximum open");
    }
    excess.push_back(std::max<std::int64_t>(windows.after[d] - windows.kernel[d] + 1, 0));
  }
  const Value x = windows.pad_first(unsqueezed(input, windows.batch), Ints(axes, 0), excess,
                                    c.graph().scalar(-kInfinity, input.dtype()));
  std::vector<Attribute> attributes = windows.attributes();
  attributes.emplace_back("dilations", windows.dilation);
  // The indices are dropped again unless something uses them.
  const Values found = c.graph().add_node("MaxPool", {x}, attributes, {x.dtype(), DType::kInt64});
  return {squeezed(found[0], windows.batch),
          squeezed(index_in_plane(found[1], plane, excess), windows.batch)};
}

Value avg_pool(const Call& c, std::int64_t axes) {
  Windows windows(c, axes);
  Value x = unsqueezed(pooled_input(c), windows.batch);
  bool counts_padding = c.flag("count_include_pad");
  if (c.has("divisor_override")) {
    const Size taps = product(Sizes(windows.kernel.begin(), windows.kernel.end()));
    x = windows.pad_first(widened(x), windows.before, windows.after, {}) *
        (static_cast<double>(taps.fixed()) / c.real("divisor_override"));
  } else if (counts_padding && windows.after != windows.before) {
    // The padding counts, but not what was added for the last window.
    x = windows.pad_first(x, windows.before, windows.before, {});
    counts_padding = false;
  }
  std::vector<Attribute> attributes = windows.attributes();
  attributes.emplace_back("count_include_pad", counts_padding ? 1 : 0);
  return squeezed(node("AveragePool", {x}, attributes), windows.batch);
}

constexpr Mapping kMappings[] = {
    {"max_pool1d", [](const Call& c) { return max_pool(c, 1); }},
    {"max_pool2d", [](const Call& c) { return max_pool(c, 2); }},
    {"max_pool3d", [](const Call& c) { return max_pool(c, 3); }},
    {"max_pool1d_with_indices", [](const Call& c) { return max_pool(c, 1); }},
    {"max_pool2d_with_indices", [](const Call& c) { return max_pool(c, 2); }},
    {"max_pool3d_with_indices", [](const Call& c) { return max_pool(c, 3); }},
    {"avg_pool1d", [](const Call& c) { return avg_pool(c, 1); }},
    {"avg_pool2d", [](const Call& c) { return avg_pool(c, 2); }},
    {"avg_pool3d", [](const Call& c) { return avg_pool(c, 3); }},
};

}  // namespace

Mappings pooling_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
