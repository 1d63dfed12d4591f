// A write through a view replays it on positions, so none of these may depend on the dtype.

#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// `wanted` gives the sizes that the traces have not shown to be fixed. One of those alone is left
// to the runtime, which needs no formula for it.
Value reshape_to_result(const Call& c, absl::FunctionRef<Size(std::int64_t dim)> wanted) {
  const Ints shape = c.result_shape();
  const bool infers = std::ranges::count(shape, kDynamic) == 1 && std::ranges::count(shape, 0) == 0;
  Sizes sizes;
  for (std::int64_t d = 0; d < std::ssize(shape); ++d) {
    sizes.push_back(shape[d] != kDynamic || infers ? Size(shape[d]) : wanted(d));
  }
  return reshaped(c.tensor("input"), sizes);
}

Value reshape_by(const Call& c, const char* name) {
  return reshape_to_result(c, [&](std::int64_t d) { return c.size(name, d); });
}

Value map_flatten(const Call& c) {
  const Value x = c.tensor("input");
  const std::int64_t first = c.axis("start_dim", x.dim());
  const std::int64_t last = c.axis("end_dim", x.dim());
  return reshape_to_result(c, [&](std::int64_t d) {
    if (d == first) return product(extents(x, first, last + 1));
    return extent(x, d < first ? d : d + last - first);
  });
}

Value map_unflatten(const Call& c) {
  const Value x = c.tensor("input");
  const std::int64_t first = c.axis("dim", x.dim());
  const auto count = static_cast<std::int64_t>(c.count("sizes"));
  return reshape_to_result(c, [&](std::int64_t d) {
    if (d >= first && d < first + count) return c.size("sizes", d - first);
    return extent(x, d < first ? d : d - count + 1);
  });
}

Value map_view_dtype(const Call& c) {
  if (c.choice<DType>("dtype") != c.promoted({"input"})) {
    c.refuse("as another dtype", "ONNX cannot reinterpret bytes");
  }
  return c.tensor("input");
}

Value map_transpose(const Call& c) {
  const Value x = c.tensor("input");
  return swapped(x, x.dim(), c.axis("dim0", x.dim()), c.axis("dim1", x.dim()));
}

Value map_t(const Call& c) {
  const Value x = c.tensor("input");
  return x.dim() == 2 ? permuted(x, {1, 0}) : x;
}

Value map_permute(const Call& c) {
  const Value x = c.tensor("input");
  return permuted(x, c.axes("dims", x.dim()));
}

Value squeeze_among(const Call& c, Ints axes) {
  const Value x = c.tensor("input");
  if (x.dim() == 0) return x;
  const Ints shape = x.shape();
  if (std::ranges::any_of(axes, [&](std::int64_t d) { return shape[d] == kDynamic; })) {
    c.refuse("of a dynamic axis",
             "the number of dimensions would depend on its size; name those that have size 1");
  }
  std::erase_if(axes, [&](std::int64_t d) { return shape[d] != 1; });
  std::ranges::sort(axes);
  return squeezed(x, axes);
}

Value map_unsqueeze(const Call& c) {
  const Value x = c.tensor("input");
  return unsqueezed(x, c.axis("dim", x.dim() + 1));
}

// Expand broadcasts both ways, so a 1 keeps a size.
Value map_expand(const Call& c) {
  Sizes sizes = c.sizes("size");
  std::ranges::replace_if(sizes, [](const Size& size) { return size.is(-1); }, Size(1));
  return expanded(c.tensor("input"), sizes);
}

Value map_select(const Call& c) {
  const Value x = c.tensor("input");
  return gathered(x, c.axis("dim", x.dim()), c.scalar("index", DType::kInt64));
}

Value map_slice(const Call& c) {
  const Value x = c.tensor("input");
  return sliced(x, c.axis("dim", x.dim()), c.has("start") ? c.size("start") : 0,
                c.has("end") ? c.size("end") : kToTheEnd, c.size("step"));
}

Value narrow_from(const Call& c, Size start) {
  const Value x = c.tensor("input");
  const std::int64_t axis = c.axis("dim", x.dim());
  if (!start.is_fixed()) {
    const Value first = start.computed();
    start = Size(where(first < 0, first + extent(x, axis).vector(c.graph()), first));
  } else if (start.fixed() < 0) {
    start = start + extent(x, axis);
  }
  return sliced(x, axis, start, start + c.size("length"));
}

Values pieces_of(const Call& c, Value x, absl::FunctionRef<Size(std::size_t piece)> length) {
  Values pieces;
  Size start = 0;
  for (std::size_t i = 0; i < c.result_count(); ++i) {
    const Size end = i + 1 < c.result_count() ? start + length(i) : kToTheEnd;
    pieces.push_back(sliced(x, c.axis("dim", x.dim()), start, end));
    start = end;
  }
  return pieces;
}

Values map_split(const Call& c) {
  return pieces_of(c, c.tensor("tensor"),
                   [&](std::size_t) { return c.size("split_size_or_sections"); });
}

Values map_split_sections(const Call& c) {
  return pieces_of(c, c.tensor("tensor"),
                   [&](std::size_t i) { return c.size("split_size_or_sections", i); });
}

Values map_chunk(const Call& c) {
  const Value x = c.tensor("input");
  const Size length = (extent(x, c.axis("dim", x.dim())) - 1) / c.integer("chunks") + 1;
  return pieces_of(c, x, [&](std::size_t) { return length; });
}

// With the two dimensions merged at the end, the diagonal is every (columns + 1)th element.
Value map_diagonal(const Call& c) {
  const Value x = c.tensor("input");
  const std::int64_t down = c.axis("dim1", x.dim());
  const std::int64_t across = c.axis("dim2", x.dim());
  Ints order = axes_from(0, x.dim());
  std::erase_if(order, [&](std::int64_t d) { return d == down || d == across; });
  Sizes sizes;
  for (const std::int64_t d : order) sizes.push_back(extent(x, d));
  order.insert(order.end(), {down, across});

  const Size rows = extent(x, down);
  const Size columns = extent(x, across);
  sizes.push_back(rows * columns);
  const Size first_row = max_size(0 - c.size("offset"), 0);
  const Size first_column = max_size(c.size("offset"), 0);
  const Size length = max_size(min_size(rows - first_row, columns - first_column), 0);
  const Size start = first_row * columns + first_column;
  return sliced(reshaped(permuted(x, order), sizes), x.dim() - 2, start,
                start + length * (columns + 1), columns + 1);
}

Value map_put(const Call& c) {
  return put(c.tensor("input"), c.tensor("positions"), c.tensor("values"));
}

constexpr Mapping kMappings[] = {
    {"view", [](const Call& c) { return reshape_by(c, "size"); }},
    {"view.dtype", map_view_dtype},
    {"reshape", [](const Call& c) { return reshape_by(c, "shape"); }},
    {"flatten", map_flatten},
    {"unflatten", map_unflatten},
    {"permute", map_permute},
    {"transpose", map_transpose},
    {"t", map_t},
    {"squeeze",
     [](const Call& c) { return squeeze_among(c, axes_from(0, c.tensor("input").dim())); }},
    {"squeeze.dim",
     [](const Call& c) { return squeeze_among(c, c.axes("dim", c.tensor("input").dim())); }},
    {"unsqueeze", map_unsqueeze},
    {"expand", map_expand},
    {"expand_as",
     [](const Call& c) { return expanded_like(c.tensor("input"), c.tensor("other")); }},
    {"select", map_select},
    {"slice", map_slice},
    {"narrow", [](const Call& c) { return narrow_from(c, c.size("start")); }},
    {"narrow.tensor", [](const Call& c) { return narrow_from(c, to_size(c.tensor("start"))); }},
    {"split", map_split},
    {"split.sections", map_split_sections},
    {"chunk", map_chunk},
    {"diagonal", map_diagonal},
    {"detach", [](const Call& c) { return c.tensor("input"); }},
    {kPositionsKey, [](const Call& c) { return positions_in(c.tensor("input")); }},
    {kPutKey, map_put},
    {kReshapeAsKey,
     [](const Call& c) { return reshaped_like(c.tensor("input"), c.tensor("other")); }},
};

}  // namespace

Mappings view_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
