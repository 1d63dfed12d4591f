// What `linear` shares with its forms that end in an activation.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/linalg/gemm/activation.h"

namespace tessera::internal {

struct AffineImage {
  Tensor values;
  bool is_activated;
};

// Checks the arguments of `linear`, and computes it. An `activation` is for float32 or float64 on
// the CPU, and is applied only where the product's kernel can do so.
AffineImage affine_map(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const ProductActivation* activation = nullptr);

// Whether a composite operator may call that with an activation: also, nothing records or traces.
bool may_activate_in_product(const Tensor& input, const Tensor& weight, const Tensor& bias);

}  // namespace tessera::internal
