// The checks of scaled_dot_product_attention, and grouped queries as a broadcast.

#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/attention/arguments.h"
#include "tessera/ops/attention/scaled_dot_product_attention.gen.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/internal/attend.h"
#include "tessera/ops/random/coins.h"
#include "tessera/ops/repeat_interleave.h"
#include "tessera/ops/unflatten.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {
namespace {

void check_matrices(const Tensor& query, const Tensor& key, const Tensor& value, bool enable_gqa) {
  const std::int64_t rank = enable_gqa ? 3 : 2;
  const char* const leading = enable_gqa ? "[..., heads, " : "[..., ";
  check(query.dim() >= rank, "query must have shape ", leading, "L, E], got ", query.sizes());
  check(key.dim() >= rank && key.size(-1) == query.size(-1), "key must have shape ", leading,
        "S, E] with E = ", query.size(-1), " (the width of query), got ", key.sizes());
  check(value.dim() >= rank && value.size(-2) == key.size(-2), "value must have shape ", leading,
        "S, Ev] with S = ", key.size(-2), " (the length of key), got ", value.sizes());
}

// Widens `batch` by that of a key or value. Grouped heads count as the query's.
void join_batch(DimVector& batch, const Tensor& tensor, std::string_view name, bool enable_gqa) {
  DimVector own = to_dims(tensor.sizes().first(tensor.dim() - 2));
  if (enable_gqa) {
    check(own.back() > 0 && batch.back() % own.back() == 0, name,
          " must have a number of heads that divides ", batch.back(),
          " (that of query), got shape ", tensor.sizes());
    own.back() = 1;
  }
  const DimVector before = batch;
  check(broadcast_into(batch, own), name, " must have leading dimensions that broadcast with ",
        before, ", got shape ", tensor.sizes());
}

void check_mask(const Tensor& mask, IntList batch, const Tensor& query, const Tensor& key,
                bool is_causal) {
  attention::check_mask_dtype(mask, "attn_mask");
  check(!is_causal, "attn_mask must be None if is_causal is true, got shape ", mask.sizes());
  DimVector weights = to_dims(batch);
  weights.insert(weights.end(), {query.size(-2), key.size(-2)});
  check(broadcasts_to(mask.sizes(), weights), "attn_mask must broadcast to ", weights,
        " (the shape of the weights), got shape ", mask.sizes());
}

// A key or value with one head per group, or one for all, that broadcasts within the groups. It is
// copied only if key and value are grouped differently.
Tensor by_group(const Tensor& tensor, std::int64_t groups) {
  const std::int64_t heads = tensor.size(-3);
  const bool fits = heads == 1 || heads == groups;
  return unsqueeze(fits ? tensor : repeat_interleave(tensor, groups / heads, {.dim = -3}), -3);
}

Tensor within_groups(const Tensor& tensor, std::int64_t groups) {
  if (!tensor.defined() || tensor.dim() < 3) return tensor;
  const std::int64_t heads = tensor.size(-3);
  return heads == 1 ? unsqueeze(tensor, -3) : unflatten(tensor, -3, {groups, heads / groups});
}

}  // namespace

Tensor scaled_dot_product_attention_composite(const Tensor& query, const Tensor& key,
                                              const Tensor& value, const Tensor& attn_mask,
                                              double dropout_p, bool is_causal,
                                              std::optional<double> scale, bool enable_gqa) {
  attention::check_input_dtypes(query, key, value);
  check_matrices(query, key, value, enable_gqa);
  DimVector batch = to_dims(query.sizes().first(query.dim() - 2));
  join_batch(batch, key, "key", enable_gqa);
  join_batch(batch, value, "value", enable_gqa);
  if (attn_mask.defined()) check_mask(attn_mask, batch, query, key, is_causal);
  check_probability(dropout_p, "dropout_p");
  const double factor = scale.value_or(attention::default_scale(query.size(-1)));

  const auto broadcasts = [&](const Tensor& tensor) {
    return tensor.size(-3) == 1 || tensor.size(-3) == batch.back();
  };
  if (!enable_gqa || (broadcasts(key) && broadcasts(value))) {
    return attend(query, key, value, attn_mask, batch, is_causal, factor, dropout_p);
  }
  const std::int64_t groups = std::lcm(key.size(-3), value.size(-3));
  const std::int64_t heads = std::exchange(batch.back(), groups);
  batch.push_back(heads / groups);
  const Tensor output =
      attend(within_groups(query, groups), by_group(key, groups), by_group(value, groups),
             within_groups(attn_mask, groups), batch, is_causal, factor, dropout_p);
  return flatten(output, {.start_dim = -4, .end_dim = -3});
}

}  // namespace tessera::internal
