// The defaults of nan_to_num, which depend on the dtype.

#include <limits>
#include <optional>

#include "tessera/ops/internal/replace_nonfinite.h"
#include "tessera/ops/unary/nan_to_num.gen.h"

namespace tessera::internal {
namespace {

double largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  if (dtype == DType::kFloat32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

struct Replacements {
  Scalar nan;
  Scalar posinf;
  Scalar neginf;
};

Replacements replacements_for(DType dtype, std::optional<double> nan, std::optional<double> posinf,
                              std::optional<double> neginf) {
  if (!is_floating_point(dtype)) return {};  // none is used, so none needs to fit
  const double largest = largest_finite(dtype);
  return {.nan = nan.value_or(0),
          .posinf = posinf.value_or(largest),
          .neginf = neginf.value_or(-largest)};
}

}  // namespace

Tensor nan_to_num_kernel(const Tensor& input, std::optional<double> nan,
                         std::optional<double> posinf, std::optional<double> neginf) {
  const Replacements with = replacements_for(input.dtype(), nan, posinf, neginf);
  return replace_nonfinite(input, with.nan, with.posinf, with.neginf);
}

void nan_to_num_inplace_kernel(const Tensor& input, std::optional<double> nan,
                               std::optional<double> posinf, std::optional<double> neginf) {
  const Replacements with = replacements_for(input.dtype(), nan, posinf, neginf);
  replace_nonfinite_(input, with.nan, with.posinf, with.neginf);
}

}  // namespace tessera::internal
