// Seeded random programs give eager mode's values and gradients.
//
// A program draws its next operation from what it has so far, so it is a function of its seed and
// of the shapes that it is called with.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>
#include <string>

#include "gtest/gtest.h"

#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/cumsum.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/unsqueeze.h"
#include "tessera/ops/where.h"
#include "tessera/ops/zeros_like.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

enum class Kind : std::uint8_t {
  kExactValues,  // any dtype and any value; no sums and no gradients, so every bit is eager mode's
  kGradients,    // float64, with sums
  kNotFinite,    // the same with NaN and infinities
};

class Program {
 public:
  Program(Kind kind, std::uint64_t seed, Tensors inputs)
      : kind_(kind), engine_(seed), values_(std::move(inputs)) {}

  Tensors run() {
    for (std::int64_t steps = 4 + below(24); steps > 0; --steps) {
      const std::int64_t choice = below(10);
      const Tensor x = any();
      values_.push_back(choice < 4   ? compute(x, partner_of(x))
                        : choice < 7 ? view(x)
                        : choice < 9 ? write(x)
                                     : reduce_or_join(x));
    }
    return {values_.back(), any(), any()};
  }

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }

  // Mostly a recent one, so that chains form.
  Tensor any() {
    const std::int64_t count = std::ssize(values_);
    return values_[count - 1 - below(below(3) == 0 ? count : std::min<std::int64_t>(count, 3))];
  }

  Tensor partner_of(const Tensor& x) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Tensor other = any();
      if (internal::broadcasts_to(other.sizes(), x.sizes())) return other;
    }
    return x;
  }

  Tensor compute(const Tensor& x, const Tensor& y) {
    constexpr DType kDTypes[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16,
                                 DType::kBFloat16};
    switch (below(11)) {
      case 0:
        return add(y, x, {.alpha = 2});
      case 1:
        return x * tanh(y);
      case 2:
        return x / (sigmoid(y) + 1);
      case 3:
        return maximum(x, y * 3);
      case 4:
        return where(x > y, x, 0.25);
      case 5:
        return relu(x - 1);
      case 6:
        return dropout(sigmoid(x), 0.4);
      case 7:
        return kind_ == Kind::kExactValues ? to(x, kDTypes[below(4)]) : -x;
      case 8:
        return kind_ == Kind::kExactValues ? to(x > 0.5, DType::kInt8) * 100 + 100 : clone(x);
      case 9:
        return x.detach() * y;
      default:
        return zeros_like(x) - y;
    }
  }

  Tensor view(const Tensor& x) {
    if (x.dim() == 0) return unsqueeze(x, 0);
    const std::int64_t dim = below(x.dim());
    const std::int64_t start = below(x.size(dim));
    switch (below(7)) {
      case 0:
        return transpose(x, dim, below(x.dim()));
      case 1:
        return select(x, dim, start);
      case 2:
        return flatten(x);
      case 3: {
        std::vector<std::int64_t> sizes = x.sizes().to_vector();
        sizes.insert(sizes.begin(), x.dim() < 4 ? 2 : 1);
        return expand(x, sizes);
      }
      default: {
        const std::int64_t end = start + 1 + below(x.size(dim) - start);
        return slice(x, dim, {.start = below(2) * start, .end = end, .step = 1 + below(2)});
      }
    }
  }

  // With gradients, only what no derivative has saved may be written to.
  Tensor write(const Tensor& x) {
    const bool has_history = kind_ != Kind::kExactValues;
    const bool is_writable = !has_history && !internal::overlaps_itself(x.sizes(), x.strides());
    Tensor whole = is_writable ? x : clone(x);
    for (std::int64_t writes = 1 + below(3); writes > 0; --writes) {
      const Tensor part = below(4) == 0 ? whole : view(whole);
      if (internal::overlaps_itself(part.sizes(), part.strides())) continue;
      const Tensor source = partner_of(part);
      if (below(4) == 0 || (has_history && source.is_same(part))) {
        fill_(part, 2);
      } else if (source.is_floating_point() && !part.is_floating_point()) {
        mul_(part, 3);
      } else {
        below(2) == 0 ? add_(part, source) : copy_(part, source);
      }
    }
    return whole;
  }

  Tensor reduce_or_join(const Tensor& x) {
    if (x.dim() == 0) return x;
    const std::int64_t dim = below(x.dim());
    const std::int64_t choice = below(kind_ == Kind::kExactValues ? 2 : 5);
    if (choice == 0) return cumsum(x, dim);
    if (choice == 1) return x.numel() < 5000 ? cat({x, x}, dim) : x;
    return sum(tanh(x), dim, {.keepdim = choice == 2});
  }

  Kind kind_;
  std::mt19937_64 engine_;
  Tensors values_;
};

// A trace leaves out only large loops.
enum class Size : std::uint8_t { kSmall, kLarge };

Tensors inputs_for(Kind kind, Size scale, std::uint64_t seed) {
  constexpr std::int64_t kSizes[] = {1, 2, 3, 7, 33, 70};
  constexpr DType kDTypes[] = {DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kBFloat16,
                               DType::kFloat16, DType::kInt32,   DType::kInt64};
  constexpr double kSpecials[] = {std::numeric_limits<double>::quiet_NaN(), HUGE_VAL, -HUGE_VAL};
  std::mt19937_64 engine(seed);
  std::vector<std::int64_t> shape = {kSizes[engine() % 4], kSizes[engine() % 6],
                                     kSizes[engine() % 6]};
  if (scale == Size::kLarge) shape = {2, 95, 90};
  Tensors inputs;
  for (int i = 0; i < 3; ++i) {
    std::vector<std::int64_t> sizes(shape.begin() + (i == 2 ? 0 : engine() % 4), shape.end());
    for (std::int64_t& size : sizes) size = i < 2 && engine() % 4 == 0 ? 1 : size;
    const DType dtype = kind == Kind::kExactValues ? kDTypes[engine() % 7] : DType::kFloat64;
    Tensor input = uniform(sizes).make(dtype, engine());
    if (kind != Kind::kGradients && input.is_floating_point() && input.numel() > 4) {
      fill_(select(flatten(input), 0, static_cast<std::int64_t>(engine() % input.numel())),
            kSpecials[i]);
    }
    if (engine() % 2 == 0) input = with_layout(input, kStridedLayouts[engine() % 6]);
    inputs.push_back(
        on_test_device(input).requires_grad_(kind != Kind::kExactValues && engine() % 4 != 0));
  }
  return inputs;
}

// On a GPU each loop of each call is compiled, which takes a thousand times as long as the rest.
int programs_for_device(int on_cpu) {
  if (test_device().is_cpu()) return on_cpu;
  const char* const percent = std::getenv("TESSERA_GPU_PROGRAMS_PERCENT");
  return on_cpu * (percent == nullptr ? 1 : std::stoi(percent)) / 100;
}

// Each compiled program is called with three sets of shapes.
void expect_agreement(Kind kind, int programs, Tolerance tolerance) {
  ASSERT_GT(programs_for_device(programs), 0);
  for (int seed = 0; seed < programs_for_device(programs); ++seed) {
    const Function function = [=](const Tensors& x) { return Program(kind, seed, x).run(); };
    const CompiledFunction compiled = strictly(function);
    for (int call = 0; call < 3; ++call) {
      ASSERT_TRUE(agrees(function, compiled, inputs_for(kind, Size::kSmall, 3 * seed + call),
                         tolerance, tolerance))
          << "program " << seed << ", call " << call;
    }
  }
}

// Sums of a few thousand terms, added in another order.
constexpr Tolerance kReordered = {.relative = 256, .absolute = 256};

TEST(RandomPrograms, GiveEagerModesBits) { expect_agreement(Kind::kExactValues, 1500, kExact); }
TEST(RandomPrograms, GiveItsGradients) { expect_agreement(Kind::kGradients, 700, kReordered); }
TEST(RandomPrograms, GiveItsNanAndInfinities) {
  expect_agreement(Kind::kNotFinite, 300, kReordered);
}

TEST(RandomPrograms, GiveItsGradientsOfAnyOneResult) {
  for (int seed = 0; seed < programs_for_device(300); ++seed) {
    const Function program = [=](const Tensors& x) {
      return Program(Kind::kNotFinite, seed, x).run();
    };
    const CompiledFunction compiled = strictly(program);
    const auto one_of = [=](const Function& all) {
      return [=](const Tensors& x) { return Tensors{all(x)[seed % 3]}; };
    };
    const Tensors x =
        inputs_for(seed % 2 == 0 ? Kind::kNotFinite : Kind::kGradients, Size::kSmall, seed);
    ASSERT_TRUE(agrees(one_of(program), one_of(compiled), x, kReordered, kReordered))
        << "program " << seed << "\n"
        << compiled.graph();
  }
}

// Each keeps some values of its trace, which must then be those of eager mode.
TEST(RandomPrograms, OnLargeTensorsKeepRealValues) {
  for (int seed = 0; seed < programs_for_device(120); ++seed) {
    const Kind kind = seed % 2 == 0 ? Kind::kExactValues : Kind::kGradients;
    const Tolerance tolerance = kind == Kind::kExactValues ? kExact : kReordered;
    std::vector<Tensor> kept;
    const Function function = [&](const Tensors& x) {
      Tensors results = Program(kind, seed, x).run();
      kept.push_back((results.back() * 2).detach());
      return results;
    };
    ASSERT_TRUE(agrees(function, strictly(function), inputs_for(kind, Size::kLarge, seed),
                       tolerance, tolerance))
        << "program " << seed;
    ASSERT_TRUE(is_identical(kept[1], kept[0])) << "program " << seed;
  }
}

}  // namespace
}  // namespace tessera::harness
