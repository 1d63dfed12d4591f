// The gradients of nll_loss and cross_entropy in plain operators, which can be differentiated
// again.
//
// Both losses are -sum(weight * shares * scores) over the classes, where the scores are the input
// or its log_softmax, and the shares are the smoothed probabilities or one-hot labels.

#include <algorithm>

#include "tessera/core/internal/shape.h"
#include "tessera/core/operand.h"
#include "tessera/ops/add.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/internal/weighted_curvature.h"
#include "tessera/ops/log_softmax.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ne.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/softmax.h"
#include "tessera/ops/softmax/class_gradients.gen.h"
#include "tessera/ops/softmax/class_loss.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"

namespace tessera::internal {
namespace {

// Zero if any factor is.
Tensor product(const Tensor& a, const Tensor& b, const Tensor& c = wrap_number(1)) {
  return weighted_curvature(a, b, c, wrap_number(1));
}

// The factors of a loss, in the dtype of its arithmetic. Each broadcasts to the input.
struct Factors {
  Factors(const Tensor& grad_output, IntList sizes, const Tensor& target, const Tensor& weight,
          std::int64_t ignore_index, Reduction reduction, double smoothing)
      : dim(class_dim_of(sizes)), dtype(compute_dtype(grad_output.dtype())) {
    const std::int64_t classes = sizes[dim];
    DimVector per_class(sizes.size(), 1);
    per_class[dim] = classes;
    DimVector per_sample = to_dims(sizes);
    per_sample[dim] = 1;
    const double floor = classes == 0 ? 0 : smoothing / static_cast<double>(classes);

    weights = weight.defined() ? reshape(to(weight, dtype), per_class) : wrap_number(1);
    grads = to(grad_output, dtype);
    if (reduction == Reduction::kNone) grads = reshape(grads, per_sample);
    if (target.is_floating_point()) {
      shares = to(target, dtype) * (1 - smoothing) + floor;
      if (reduction != Reduction::kMean) return;
      grads = grads / std::max<std::int64_t>(checked_numel(per_sample), 1);
    } else {
      const Tensor labels = reshape(target, per_sample);
      const Tensor taken = to(ne(labels, ignore_index), dtype);
      one_hot =
          eq(labels, reshape(arange(classes, {.device = target.device()}), per_class)) * taken;
      shares = one_hot * (1 - smoothing) + taken * floor;
      if (reduction != Reduction::kMean) return;
      // If no sample takes part, every share is zero, and 0 / 0 must stay out of the graph.
      grads = grads / where(eq(sum(taken), 0), 1, sum(one_hot * weights));
    }
  }

  std::int64_t dim;
  DType dtype;
  Tensor weights;
  Tensor shares;
  Tensor one_hot;  // undefined for probabilities
  Tensor grads;    // of each sample's loss
};

Tensor sum_per_class(const Tensor& terms) {
  if (terms.dim() == 1) return terms;
  DimVector dims = {0};
  for (std::int64_t d = 2; d < terms.dim(); ++d) dims.push_back(d);
  return sum(terms, dims);
}

}  // namespace

Tensor nll_loss_gradient_composite(const Tensor& grad_output, IntList size, const Tensor& target,
                                   const Tensor& weight, std::int64_t ignore_index,
                                   Reduction reduction) {
  const Factors f(grad_output, size, target, weight, ignore_index, reduction, 0);
  return to(product(-f.grads, f.weights, f.shares), grad_output.dtype());
}

Tensor cross_entropy_gradient_composite(const Tensor& grad_output, const Tensor& input,
                                        const Tensor& target, const Tensor& weight,
                                        std::int64_t ignore_index, Reduction reduction,
                                        double label_smoothing, bool by_target) {
  const Factors f(grad_output, input.sizes(), target, weight, ignore_index, reduction,
                  label_smoothing);
  if (by_target) {
    const Tensor scores = log_softmax(input, f.dim, f.dtype);
    return to(product(f.grads * (label_smoothing - 1), f.weights, scores), target.dtype());
  }
  const Tensor parts = product(f.grads, f.weights, f.shares);
  return to(product(sum(parts, f.dim, true), softmax(input, f.dim, f.dtype)) - parts,
            input.dtype());
}

Tensor class_weight_backward_composite(const Tensor& grad_output, const Tensor& input,
                                       const Tensor& target, const Tensor& weight,
                                       const Tensor& output, std::int64_t ignore_index,
                                       Reduction reduction, double label_smoothing, bool logits) {
  const Factors f(grad_output, input.sizes(), target, weight, ignore_index, reduction,
                  label_smoothing);
  const Tensor scores = logits ? log_softmax(input, f.dim, f.dtype) : to(input, f.dtype);
  Tensor gradient = sum_per_class(product(-f.grads, f.shares, scores));
  if (reduction != Reduction::kMean || !f.one_hot.defined()) return gradient;
  // The weights of the labels also make up the divisor.
  return gradient - product(f.grads, to(output, f.dtype), sum_per_class(f.one_hot));
}

}  // namespace tessera::internal
