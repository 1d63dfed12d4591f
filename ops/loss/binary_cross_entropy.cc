// binary_cross_entropy, on probabilities and on logits.

#include <cmath>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/internal/bernoulli_nll.h"
#include "tessera/ops/internal/weighted_curvature.h"
#include "tessera/ops/loss/arguments.h"
#include "tessera/ops/loss/bernoulli_constants.h"
#include "tessera/ops/loss/binary_cross_entropy.gen.h"
#include "tessera/ops/loss/pointwise_sum.h"
#include "tessera/ops/loss/probabilities_gpu.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/wrapper/value_check.h"

namespace tessera::internal {
namespace {

// The result has the dtype of `target`, as in PyTorch.
Tensor reduced_nll(const Tensor& input, const Tensor& target, const Tensor& weight,
                   const Tensor& pos_weight, bool logits, Reduction reduction) {
  check_floating(input, "input");
  check_floating(target, "target");
  check_shaped_like_input(target, "target", input);
  check_broadcasts_to_input(weight, "weight", input);
  check_broadcasts_to_input(pos_weight, "pos_weight", input);
  const Tensor w = weight_or_one(weight);
  const Tensor p = weight_or_one(pos_weight);
  const Tensor loss =
      reduction == Reduction::kNone
          ? bernoulli_nll(input, target, w, p, logits)
          : bernoulli_nll_sum(input, target, w, p, logits, divisor_for(reduction, input.sizes()));
  return to(loss, target.dtype());
}

void check_probabilities(const Tensor& tensor, std::string_view name) {
  for (const double value : tensor.to_vector<double>()) {
    check(value >= 0 && value <= 1, "the elements of ", name, " must be in [0, 1], got ", value);
  }
}

// A term is NaN if an argument is out of range, so valid arguments need not be read again.
void check_range(TensorList tensors) {
  const Tensor& input = tensors[0];
  const Tensor& target = tensors[1];
  const Tensor& loss = tensors[2];
  if (loss.is_cuda()) {
    cuda::report_improbable(input, target, loss);
  } else if (std::isnan((loss.dim() == 0 ? loss : sum(loss.detach())).item<double>())) {
    check_probabilities(input, "input");
    check_probabilities(target, "target");
  }
}

constexpr TracedOperator kRangeCheck = value_check<check_range>("binary_cross_entropy");

Tensor curvature_of_probabilities(const Tensor& x, const Tensor& y, bool mixed) {
  const Tensor variance = clamp(x * (1 - x), {.min = functor::kMinVariance});
  return mixed ? -1 / variance : (square(x - y) + y * (1 - y)) / square(variance);
}

Tensor curvature_of_logits(const Tensor& x, const Tensor& y, const Tensor& pos_weight, bool mixed) {
  const Tensor of_one = sigmoid(x);
  const Tensor of_zero = sigmoid(-x);
  if (mixed) return -(of_one + pos_weight * of_zero);
  return weighted_curvature(of_one, of_zero, y, pos_weight) + (1 - y) * of_one * of_zero;
}

}  // namespace

Tensor binary_cross_entropy_composite(const Tensor& input, const Tensor& target,
                                      const Tensor& weight, Reduction reduction) {
  check(target.dtype() == input.dtype(), "target must have the dtype of input, ", input.dtype(),
        ", got ", target.dtype());
  Tensor loss = reduced_nll(input, target, weight, /*pos_weight=*/{}, /*logits=*/false, reduction);
  check_values<check_range>(kRangeCheck, {input, target, loss});
  return loss;
}

Tensor binary_cross_entropy_with_logits_composite(const Tensor& input, const Tensor& target,
                                                  const Tensor& weight, Reduction reduction,
                                                  const Tensor& pos_weight) {
  return reduced_nll(input, target, weight, pos_weight, /*logits=*/true, reduction);
}

Tensor bernoulli_nll_sum_kernel(const Tensor& input, const Tensor& target, const Tensor& weight,
                                const Tensor& pos_weight, bool logits, double divisor) {
  return pointwise_sum(kBernoulliNllPointwise, {input, target, weight, pos_weight, Scalar(logits)},
                       divisor, cuda::bernoulli_nll_sum_kernels);
}

Tensor bernoulli_nll_curvature_composite(const Tensor& input, const Tensor& target,
                                         const Tensor& pos_weight, bool logits, bool mixed) {
  const DType dtype = curvature_dtype(input, target);
  const Tensor x = to(input, dtype);
  const Tensor y = to(target, dtype);
  return logits ? curvature_of_logits(x, y, pos_weight, mixed)
                : curvature_of_probabilities(x, y, mixed);
}

}  // namespace tessera::internal
