// Nodes that move or reduce elements, spelled as the graph's opset wants them.

#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "tessera/jit/onnx/internal/size.h"

namespace tessera::internal::onnx {

// As the end of a slice.
inline constexpr std::int64_t kToTheEnd = std::numeric_limits<std::int64_t>::max();

// first, first + 1, ..., end - 1.
Ints axes_from(std::int64_t first, std::int64_t end);

// One size may be -1.
Value reshaped(Value x, ListRef<Size> sizes);
Value reshaped_like(Value x, Value other);
Value flattened(Value x);

Value expanded(Value x, ListRef<Size> sizes);
Value expanded_like(Value x, Value other);

// With no axes, these return `x`.
Value unsqueezed(Value x, IntList axes);
Value squeezed(Value x, IntList axes);

Value permuted(Value x, IntList order);
Value swapped(Value x, std::int64_t rank, std::int64_t axis, std::int64_t other);

// Python's start:end:step.
Value sliced(Value x, std::int64_t axis, const Size& start, const Size& end, const Size& step = 1);

Value gathered(Value x, std::int64_t axis, Value indices);
Value concatenated(ListRef<Value> pieces, std::int64_t axis);

// `pads` has what goes before each axis, and then what goes after each.
Value padded(Value x, ListRef<Size> pads, std::string_view mode, Value filler = {});

// start, ..., end - 1, as int64.
Value range(Graph& graph, const Size& start, const Size& end);

// 0, 1, ... in the shape of `x`.
Value positions_in(Value x);

// `x` with `values` at `positions`, which have one shape and count in row-major order.
Value put(Value x, Value positions, Value values, Attributes attributes = {});

// Whether column - row is at most `diagonal`, as [rows, columns].
Value lower_triangle(Graph& graph, const Size& rows, const Size& columns, const Size& diagonal);

// `type` is "ReduceSum" or one of its kind. With no axes, this returns `x`.
Value reduced(std::string_view type, Value x, IntList axes, bool keepdim);

// `type` is "Softmax" or "LogSoftmax".
Value softmax_along(std::string_view type, Value x, std::int64_t rank, std::int64_t axis);

}  // namespace tessera::internal::onnx
