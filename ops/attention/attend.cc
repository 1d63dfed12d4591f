#include <cstdint>

#include "tessera/core/grad_mode.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/attention/attend.gen.h"
#include "tessera/ops/internal/blocked_attention.h"
#include "tessera/ops/internal/dropout_key.h"

namespace tessera::internal {

Tensor attend_composite(const Tensor& query, const Tensor& key, const Tensor& value,
                        const Tensor& mask, IntList batch, bool is_causal, double scale,
                        double dropout_p) {
  Tensor coins;
  if (dropout_p > 0) {
    DimVector weights = to_dims(batch);
    weights.insert(weights.end(), {query.size(-2), key.size(-2)});
    coins = dropout_key(checked_numel(weights));
  }
  // The gradients of the scores are differences from the output, so they need it unrounded.
  const bool saves_output = is_grad_enabled() && (query.requires_grad() || key.requires_grad() ||
                                                  (mask.defined() && mask.requires_grad()));
  const DType dtype = saves_output ? compute_dtype(query.dtype()) : query.dtype();
  const BlockedAttentionResult result =
      blocked_attention(query, key, value, mask, batch, is_causal, scale, coins, dropout_p, dtype);
  return result.rounded.defined() ? result.rounded : result.output;
}

}  // namespace tessera::internal
