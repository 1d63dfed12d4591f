#include "tessera/core/internal/shape.h"
#include "tessera/ops/attention/attention_backward_by_weights.gen.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/internal/attention_weights.h"
#include "tessera/ops/internal/dropout_with_key.h"
#include "tessera/ops/internal/softmax_backward.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"

namespace tessera::internal {

AttentionBackwardByWeightsResult attention_backward_by_weights_composite(
    const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& mask, bool is_causal, double scale, const Tensor& coins, double dropout_p,
    bool of_query, bool of_key, bool of_value, bool of_mask) {
  const auto widened = [](const Tensor& x) { return to(x, compute_dtype(x.dtype())); };
  const auto transposed = [](const Tensor& x) { return transpose(x, -2, -1); };
  const auto dropped = [&](const Tensor& x) {
    return dropout_p > 0 ? dropout_with_key(x, coins, dropout_p) : x;
  };
  const Tensor grad = widened(grad_output);
  DimVector sizes = to_dims(grad.sizes());
  sizes.back() = key.size(-2);
  // Second derivatives magnify the error of a large score, so its sum has digits to spare.
  const DType precise = is_16bit_float(query.dtype()) ? DType::kFloat32 : DType::kFloat64;
  const Tensor weights = expand(attention_weights(mul(to(query, precise), scale), to(key, precise),
                                                  mask, is_causal, grad.dtype()),
                                sizes);

  AttentionBackwardByWeightsResult result;
  if (of_value) result.for_value = matmul(transposed(dropped(weights)), grad);
  if (!of_query && !of_key && !of_mask) return result;
  const Tensor slopes =
      softmax_backward(dropped(matmul(grad, transposed(widened(value)))), weights, -1);
  if (of_query) result.for_query = mul(matmul(slopes, widened(key)), scale);
  if (of_key) result.for_key = mul(matmul(transposed(slopes), widened(query)), scale);
  if (of_mask) result.for_mask = slopes;
  return result;
}

}  // namespace tessera::internal
