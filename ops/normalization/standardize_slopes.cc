// The gradients of a normalisation in operators, for a backward pass that is being recorded.
//
// The saved frame, as a constant, takes the input to about mean 0 and variance 1. The statistics
// are then taken again, differentiably, of numbers whose powers stay in range.

#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/normalization/grouping.h"
#include "tessera/ops/normalization/standardize_slopes.gen.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"

namespace tessera::internal {
namespace {

using normalization::Grouping;
using normalization::Method;

// The dimensions of [samples, groups, channels, positions] that a set extends over.
DimVector set_dims(const Grouping& grouping) {
  if (grouping.pools_samples()) return {0, 3};
  return grouping.method == Method::kUnit ? DimVector{2} : DimVector{2, 3};
}

}  // namespace

StandardizeSlopesResult standardize_slopes_composite(const Tensor& grad_output, const Tensor& input,
                                                     const Tensor& weight, const Tensor& statistics,
                                                     std::int64_t method, IntList shape, double eps,
                                                     bool of_input, IntList weight_size,
                                                     IntList bias_size) {
  const Grouping grouping(method, shape);
  const DimVector dims = set_dims(grouping);
  const DType compute = compute_dtype(input.dtype());
  const Tensor grad = reshape(to(grad_output, compute), shape);
  Tensor z = reshape(to(input, compute), shape);
  Tensor slope = grad;
  if (weight.defined()) {
    slope = grad * reshape(to(weight, compute), {grouping.groups, grouping.channels, 1});
  }

  if (input.numel() > 0) {
    DimVector per_set = to_dims(shape);
    for (const std::int64_t dim : dims) per_set[dim] = 1;
    const auto saved = [&](normalization::Statistic which) {
      return reshape(select(detach(statistics), 0, which), per_set);
    };
    const Tensor scale = saved(normalization::kScale);
    const Tensor gain = saved(normalization::kGain);
    Tensor factor = scale * gain;
    z = (z * scale - saved(normalization::kPivot)) * gain;
    if (grouping.method != Method::kRunning) {
      const Tensor feedback =
          grouping.saves_feedback() ? saved(normalization::kFeedback) : Tensor();
      const auto fed_back = [&](const Tensor& x) {
        return feedback.defined() ? x * feedback : x * grouping.shared_feedback();
      };
      if (grouping.centres()) {
        z = z - mean(z, dims, /*keepdim=*/true);
        slope = slope - mean(slope, dims, /*keepdim=*/true);
      }
      // What eps contributes to the square of the divisor, which is about 1 here.
      const Tensor rest = grouping.method == Method::kUnit ? 1 - feedback : factor * eps * factor;
      const Tensor correction = rsqrt(fed_back(sum(z * z, dims, /*keepdim=*/true)) + rest);
      z = z * correction;
      factor = factor * correction;
      if (of_input) slope = slope - z * sum(fed_back(slope * z), dims, /*keepdim=*/true);
    }
    if (of_input) slope = slope * factor;
  }

  StandardizeSlopesResult result;
  if (of_input) result.grad_input = reshape(slope, input.sizes());
  if (!weight_size.empty()) result.grad_weight = reshape(sum(grad * z, {0, 3}), weight_size);
  if (!bias_size.empty()) result.grad_bias = reshape(sum(grad, {0, 3}), bias_size);
  return result;
}

}  // namespace tessera::internal
