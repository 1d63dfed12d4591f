// Calls in 16-bit floats that are large enough for the kernels of sm_90. Other GPUs must pass too.

#include <cmath>
#include <cstdint>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/cuda/device.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/transpose.h"
#include "tessera/tests/ops/attention/gpu_outcome.h"

namespace tessera::harness {
namespace {

using std::int64_t;

constexpr DType k16BitFloats[] = {DType::kBFloat16, DType::kFloat16};

// So many that the blocks have unequal numbers of turns.
int64_t many_heads() { return cuda::device_properties().multiprocessors + 1; }

std::vector<Tensor> draw(int64_t queries, int64_t keys, int64_t key_width, int64_t value_width,
                         DType dtype) {
  return {uniform({many_heads(), queries, key_width}, -4, 4).make(dtype, 1),
          unit({many_heads(), keys, key_width}, 2, dtype),
          unit({many_heads(), keys, value_width}, 3, dtype), Tensor()};
}

TEST(CudaLargeAttention, MatchesTheCpuAtBothWidths) {
  for (const DType dtype : k16BitFloats) {
    compare(draw(70, 260, 64, 40, dtype));
    compare(draw(130, 65, 72, 128, dtype), {.scale = 0.25});
  }
}

TEST(CudaLargeAttention, HidesLaterKeys) {
  compare(draw(270, 270, 16, 16, DType::kBFloat16), {.is_causal = true});
  compare(draw(200, 70, 128, 8, DType::kFloat16), {.is_causal = true});
  compare(draw(70, 200, 8, 8, DType::kFloat16), {.is_causal = true});
}

TEST(CudaLargeAttention, TakesMasksOfEveryShapeAndDType) {
  std::vector<Tensor> inputs = draw(70, 140, 8, 72, DType::kBFloat16);
  const auto check = [&](const Tensor& terms) {
    const auto run = [&](const auto& moved) {
      return outcome_of(
          [&](TensorList x) {
            return scaled_dot_product_attention(x[0], x[1], x[2], moved(terms));
          },
          {moved(inputs[0]), moved(inputs[1]), moved(inputs[2])});
    };
    const auto widened = [](const Tensor& x) {
      return x.is_floating_point() ? to(x, DType::kFloat64) : x;
    };
    expect_close(run(gpu), run(widened), kTolerance);
  };
  for (const Ints& sizes : {Ints{many_heads(), 1, 140}, {70, 140}}) {
    // The last tile of keys gets no weight.
    const auto terms = computed(sizes, [](IntList at) -> Real {
      if (at.back() > 120) return at[0] % 2 == 0 ? -kInf : -1e9;
      return at.back() % 7 == 0 ? -kInf : (at[0] + at.back()) % 5 / 2.0;
    });
    check(terms.make(DType::kFloat32));
    check(terms.make(DType::kBFloat16));
    check(mask(sizes).make());
  }
  inputs = draw(70, 140, 8, 8, DType::kFloat16);
  check(mask({140}).make());
  check(mul(mask({70, 1}).make(), mask({140}).make()));  // some queries see nothing
  inputs[3] = unit({140}, 4);                            // which wants a gradient
  compare(inputs);
}

TEST(CudaLargeAttention, DropsWhatTheCpuDrops) {
  compare(draw(70, 131, 8, 8, DType::kBFloat16), {.dropout_p = 0.3});
  compare(draw(140, 140, 72, 8, DType::kFloat16), {.dropout_p = 0.5, .is_causal = true});
  std::vector<Tensor> inputs = draw(66, 80, 8, 8, DType::kBFloat16);
  inputs[3] = mask({many_heads(), 1, 80}).make();
  compare(inputs, {.dropout_p = 0.1});
  compare(inputs, {.dropout_p = 1});
}

TEST(CudaLargeAttention, ReadsSharedAndInterleavedHeads) {
  constexpr DType kDType = DType::kBFloat16;
  const int64_t batch = many_heads() / 4 + 1;
  compare({transpose(unit({batch, 66, 4, 8}, 1, kDType), 1, 2), unit({batch, 2, 80, 8}, 2, kDType),
           narrow(unit({1, 2, 80, 32}, 3, kDType), 3, 8, 16), Tensor()},
          {.enable_gqa = true});
}

TEST(CudaLargeAttention, LeavesUnalignedRowsToOtherKernels) {
  std::vector<Tensor> inputs = draw(66, 66, 8, 12, DType::kBFloat16);
  for (Tensor& input : inputs) input = gpu(input);
  const Tensor value = narrow(inputs[2], 2, 4, 8);
  expect_close(attend({inputs[0], inputs[1], value, Tensor()}),
               attend({to(inputs[0], DType::kFloat64), to(inputs[1], DType::kFloat64),
                       to(value, DType::kFloat64), Tensor()}),
               kTolerance);
}

TEST(CudaLargeAttention, MayBeTheFirstCallOfAThread) {
  const Tensor x = gpu(draw(66, 66, 8, 8, DType::kBFloat16)[0]);
  const auto run = [&] { return scaled_dot_product_attention(x, x, x); };
  const Tensor expected = run();
  run();  // leaves its memory in the cache
  std::thread([&] { EXPECT_TRUE(is_identical(run(), expected)); }).join();
}

TEST(CudaLargeAttention, GivesEachGradientAlone) {
  const std::vector<Tensor> inputs = draw(66, 130, 8, 8, DType::kBFloat16);
  const Outcome all = attend_on_gpu(inputs);
  for (int wanted = 0; wanted < 3; ++wanted) {
    const auto of_one = [&](TensorList x) {
      std::vector<Tensor> arguments = {gpu(inputs[0]), gpu(inputs[1]), gpu(inputs[2])};
      arguments[wanted] = x[0];
      return scaled_dot_product_attention(arguments[0], arguments[1], arguments[2]);
    };
    expect_identical(outcome_of(of_one, {gpu(inputs[wanted])}), {all[0], all[1 + wanted]});
  }
}

// The slopes grow from tile to tile, and are far outside the range of float16.
TEST(CudaLargeAttention, DifferentiatesFloat16AtAnyMagnitude) {
  constexpr int64_t kLength = 130;
  const Tensor growth =
      computed({kLength, 1}, [](IntList at) { return std::exp2(at[0] / 16.0 - 8); }).make();
  for (const double size : {1e-3, 1e3}) {
    const auto gradients = [&](Device device, DType dtype) {
      const auto on = [&](double bound, std::uint64_t seed, const Tensor& factor) {
        const Tensor x = mul(
            uniform({many_heads(), kLength, 8}, -bound, bound).make(DType::kFloat32, seed), factor);
        return internal::on_device(to(to(x, DType::kFloat16), dtype), device);
      };
      const Tensor one = tensor({1.0F});
      const Tensor query = on(1 / size, 1, one).requires_grad_();
      const Tensor key = on(1 / size, 2, one).requires_grad_();
      const Tensor y =
          scaled_dot_product_attention(query, key, on(size, 3, growth), {.scale = size * size});
      Outcome outcome =
          autograd::grad(y, {query, key}, {.grad_outputs = {on(size < 1 ? 1 : 1e-1, 4, growth)}});
      return outcome;
    };
    expect_close(gradients(kCUDA, DType::kFloat16), gradients(kCPU, DType::kFloat64), kTolerance);
  }
}

TEST(CudaLargeAttention, RedoesHeadsWithHugeScores) {
  std::vector<Tensor> inputs = draw(66, 66, 8, 8, DType::kBFloat16);
  const Outcome before = attend_on_gpu(inputs);
  const Tensor factors = computed({many_heads(), 1, 1}, [](IntList at) {
                           return at[0] == 0 ? 0x1p40 : 1;
                         }).make(DType::kBFloat16);
  inputs[0] = mul(inputs[0], factors);
  compare(inputs);
  const Outcome after = attend_on_gpu(inputs);
  for (std::size_t i = 0; i < after.size(); ++i) {
    const int64_t others = many_heads() - 1;
    EXPECT_TRUE(is_identical(narrow(after[i], 0, 1, others), narrow(before[i], 0, 1, others)));
  }
}

TEST(CudaLargeAttention, IgnoresHiddenKeysThatAreNotFinite) {
  for (const DType dtype : k16BitFloats) {
    const std::vector<Tensor> inputs = draw(70, 130, 8, 8, dtype);
    fill_(narrow(inputs[1], 1, 70, 60), kInf);
    fill_(narrow(inputs[2], 1, 70, 60), kNaN);
    compare(inputs, {.is_causal = true});
  }
}

TEST(CudaLargeAttention, ShowsANaNToTheQueriesThatSeeIt) {
  for (const int spoiled : {1, 2}) {
    const std::vector<Tensor> inputs = draw(130, 130, 8, 8, DType::kBFloat16);
    fill_(narrow(narrow(inputs[spoiled], 0, 1, 1), 1, 100, 1), kNaN);
    const auto run = [](TensorList x) {
      return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true});
    };
    expect_close({run({gpu(inputs[0]), gpu(inputs[1]), gpu(inputs[2])})},
                 {run({to(inputs[0], DType::kFloat64), to(inputs[1], DType::kFloat64),
                       to(inputs[2], DType::kFloat64)})},
                 kTolerance);
  }
}

TEST(CudaLargeAttention, DoesNotOverflowOnTheWay) {
  const std::vector<Tensor> inputs = draw(66, 66, 8, 8, DType::kBFloat16);
  fill_(inputs[2], 3e38);
  const Tensor value = gpu(inputs[2]);
  EXPECT_TRUE(
      is_identical(scaled_dot_product_attention(gpu(inputs[0]), gpu(inputs[1]), value), value));
}

}  // namespace
}  // namespace tessera::harness
