// Assertions on tensors, for written tests. A failure names the first element that differs.
//
//   const Tensor x = uniform({3, 4}).make(DType::kFloat64);
//   EXPECT_TRUE(has_elements(y, {{1, 2}, {3, kNaN}}));
//   EXPECT_TRUE(is_close(y, expected, {.relative = 4}));
//   EXPECT_TRUE(throws([&] { sum(x, 2); }, "sum: dim must be in [-2, 1], got 2"));

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"

#include "tessera/core/tensor.h"
#include "tessera/tests/harness/array.h"
#include "tessera/tests/harness/dtype_set.h"
#include "tessera/tests/harness/input.h"
#include "tessera/tests/harness/layout.h"
#include "tessera/tests/harness/tolerance.h"

namespace tessera::harness {

// The shape and the elements are these, once they are rounded to the dtype of `actual`.
::testing::AssertionResult has_elements(const Tensor& actual, const internal::Literal& expected,
                                        Tolerance tolerance = kExact);

// The shapes are equal, and the elements within the tolerance for the dtype of `actual`.
::testing::AssertionResult is_close(const Tensor& actual, const Array& expected,
                                    Tolerance tolerance = {});
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                    Tolerance tolerance = {});

// The shapes, dtypes and elements are equal. NaN equals NaN, and -0 differs from 0.
::testing::AssertionResult is_identical(const Tensor& actual, const Tensor& expected);

// `action` throws an Error whose message contains `message`.
::testing::AssertionResult throws(absl::FunctionRef<void()> action, std::string_view message);

// The warnings that `action` gives.
std::vector<std::string> warnings_of(absl::FunctionRef<void()> action);

// Runs `action` once with each instruction set that this processor has. Failures say which.
void for_each_instruction_set(absl::FunctionRef<void()> action);

}  // namespace tessera::harness
