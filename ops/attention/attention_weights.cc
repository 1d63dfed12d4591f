#include <limits>

#include "tessera/ops/attention/attention_weights.gen.h"
#include "tessera/ops/internal/add_mask.h"
#include "tessera/ops/internal/safe_softmax.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/tril.h"
#include "tessera/ops/where.h"

namespace tessera::internal {

Tensor attention_weights_composite(const Tensor& query, const Tensor& key, const Tensor& mask,
                                   bool is_causal, DType dtype) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  Tensor scores = to(matmul(query, transpose(key, -2, -1)), dtype);
  if (mask.defined()) {
    scores =
        mask.is_floating_point() ? add_mask(scores, to(mask, dtype)) : where(mask, scores, kHidden);
  }
  if (is_causal) {
    const TensorOptions bools = {.dtype = DType::kBool, .device = query.device()};
    scores = where(tril(ones(scores.sizes().last(2), bools)), scores, kHidden);
  }
  return safe_softmax(scores, -1);
}

}  // namespace tessera::internal
