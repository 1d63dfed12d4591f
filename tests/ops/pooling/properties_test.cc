// Poolings of random shapes, layouts, dtypes and windows, and their gradients, against the plain
// reference. Many span several tiles, and rows and channels have every length around a vector's.

#include <cmath>
#include <cstdint>
#include <random>
#include <string>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/ops/internal/avg_pool.h"
#include "tessera/ops/internal/max_pool.h"
#include "tessera/ops/internal/max_pool_located.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/pooling/plain_pool.h"

namespace tessera::harness {
namespace {

constexpr int kCases = 250;

// The reference's time goes with the taps of all windows.
constexpr std::int64_t kMostElements = 70'000;
constexpr std::int64_t kMostTaps = 500'000;

constexpr Tolerance kSumTolerance = {.relative = 4, .absolute = 8};

std::int64_t product(const Ints& sizes) {
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) count *= size;
  return count;
}

struct Case {
  std::int64_t axes() const { return std::ssize(pool.kernel); }

  std::string text() const {
    return internal::concat(dtype, shape, " ", to_string(layout), ", kernel ", pool.kernel,
                            ", stride ", pool.stride, ", padding ", pool.padding, ", dilation ",
                            pool.dilation, ", ceil_mode ", pool.ceil_mode, ", gradient ",
                            to_string(gradient_layout));
  }

  PlainPool pool;
  Ints shape;
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kContiguous;
  Layout gradient_layout = Layout::kContiguous;
};

class Cases {
 public:
  explicit Cases(bool is_max) : is_max_(is_max) {}

  Case next() {
    for (;;) {
      const Case drawn = draw();
      if (product(drawn.shape) > kMostElements) continue;
      const Ints result = drawn.pool.result_sizes(drawn.shape);
      if (!result.empty() && product(result) * product(drawn.pool.kernel) <= kMostTaps)
        return drawn;
    }
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % (high - low + 1));
  }

 private:
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  std::int64_t up_to_one_of(std::initializer_list<int> limits) {
    return between(1, one_of(limits));
  }

  Layout draw_layout() {
    if (between(0, 2) == 0) return kStridedLayouts[between(0, std::ssize(kStridedLayouts) - 1)];
    return one_of({Layout::kContiguous, Layout::kChannelsLast});
  }

  Case draw() {
    using enum DType;
    Case c;
    const std::int64_t axes = one_of({1, 2, 2, 2, 3, 3});
    if (between(0, 4) > 0) c.shape.push_back(between(1, 3));
    c.shape.push_back(up_to_one_of({1, 4, 20, 300}));
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      c.shape.push_back(axes == 1 ? up_to_one_of({40, 3000, 60000})
                                  : up_to_one_of({4, 20, 70, 300, 3000}));
      c.pool.kernel.push_back(up_to_one_of({3, 3, 3, 7, 200}));
      c.pool.stride.push_back(up_to_one_of({2, 2, 4, 5, 40}));
      c.pool.padding.push_back(between(0, c.pool.kernel.back() / 2));
      c.pool.dilation.push_back(is_max_ ? up_to_one_of({1, 3}) : 1);
    }
    c.pool.ceil_mode = between(0, 1) == 1;
    c.pool.count_include_pad = between(0, 1) == 1;
    if (between(0, 5) == 0) c.pool.divisor = between(1, 9);
    c.dtype = one_of(
        {kFloat32, kFloat32, kFloat32, kFloat64, kBFloat16, kInt64, is_max_ ? kInt8 : kFloat16});
    c.layout = draw_layout();
    c.gradient_layout = draw_layout();
    return c;
  }

  bool is_max_;
  std::mt19937_64 engine_{2024};  // NOLINT(bugprone-random-generator-seed): must repeat
};

// Few values, so that most windows have ties. Some inputs are mostly -inf, and some have NaNs.
Input with_ties(const Ints& shape, std::int64_t kind) {
  return uniform(shape).mapped([kind](Real x) -> Real {
    if (kind == 0 && x < 3) return -kInf;
    return kind == 1 && x > 3.5 ? kNaN : std::round(x);
  });
}

Tensor gradient_of(const Tensor& input, const Tensor& result, const Tensor& grad_output) {
  input.clear_grad();
  result.backward(grad_output);
  return input.grad();
}

TEST(PoolingProperties, MaximaAreThoseOfThePlainDefinition) {
  Cases cases(/*is_max=*/true);
  for (int i = 0; i < kCases; ++i) {
    const Case c = cases.next();
    const PlainPool& pool = c.pool;
    SCOPED_TRACE(c.text());
    const Tensor x =
        with_layout(with_ties(c.shape, cases.between(0, 3)).make(c.dtype, i), c.layout);
    const Array input(x);
    const std::vector<Array> expected = pool.max(input);
    const auto maxima = [&](const Tensor& from) {
      return internal::max_pool(from, c.axes(), pool.kernel, pool.stride, pool.padding,
                                pool.dilation, pool.ceil_mode);
    };
    for_each_instruction_set([&] {
      const auto [values, indices] =
          internal::max_pool_located(x, c.axes(), pool.kernel, pool.stride, pool.padding,
                                     pool.dilation, pool.ceil_mode, false);
      EXPECT_TRUE(is_close(values, expected[0], kExact));
      EXPECT_TRUE(is_close(indices, expected[1], kExact));
      EXPECT_TRUE(is_identical(maxima(x), values));
    });
    if (!x.is_floating_point()) continue;
    const Tensor seed = with_layout(uniform(expected[0].sizes()).make(c.dtype), c.gradient_layout);
    x.requires_grad_();
    EXPECT_TRUE(is_close(gradient_of(x, maxima(x), seed), pool.max_gradient(input, Array(seed)),
                         kSumTolerance));
  }
}

TEST(PoolingProperties, AveragesAreThoseOfThePlainDefinition) {
  Cases cases(/*is_max=*/false);
  for (int i = 0; i < kCases; ++i) {
    const Case c = cases.next();
    const PlainPool& pool = c.pool;
    SCOPED_TRACE(c.text());
    const Tensor x = with_layout(uniform(c.shape, -1, 4).make(c.dtype, i), c.layout);
    const Array input(x);
    const Array expected = pool.average(input);
    const Tensor seed =
        with_layout(uniform(expected.sizes(), -1, 4).make(c.dtype), c.gradient_layout);
    const Array gradient = pool.average_gradient(input, Array(seed));
    x.requires_grad_(x.is_floating_point());
    for_each_instruction_set([&] {
      const Tensor y = internal::avg_pool(x, c.axes(), pool.kernel, pool.stride, pool.padding,
                                          pool.ceil_mode, pool.count_include_pad, pool.divisor);
      EXPECT_TRUE(is_close(y, expected, kSumTolerance));
      if (!x.requires_grad()) return;
      EXPECT_TRUE(is_close(gradient_of(x, y, seed), gradient, kSumTolerance));
    });
  }
}

}  // namespace
}  // namespace tessera::harness
