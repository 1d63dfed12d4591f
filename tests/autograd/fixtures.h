// What the autograd tests share.

#pragma once

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {

using harness::has_elements;
using harness::throws;

inline Tensor leaf(const internal::Literal& values) {
  return tensor(values, {.dtype = DType::kFloat64, .requires_grad = true});
}

inline Tensor constant(const internal::Literal& values) {
  return tensor(values, {.dtype = DType::kFloat64});
}

inline void expect_two_derivatives(const autograd::CheckedFunction& function, TensorList inputs) {
  EXPECT_TRUE(autograd::gradcheck(function, inputs));
  EXPECT_TRUE(autograd::gradgradcheck(function, inputs));
}

}  // namespace tessera
