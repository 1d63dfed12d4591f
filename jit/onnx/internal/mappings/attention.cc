// The parts that scaled_dot_product_attention and multi_head_attention_forward end in.

#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// A query that sees no key gets weights of zero, where Softmax gives NaN.
Value safe_softmax(Value scores, std::int64_t rank, std::int64_t axis) {
  const Value sees_nothing = equals(reduced("ReduceMax", scores, axis, true), -kInfinity);
  return where(sees_nothing, 0, softmax_along("Softmax", scores, rank, axis));
}

// A mask of -inf hides any score.
Value with_mask(Value scores, Value mask) {
  if (mask.dtype() == DType::kBool) return where(mask, scores, -kInfinity);
  const Value added = cast(mask, scores.dtype());
  return where(equals(added, -kInfinity), -kInfinity, scores + added);
}

Value map_attend(const Call& c) {
  if (!c.is("dropout_p", 0)) {
    c.refuse("with dropout",
             "no runtime would draw the same mask; call eval() on the module first");
  }
  const Value query = c.wide("query");
  const Value key = c.wide("key");
  const Value mask = c.tensor("mask");
  const Value keys_across = swapped(key, key.dim(), key.dim() - 2, key.dim() - 1);
  Value scores = node("MatMul", {query * c.scalar("scale", query.dtype()), keys_across});
  const std::int64_t rank = std::max({query.dim(), key.dim(), mask.defined() ? mask.dim() : 0});

  // Under a causal mask alone, every query sees the first key.
  if (c.flag("is_causal")) {
    scores = with_mask(scores, lower_triangle(c.graph(), extent(query, -2), extent(key, -2), 0));
  }
  const Value weights = mask.defined() ? safe_softmax(with_mask(scores, mask), rank, rank - 1)
                                       : softmax_along("Softmax", scores, rank, rank - 1);
  return node("MatMul", {weights, c.wide("value")});
}

Value map_safe_softmax(const Call& c) {
  const Value x = c.wide("input");
  return safe_softmax(x, x.dim(), c.axis("dim", x.dim()));
}

constexpr Mapping kMappings[] = {
    {"attend", map_attend},
    {"add_mask", [](const Call& c) { return with_mask(c.wide("scores"), c.tensor("mask")); }},
    {"safe_softmax", map_safe_softmax},
};

}  // namespace

Mappings attention_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
