#include "tessera/ops/loss/arguments.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/core/operand.h"

namespace tessera::internal {

void check_floating(const Tensor& tensor, std::string_view name) {
  check(tensor.is_floating_point(), name, " must be floating point, got ", tensor.dtype());
}

void check_either_floating(const Tensor& input, const Tensor& target) {
  check(input.is_floating_point() || target.is_floating_point(),
        "input or target must be floating point, got ", input.dtype(), " and ", target.dtype());
}

void check_shaped_like_input(const Tensor& tensor, std::string_view name, const Tensor& input) {
  if (!tensor.defined()) return;
  check(tensor.sizes() == input.sizes(), name, " must have the shape of input, ", input.sizes(),
        ", got ", tensor.sizes());
}

void check_broadcasts_to_input(const Tensor& tensor, std::string_view name, const Tensor& input) {
  if (!tensor.defined()) return;
  check(broadcasts_to(tensor.sizes(), input.sizes()), name,
        " must broadcast to the shape of input, ", input.sizes(), ", got ", tensor.sizes());
}

DimVector common_sizes(const Tensor& input, const Tensor& target) {
  DimVector sizes = to_dims(input.sizes());
  check(broadcast_into(sizes, target.sizes()), "target must broadcast with input ", input.sizes(),
        ", got ", target.sizes());
  return sizes;
}

Tensor weight_or_one(const Tensor& weight) { return weight.defined() ? weight : wrap_number(1); }

DType curvature_dtype(const Tensor& input, const Tensor& target) {
  return compute_dtype(result_type({input, target}));
}

}  // namespace tessera::internal
