// Attention on a GPU, beside the CPU's in float64.

#pragma once

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/ops/scaled_dot_product_attention.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/attention/outcome.h"

namespace tessera::harness {

// The gradient of a score is the difference of two sums over the width.
inline constexpr Tolerance kTolerance = {.relative = 8, .absolute = 64};

inline Tensor gpu(const Tensor& x) { return x.defined() ? internal::on_device(x, kCUDA) : x; }

inline Tensor unit(IntList sizes, std::uint64_t seed, DType dtype = DType::kFloat32) {
  return uniform(sizes, -1, 1).make(dtype, seed);
}

// Of query, key, value and mask.
inline Outcome attend(TensorList inputs, ScaledDotProductAttentionOptions options = {}) {
  return outcome_of(
      [&](TensorList x) {
        options.attn_mask = x[3];
        return scaled_dot_product_attention(x[0], x[1], x[2], options);
      },
      inputs);
}

inline Outcome attend_on_gpu(TensorList x, const ScaledDotProductAttentionOptions& options = {}) {
  return attend({gpu(x[0]), gpu(x[1]), gpu(x[2]), gpu(x[3])}, options);
}

inline void compare(const std::vector<Tensor>& inputs,
                    const ScaledDotProductAttentionOptions& options = {}) {
  SCOPED_TRACE(::testing::Message() << inputs[0].dtype() << inputs[0].sizes() << " and "
                                    << inputs[2].sizes() << " causal " << options.is_causal);
  std::vector<Tensor> wide = inputs;
  for (Tensor& x : wide) {
    if (x.defined() && x.is_floating_point()) x = to(x, DType::kFloat64);
  }
  expect_close(attend_on_gpu(inputs, options), attend(wide, options), kTolerance);
}

}  // namespace tessera::harness
