#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/pad_mode.h"

namespace tessera::internal::onnx {
namespace {

Value map_input(const Call& c) { return c.tensor("input"); }

Value map_dropout(const Call& c) {
  if (c.flag("training") && !c.is("p", 0)) {
    c.refuse("in training", "no runtime would draw the same mask; call eval() on the module first");
  }
  return c.tensor("input");
}

Value overwritten(const Call& c, Value source) {
  const Value target = c.tensor("input");
  // A source may have leading sizes of 1 that the target lacks.
  const Value fitted = squeezed(source, axes_from(0, source.dim() - target.dim()));
  return expanded_like(cast(fitted, target.dtype()), target);
}

// A piece of shape [0] goes with any others.
Value map_cat(const Call& c) {
  const std::int64_t rank = std::ssize(c.result_shape());
  Values pieces;
  for (const Value piece : c.tensors("tensors")) {
    if (piece.dim() == rank) pieces.push_back(cast(piece, c.result_dtype()));
  }
  return concatenated(pieces, c.axis("dim", rank));
}

Value map_stack(const Call& c) {
  Values pieces = c.tensors("tensors");
  const std::int64_t axis = c.axis("dim", pieces[0].dim() + 1);
  for (Value& piece : pieces) piece = unsqueezed(cast(piece, c.result_dtype()), axis);
  return concatenated(pieces, axis);
}

Value map_repeat(const Call& c) {
  const Value x = c.tensor("input");
  const Sizes repeats = c.sizes("repeats");
  if (repeats.empty()) return x;
  return node("Tile", {unsqueezed(x, axes_from(0, std::ssize(repeats) - x.dim())),
                       to_value(c.graph(), repeats)});
}

// The positions of `counts`, each so many times: how many of their running sums each place has
// passed.
Value repeated_positions(Value counts) {
  Graph& graph = counts.graph();
  const Value ends = node("CumSum", {cast(counts, DType::kInt64), graph.scalar(0, DType::kInt64)});
  const Size total = to_size(reduced("ReduceSum", cast(counts, DType::kInt64), 0, true));
  const Value has_passed = at_least(unsqueezed(range(graph, 0, total), 1), ends);
  return reduced("ReduceSum", cast(has_passed, DType::kInt64), 1, false);
}

Value interleaved(const Call& c, absl::FunctionRef<Value(const Size& slices)> positions) {
  const Value x = c.tensor("input");
  if (!c.has("dim") || x.dim() == 0)
    return gathered(flattened(x), 0, positions(product(extents(x))));
  const std::int64_t axis = c.axis("dim", x.dim());
  return gathered(x, axis, positions(extent(x, axis)));
}

Value map_repeat_interleave(const Call& c) {
  const Size repeats = c.size("repeats");
  return interleaved(c, [&](const Size& slices) {
    return range(c.graph(), 0, slices * repeats) / max_size(repeats, 1).scalar(c.graph());
  });
}

Value map_repeat_interleave_tensor(const Call& c) {
  return interleaved(c, [&](const Size& slices) {
    return repeated_positions(expanded(c.tensor("repeats"), {slices}));
  });
}

Value map_flip(const Call& c) {
  Value x = c.tensor("input");
  if (x.dim() == 0) return x;
  for (const std::int64_t axis : c.axes("dims", x.dim())) x = sliced(x, axis, -1, -kToTheEnd, -1);
  return x;
}

Value rolled(Value x, std::int64_t axis, const Size& size, const Size& shift) {
  const Size cut = size - shift % max_size(size, 1);
  return concatenated({sliced(x, axis, cut, kToTheEnd), sliced(x, axis, 0, cut)}, axis);
}

Value map_roll(const Call& c) {
  const Value input = c.tensor("input");
  if (!c.has("dims") || input.dim() == 0) {
    return reshaped_like(rolled(flattened(input), 0, product(extents(input)), c.size("shifts")),
                         input);
  }
  const Ints axes = c.axes("dims", input.dim());
  Value x = input;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = rolled(x, axes[i], extent(input, axes[i]), c.size("shifts", i));
  }
  return x;
}

Value triangle(const Call& c, bool is_lower) {
  const Value x = c.tensor("input");
  // A far diagonal must not overflow.
  constexpr std::int64_t kFar = std::int64_t{1} << 62;
  const Size given = c.size("diagonal");
  const Size diagonal = given.is_fixed() ? std::clamp(given.fixed(), -kFar, kFar) : given;
  const Value lower =
      lower_triangle(c.graph(), extent(x, -2), extent(x, -1), is_lower ? diagonal : diagonal - 1);
  return is_lower ? where(lower, x, 0) : where(lower, 0, x);
}

// The positions that an axis takes its elements from. Only a circular padding crops first.
Value padded_positions(Graph& graph, PadMode mode, const Size& size, const Size& before,
                       const Size& after) {
  const Value places = range(graph, 0 - before, size + after);
  const Value last = (size - 1).scalar(graph);
  if (mode == PadMode::kReplicate) return smaller(larger(places, 0), last);
  if (mode == PadMode::kReflect) return last - absolute(absolute(places) - last);
  const Size first = max_size(0 - before, 0);
  const Size kept = max_size(size - first + min_size(after, 0), 1);
  return (places - first.scalar(graph)) % kept.scalar(graph) + first.scalar(graph);
}

Value map_pad(const Call& c) {
  const Value input = c.tensor("input");
  const std::int64_t rank = input.dim();
  const Sizes given = c.sizes("pad");
  const auto mode = c.choice<PadMode>("mode");
  Sizes pads(2 * rank, 0);
  for (std::int64_t i = 0; i < std::ssize(given); ++i) {
    pads[i % 2 * rank + rank - 1 - i / 2] = given[i];
  }
  if (mode == PadMode::kConstant) {
    return padded(input, pads, "constant",
                  c.has("value") ? c.scalar("value", input.dtype()) : Value());
  }
  const auto grows = [](const Size& size) { return size.is_fixed() && size.fixed() >= 0; };
  if (mode != PadMode::kCircular && std::ranges::all_of(pads, grows)) {
    return padded(input, pads, mode == PadMode::kReflect ? "reflect" : "edge");
  }
  Value x = input;
  for (std::int64_t d = 0; d < rank; ++d) {
    if (pads[d].is(0) && pads[rank + d].is(0)) continue;
    x = gathered(x, d,
                 padded_positions(c.graph(), mode, extent(input, d), pads[d], pads[rank + d]));
  }
  return x;
}

// Reshapes the last three dimensions to five, reorders those, and reshapes them to three again.
Value rearranged(Value x, const Sizes& split, IntList order, const Sizes& merged) {
  const Sizes batch = extents(x, 0, x.dim() - 3);
  Ints all = axes_from(0, x.dim() - 3);
  for (const std::int64_t d : order) all.push_back(x.dim() - 3 + d);
  return reshaped(permuted(reshaped(x, joined({batch, split})), all), joined({batch, merged}));
}

Value map_pixel_shuffle(const Call& c) {
  const Value x = c.tensor("input");
  const std::int64_t r = c.integer("upscale_factor");
  if (x.dim() == 4 && is_floating_point(x.dtype())) {
    return node("DepthToSpace", {x}, {{"blocksize", r}, {"mode", "CRD"}});
  }
  const Size channels = extent(x, -3) / (r * r);
  return rearranged(x, {channels, r, r, extent(x, -2), extent(x, -1)}, {0, 3, 1, 4, 2},
                    {channels, extent(x, -2) * r, extent(x, -1) * r});
}

Value map_pixel_unshuffle(const Call& c) {
  const Value x = c.tensor("input");
  const std::int64_t r = c.integer("downscale_factor");
  const Size height = extent(x, -2) / r;
  const Size width = extent(x, -1) / r;
  return rearranged(x, {extent(x, -3), height, r, width, r}, {0, 2, 4, 1, 3},
                    {extent(x, -3) * r * r, height, width});
}

constexpr Mapping kMappings[] = {
    {"clone", map_input},
    {"contiguous", map_input},
    {"to", map_input},
    {"to.dtype", map_input},
    {"to.device", map_input},
    {"to.other", map_input},
    {"dropout", map_dropout},
    {"dropout2d", map_dropout},
    {"dropout3d", map_dropout},
    {"copy_", [](const Call& c) { return overwritten(c, c.tensor("src")); }},
    {"fill_", [](const Call& c) { return overwritten(c, c.tensor("value")); }},
    {"zero_", [](const Call& c) { return overwritten(c, c.graph().scalar(0, DType::kInt64)); }},
    {"cat", map_cat},
    {"stack", map_stack},
    {"repeat", map_repeat},
    {"repeat_interleave", map_repeat_interleave},
    {"repeat_interleave.tensor", map_repeat_interleave_tensor},
    {"repeat_interleave.positions",
     [](const Call& c) { return repeated_positions(c.tensor("repeats")); }},
    {"flip", map_flip},
    {"roll", map_roll},
    {"tril", [](const Call& c) { return triangle(c, /*is_lower=*/true); }},
    {"triu", [](const Call& c) { return triangle(c, /*is_lower=*/false); }},
    {"pad", map_pad},
    {"pixel_shuffle", map_pixel_shuffle},
    {"pixel_unshuffle", map_pixel_unshuffle},
};

}  // namespace

Mappings copy_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
