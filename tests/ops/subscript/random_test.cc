// Random cases against the plain reference.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/subscript/random_cases.h"
#include "tessera/tests/ops/subscript/reference.h"

namespace tessera::harness {
namespace {

TEST(RandomSubscripts, ReadAndWriteWhatTheReferenceDoes) {
  static constexpr std::array kDTypes = {DType::kBool,    DType::kUInt8,   DType::kInt16,
                                         DType::kInt64,   DType::kFloat32, DType::kFloat64,
                                         DType::kBFloat16};
  std::uint64_t seed = 0;
  for_each_instruction_set([&] {
    for_each_case(seed++, 500, kDTypes, [](const Case& c, CaseDraw& /*draw*/) {
      const Array input(c.input);
      EXPECT_TRUE(
          is_identical(index(c.input, c.indices), plain_index(input, c.indices).to_tensor()));
      for (const bool accumulate : {false, true}) {
        const Tensor expected =
            plain_index_put(input, c.indices, Array(c.values), accumulate).to_tensor();
        const Tensor target = replicate(c.input);
        EXPECT_TRUE(is_identical(index_put_(target, c.indices, c.values, accumulate), expected));
        // Nothing between the elements has changed.
        index_put_(target, {}, c.input);
        EXPECT_TRUE(memory_of(target) == memory_of(c.input));
      }
    });
  });
}

TEST(RandomSubscripts, HaveTheGradientsOfTheReference) {
  static constexpr std::array kDTypes = {DType::kFloat32, DType::kFloat64};
  for_each_case(100, 600, kDTypes, [](const Case& c, CaseDraw& draw) {
    const DType dtype = c.input.dtype();
    const Tensor input = c.input.requires_grad_();
    const Array zeros(input.sizes(), dtype);
    const Tensor incoming = draw.elements(c.places.sizes(), dtype);
    EXPECT_TRUE(is_close(
        autograd::grad({index(input, c.indices)}, {input}, {.grad_outputs = {incoming}})[0],
        plain_index_put(zeros, c.indices, Array(incoming), true), kExact));

    // Each element of the result comes from the input, marked -1, or from the value at that place.
    std::int64_t next = 0;
    const Array labels = generate(c.values.sizes(), DType::kInt64, [&](IntList) { return next++; });
    const Array unmarked = generate(input.sizes(), DType::kInt64, [](IntList) { return -1; });
    const Array sources = plain_index_put(unmarked, c.indices, labels, false);
    const Tensor outer = draw.elements(input.sizes(), dtype);
    Array for_input(outer);
    Array for_values(c.values.sizes(), dtype);
    for (std::int64_t i = 0; i < sources.numel(); ++i) {
      if (sources[i] < 0) continue;
      for_values[static_cast<std::int64_t>(sources[i])] += std::exchange(for_input[i], 0);
    }
    const Tensor values = c.values.requires_grad_();
    const std::vector<Tensor> actual = autograd::grad({index_put(input, c.indices, values)},
                                                      {input, values}, {.grad_outputs = {outer}});
    EXPECT_TRUE(is_close(actual[0], for_input, kExact));
    EXPECT_TRUE(is_close(actual[1], for_values, kExact));
  });
}

}  // namespace
}  // namespace tessera::harness
