#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"
#include "tessera/ops/enums/scatter_reduce.h"

namespace tessera::internal::onnx {
namespace {

Value at_least_1d(Value x) { return x.dim() == 0 ? unsqueezed(x, 0) : x; }

Value indices_of(const Call& c, const char* name) { return cast(c.tensor(name), DType::kInt64); }

// The corner of `x` that has the sizes of `index`, apart from the axis `spared`.
Value cropped_to(Value x, Value index, std::int64_t spared = -1) {
  Value corner = at_least_1d(x);
  for (std::int64_t d = 0; d < std::min(x.dim(), std::max<std::int64_t>(index.dim(), 1)); ++d) {
    const Size size = index.dim() == 0 ? 1 : extent(index, d);
    if (d != spared && !(size.is_fixed() && extent(x, d).is(size.fixed()))) {
      corner = sliced(corner, d, 0, size);
    }
  }
  return corner;
}

Value map_gather(const Call& c) {
  const Value x = c.tensor("input");
  const Value index = indices_of(c, "index");
  const std::int64_t axis = c.axis("dim", x.dim());
  const Value picked =
      node("GatherElements", {cropped_to(x, index, axis), at_least_1d(index)}, {{"axis", axis}});
  return index.dim() == 0 ? squeezed(picked, 0) : picked;
}

// `reduction` is empty, "add" or "mul".
Value scattered(const Call& c, Value index, Value updates, std::string_view reduction) {
  const Value input = c.tensor("input");
  if (std::ranges::count(c.tensor("index").shape(), 0) > 0) return input;
  std::vector<Attribute> attributes = {{"axis", c.axis("dim", input.dim())}};
  Value x = at_least_1d(input);
  if (!reduction.empty()) {
    c.require_opset(16);
    attributes.emplace_back("reduction", reduction);
    x = widened(x);
  }
  const Value result = node("ScatterElements", {x, index, cast(updates, x.dtype())}, attributes);
  return input.dim() == 0 ? squeezed(result, 0) : result;
}

Value scatter_source(const Call& c, std::string_view reduction) {
  const Value index = indices_of(c, "index");
  return scattered(c, at_least_1d(index), cropped_to(c.tensor("src"), index), reduction);
}

Value map_scatter_value(const Call& c) {
  const Value index = at_least_1d(indices_of(c, "index"));
  std::string_view reduction;
  if (c.has("reduce")) {
    reduction = c.choice<ScatterReduce>("reduce") == ScatterReduce::kAdd ? "add" : "mul";
  }
  return scattered(c, index, expanded_like(c.scalar("value", c.result_dtype()), index), reduction);
}

Value map_index_select(const Call& c) {
  const Value x = c.tensor("input");
  if (x.dim() == 0) return x;
  return gathered(x, c.axis("dim", x.dim()), at_least_1d(c.tensor("index")));
}

Value map_index_add(const Call& c) {
  const std::int64_t rank = c.tensor("input").dim();
  const Value source = at_least_1d(c.wide("source"));
  Sizes along(rank == 0 ? 1 : rank, 1);
  along[c.axis("dim", rank)] = -1;
  const Value index = expanded_like(reshaped(indices_of(c, "index"), along), source);
  return scattered(c, index, source * c.scalar("alpha", source.dtype()), "add");
}

Value map_masked_select(const Call& c) {
  const Value x = expanded_like(c.tensor("input"), c.tensor("mask"));
  return node("Compress", {flattened(x), flattened(expanded_like(c.tensor("mask"), x))},
              {{"axis", 0}});
}

// One row for each dimension.
Value coordinates(const Call& c) {
  return node(DType::kInt64, "NonZero", {at_least_1d(cast(c.tensor("input"), DType::kBool))});
}

Value map_nonzero(const Call& c) {
  const Value by_element = permuted(coordinates(c), {1, 0});
  return c.tensor("input").dim() == 0 ? sliced(by_element, 1, 0, 0) : by_element;
}

Values map_nonzero_tuple(const Call& c) {
  if (!c.flag("as_tuple")) return {map_nonzero(c)};
  Values rows;
  for (std::size_t d = 0; d < c.result_count(); ++d) {
    rows.push_back(gathered(coordinates(c), 0, c.graph().scalar(d, DType::kInt64)));
  }
  return rows;
}

Value map_embedding(const Call& c) { return gathered(c.tensor("weight"), 0, c.tensor("input")); }

Value map_one_hot(const Call& c) {
  const Value labels = indices_of(c, "input");
  Size classes = c.size("num_classes");
  if (classes.is(-1)) classes = to_size(reduced("ReduceMax", flattened(labels), 0, true)) + 1;
  return equals(unsqueezed(labels % classes.scalar(c.graph()), labels.dim()),
                range(c.graph(), 0, classes));
}

constexpr Mapping kMappings[] = {
    {"gather", map_gather},
    {"scatter", [](const Call& c) { return scatter_source(c, ""); }},
    {"scatter.value", map_scatter_value},
    {"scatter_add", [](const Call& c) { return scatter_source(c, "add"); }},
    {"index_select", map_index_select},
    {"index_add", map_index_add},
    {"masked_select", map_masked_select},
    {"nonzero", map_nonzero},
    {"nonzero.tuple", map_nonzero_tuple},
    {"embedding", map_embedding},
    {"one_hot", map_one_hot},
};

}  // namespace

Mappings indexing_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
