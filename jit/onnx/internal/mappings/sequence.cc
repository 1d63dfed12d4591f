#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

Value map_cumsum(const Call& c) {
  const Value x = c.operand("input", c.result_dtype());
  if (x.dim() == 0) return x;
  return node("CumSum", {x, c.graph().scalar(c.axis("dim", x.dim()), DType::kInt64)});
}

// TopK puts the earlier of equal elements first, so it sorts stably.
Values top(const Call& c, bool largest) {
  const Value x = c.wide("input");
  if (x.dim() == 0) return {x, c.graph().scalar(0, DType::kInt64)};
  const std::int64_t axis = c.axis("dim", x.dim());
  const Size count = c.has("k") ? c.size("k") : extent(x, axis);
  return c.graph().add_node("TopK", {x, count.vector(c.graph())},
                            {{"axis", axis}, {"largest", largest ? 1 : 0}},
                            {x.dtype(), DType::kInt64});
}

constexpr Mapping kMappings[] = {
    {"cumsum", map_cumsum},
    {"sort", [](const Call& c) { return top(c, c.flag("descending")); }},
    {"argsort", [](const Call& c) { return Value(top(c, c.flag("descending"))[1]); }},
    {"topk", [](const Call& c) { return top(c, c.flag("largest")); }},
};

}  // namespace

Mappings sequence_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
