// What the losses ask of their arguments, and do to them.

#pragma once

#include <string_view>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

void check_floating(const Tensor& tensor, std::string_view name);
void check_either_floating(const Tensor& input, const Tensor& target);

// These two pass an undefined tensor.
void check_shaped_like_input(const Tensor& tensor, std::string_view name, const Tensor& input);
void check_broadcasts_to_input(const Tensor& tensor, std::string_view name, const Tensor& input);

// The shape that the two broadcast to, or an error.
DimVector common_sizes(const Tensor& input, const Tensor& target);

// `weight`, or the number 1 if it is undefined.
Tensor weight_or_one(const Tensor& weight);

// The dtype for second derivatives. Their intermediate values would overflow float16.
DType curvature_dtype(const Tensor& input, const Tensor& target);

}  // namespace tessera::internal
