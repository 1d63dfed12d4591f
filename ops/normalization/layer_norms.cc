// layer_norm and rms_norm, which normalise over the last dimensions.

#include <limits>

#include "tessera/ops/internal/standardize.h"
#include "tessera/ops/normalization/arguments.h"
#include "tessera/ops/normalization/grouping.h"
#include "tessera/ops/normalization/layer_norms.gen.h"

namespace tessera::internal {
namespace {

using normalization::Method;

void check_shapes(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                  const Tensor& bias) {
  normalization::check_floating(input);
  check(!normalized_shape.empty(), "normalized_shape must have at least one dimension, got []");
  check(input.dim() >= std::ssize(normalized_shape) &&
            input.sizes().last(normalized_shape.size()) == normalized_shape,
        "the shape of input must end in ", normalized_shape, " (normalized_shape), got ",
        input.sizes());
  normalization::check_shape(weight, "weight", normalized_shape, "normalized_shape");
  normalization::check_shape(bias, "bias", normalized_shape, "normalized_shape");
}

Tensor normalize_rows(Method method, const Tensor& input, IntList normalized_shape,
                      const Tensor& weight, const Tensor& bias, double eps) {
  const std::int64_t rows =
      normalization::product_of(input.sizes().first(input.dim() - normalized_shape.size()));
  return standardize(input, weight, bias, {}, {}, number_of(method),
                     {rows, 1, normalization::product_of(normalized_shape), 1}, 0, eps)
      .output;
}

}  // namespace

Tensor layer_norm_composite(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                            const Tensor& bias, double eps) {
  check_shapes(input, normalized_shape, weight, bias);
  normalization::check_dtype(weight, "weight", input);
  normalization::check_dtype(bias, "bias", input);
  return normalize_rows(Method::kLayer, input, normalized_shape, weight, bias, eps);
}

Tensor rms_norm_composite(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                          std::optional<double> eps) {
  check_shapes(input, normalized_shape, weight, {});
  const double epsilon = input.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                                          : std::numeric_limits<float>::epsilon();
  return normalize_rows(Method::kRms, input, normalized_shape, weight, {}, eps.value_or(epsilon));
}

}  // namespace tessera::internal
