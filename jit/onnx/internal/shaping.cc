#include "tessera/jit/onnx/internal/shaping.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "tessera/jit/onnx/internal/arithmetic.h"

namespace tessera::internal::onnx {
namespace {

// Opsets have turned the attribute `axes` into an input, one operator after the other.
Value node_with_axes(std::string_view type, Value x, IntList axes, int input_since,
                     std::vector<Attribute> attributes = {}) {
  if (axes.empty()) return x;
  if (x.opset() >= input_since) return node(type, {x, x.graph().ints(axes)}, attributes);
  attributes.emplace_back("axes", axes.to_vector());
  return node(type, {x}, attributes);
}

Value shape_of(Value x) {
  if (x.has_shape() && std::ranges::count(x.shape(), kDynamic) == 0) {
    return x.graph().ints(x.shape());
  }
  return node(DType::kInt64, "Shape", {x});
}

// Without `allowzero`, a size of 0 stands for that of the input.
Value reshape_node(Value x, Value shape, bool may_have_zero) {
  if (may_have_zero && x.opset() >= 14) return node("Reshape", {x, shape}, {{"allowzero", 1}});
  return node("Reshape", {x, shape});
}

}  // namespace

Ints axes_from(std::int64_t first, std::int64_t end) {
  Ints axes(std::max<std::int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value reshaped(Value x, ListRef<Size> sizes) {
  const bool infers = std::ranges::any_of(sizes, [](const Size& size) { return size.is(-1); });
  const bool may_have_zero =
      std::ranges::any_of(sizes, [](const Size& size) { return !size.is_fixed() || size.is(0); });
  return reshape_node(x, to_value(x.graph(), sizes), may_have_zero && !infers);
}

Value reshaped_like(Value x, Value other) {
  const Value shape = shape_of(other);
  return reshape_node(x, shape, !x.graph().info(shape.id()).data.defined());
}

Value flattened(Value x) { return x.has_shape() && x.dim() == 1 ? x : reshaped(x, {-1}); }

Value expanded(Value x, ListRef<Size> sizes) {
  return sizes.empty() ? x : node("Expand", {x, to_value(x.graph(), sizes)});
}

Value expanded_like(Value x, Value other) { return node("Expand", {x, shape_of(other)}); }

Value unsqueezed(Value x, IntList axes) { return node_with_axes("Unsqueeze", x, axes, 13); }
Value squeezed(Value x, IntList axes) { return node_with_axes("Squeeze", x, axes, 13); }

Value permuted(Value x, IntList order) {
  return std::ranges::is_sorted(order) ? x : node("Transpose", {x}, {{"perm", order.to_vector()}});
}

Value swapped(Value x, std::int64_t rank, std::int64_t axis, std::int64_t other) {
  if (axis == other) return x;
  Ints order = axes_from(0, rank);
  std::swap(order[axis], order[other]);
  return permuted(x, order);
}

Value sliced(Value x, std::int64_t axis, const Size& start, const Size& end, const Size& step) {
  if (start.is(0) && end.is(kToTheEnd) && step.is(1)) return x;
  Graph& graph = x.graph();
  return node("Slice", {x, start.vector(graph), end.vector(graph), graph.ints(axis),
                        step.is(1) ? Value() : step.vector(graph)});
}

Value gathered(Value x, std::int64_t axis, Value indices) {
  return node("Gather", {x, indices}, {{"axis", axis}});
}

Value concatenated(ListRef<Value> pieces, std::int64_t axis) {
  return pieces.size() == 1 ? pieces[0] : node("Concat", pieces, {{"axis", axis}});
}

Value padded(Value x, ListRef<Size> pads, std::string_view mode, Value filler) {
  if (std::ranges::all_of(pads, [](const Size& size) { return size.is(0); })) return x;
  // Opset 11 has no Pad for bools, and ONNX Runtime none for int16.
  const DType dtype = x.dtype();
  const DType carrier = dtype == DType::kBool || dtype == DType::kInt16 ? DType::kInt32 : dtype;
  return cast(node("Pad", {cast(x, carrier), to_value(x.graph(), pads), cast(filler, carrier)},
                   {{"mode", mode}}),
              dtype);
}

Value range(Graph& graph, const Size& start, const Size& end) {
  return node("Range", {start.scalar(graph), end.scalar(graph), graph.scalar(1, DType::kInt64)});
}

Value positions_in(Value x) { return reshaped_like(range(x.graph(), 0, product(extents(x))), x); }

Value put(Value x, Value positions, Value values, Attributes attributes) {
  return reshaped_like(
      node("ScatterElements", {flattened(x), flattened(positions), flattened(values)}, attributes),
      x);
}

Value lower_triangle(Graph& graph, const Size& rows, const Size& columns, const Size& diagonal) {
  const Value offsets = range(graph, 0, columns) - unsqueezed(range(graph, 0, rows), 1);
  return ~(offsets > diagonal.scalar(graph));
}

Value reduced(std::string_view type, Value x, IntList axes, bool keepdim) {
  return node_with_axes(type, x, axes, type == "ReduceSum" ? 13 : 18,
                        {{"keepdims", keepdim ? 1 : 0}});
}

// Before opset 13, these work on all the axes from `axis` on.
Value softmax_along(std::string_view type, Value x, std::int64_t rank, std::int64_t axis) {
  const std::int64_t used = x.opset() >= 13 ? axis : rank - 1;
  return swapped(node(type, {swapped(x, rank, axis, used)}, {{"axis", used}}), rank, axis, used);
}

}  // namespace tessera::internal::onnx
