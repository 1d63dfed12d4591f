// Holds a compiled function to what its original does.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/jit/compile.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensors&)>;
using CompiledFunction = jit::Compiled<Tensors(const Tensors&)>;

// For results that a fused loop sums, and gradients: it adds in another order.
inline constexpr Tolerance kSummed = {.relative = 8, .absolute = 8};

// Each program defines this, so that some tests serve both the CPU and a GPU.
Device test_device();

// A copy with the same strides and no history.
inline Tensor on_test_device(const Tensor& tensor) { return replicate(tensor, test_device()); }

// Seeded, on that device, and requires a gradient.
Tensor variable(IntList sizes, std::uint64_t seed, DType dtype = DType::kFloat32);

// Throws where it cannot trace, so that no test passes by running eagerly.
inline CompiledFunction strictly(Function function) {
  return CompiledFunction(std::move(function), {.strict = true});
}

// Both start from one seed and from copies of `inputs`. Their results, what they leave in the
// inputs and their gradients agree, in the call that traces and in the next.
::testing::AssertionResult agrees(const Function& eager, const Function& compiled,
                                  const Tensors& inputs, Tolerance results = kExact,
                                  Tolerance gradients = kSummed);

// The graph of a function that agrees with eager mode. It fails the test otherwise.
jit::Graph checked_graph(const Function& function, const Tensors& inputs,
                         Tolerance results = kExact);

// "linear linear fused"
std::string outline(const std::vector<jit::Step>& steps);

}  // namespace tessera::harness
