// The reduction driver, on shapes and layouts that reach each way of cutting the work.

#include "tessera/ops/reduction/reduce.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/summation.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/reduction/largest_cpu.h"

namespace tessera::harness {
namespace {

// Sums of small whole numbers are exact in any order, so a lost or repeated element always shows.
Tensor whole_numbers(IntList sizes, DType dtype, std::uint64_t seed = 0) {
  const Tensor bytes = uniform(sizes, 0, 9).make(DType::kUInt8, seed);
  return internal::as_dtype(bytes, dtype);
}

std::vector<double> plain_reduce(const Tensor& input, IntList dim, double identity,
                                 double (*combine)(double, double)) {
  Ints kept = input.sizes().to_vector();
  for (const std::int64_t d : dim) kept[d] = 1;
  std::vector<double> results(internal::checked_numel(kept), identity);
  const std::vector<double> elements = input.to_vector<double>();
  std::size_t place = 0;
  for_each_index(input.sizes(), [&](IntList at) {
    std::int64_t target = 0;
    for (std::size_t d = 0; d < at.size(); ++d) target = target * kept[d] + at[d] % kept[d];
    results[target] = combine(results[target], elements[place++]);
  });
  return results;
}

std::vector<double> plain_sum(const Tensor& input, IntList dim) {
  return plain_reduce(input, dim, 0, [](double a, double b) { return a + b; });
}

void expect_exact_sum(const Tensor& input, IntList dim) {
  SCOPED_TRACE(to_string(input.sizes()) + " with strides " + to_string(input.strides()) + " of " +
               std::string(to_string(input.dtype())) + " over " + to_string(dim));
  const std::vector<double> expected = plain_sum(input, dim);
  const DType dtype =
      is_floating_point(input.dtype()) ? internal::compute_dtype(input.dtype()) : DType::kInt64;
  for_each_instruction_set([&] {
    const Tensor result = sum(input, dim, {.dtype = dtype});
    EXPECT_TRUE(result.is_contiguous());
    EXPECT_TRUE(result.to_vector<double>() == expected);
  });
}

TEST(Reduce, RowsAndColumnsOfEveryShortLength) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt64}) {
    for (std::int64_t cols = 1; cols <= 135; ++cols) {
      const Tensor x = whole_numbers({cols % 40 + 15, cols}, dtype);
      expect_exact_sum(x, 0);
      expect_exact_sum(x, 1);
    }
  }
}

TEST(Reduce, SmallTilesAreStacked) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16, DType::kBool}) {
    for (const Ints& sizes :
         {Ints{700, 2, 59}, Ints{400, 6, 3}, Ints{50, 40, 5}, Ints{7, 3, 300}}) {
      const Tensor x = whole_numbers(sizes, dtype);
      expect_exact_sum(x, 1);
      expect_exact_sum(with_layout(x, Layout::kPaddedRows), 1);
    }
  }
}

TEST(Reduce, AxesThatTakeSeveralPasses) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    expect_exact_sum(whole_numbers({100003, 3}, dtype), 0);
    expect_exact_sum(whole_numbers({3, 100003}, dtype), 1);
    expect_exact_sum(whole_numbers({150, 2100}, dtype), 0);
    expect_exact_sum(whole_numbers({9000, 3, 2}, dtype), 1);
    expect_exact_sum(whole_numbers({9, 5, 31, 33}, dtype), {0, 2, 3});
  }
}

// The elements are negative, so a lane that is padded with zero shows.
TEST(Reduce, AnotherCombinerPadsWithItsOwnIdentity) {
  for (const Ints& sizes : {Ints{37, 3}, Ints{19, 21}, Ints{5, 301}, Ints{7001, 5}, Ints{0, 3}}) {
    const Tensor x = uniform(sizes, -9, -1).make();
    for (const std::int64_t dim : {0, 1}) {
      const std::vector<double> expected =
          plain_reduce(x, dim, -kInf, [](double a, double b) { return std::max(a, b); });
      for_each_instruction_set([&] {
        const internal::Reducer largest = {.fold = internal::with_isa([](auto isa) {
                                             return internal::largest_kernels_cpu(isa);
                                           })};
        const Tensor result =
            internal::reduce_tensors({&x}, internal::ReducedShape(sizes, dim), x.dtype(), largest);
        EXPECT_TRUE(result.to_vector<double>() == expected) << IntList(sizes) << " over " << dim;
      });
    }
  }
}

// Views of one buffer, with dimensions in any order, gaps, and strides of zero.
class RandomViews {
 public:
  static constexpr std::int64_t kMaxElements = 60000;

  Ints sizes() {
    constexpr std::int64_t kLongest[] = {1, 3, 9, 40, 300, 5000};
    Ints sizes(pick(1, 5));
    std::int64_t room = kMaxElements;
    for (std::int64_t& size : sizes) {
      size = pick(1, std::min(room, kLongest[pick(0, 5)]));
      room /= size;
    }
    std::ranges::shuffle(sizes, engine_);
    return sizes;
  }

  Tensor view(const Ints& sizes, DType dtype) {
    Ints order(sizes.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (pick(0, 1) == 0) std::ranges::shuffle(order, engine_);
    Ints strides(sizes.size(), 0);
    std::int64_t extent = pick(0, 4) == 0 ? 2 : 1;
    for (const std::int64_t d : order) {
      if (pick(0, 7) == 0) continue;
      strides[d] = extent;
      extent = extent * sizes[d] + (pick(0, 3) == 0 ? 1 : 0);
    }
    return internal::make_alias(whole_numbers({extent + 1}, dtype, engine_()), sizes, strides, 1);
  }

  Ints dims(const Ints& sizes) {
    Ints dims(sizes.size());
    std::iota(dims.begin(), dims.end(), 0);
    std::ranges::shuffle(dims, engine_);
    dims.resize(pick(1, std::ssize(sizes)));
    return dims;
  }

  // float32, which is read where it lies, comes up as often as all the others.
  DType dtype() {
    return pick(0, 1) == 0 ? DType::kFloat32
                           : static_cast<DType>(pick(0, internal::kNumDTypes - 1));
  }

 private:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(engine_);
  }

  std::mt19937_64 engine_{1};  // NOLINT(bugprone-random-generator-seed): the same in every run
};

TEST(Reduce, RandomShapesStridesAndDTypes) {
  RandomViews random;
  for (int trial = 0; trial < 600; ++trial) {
    const Ints sizes = random.sizes();
    const Tensor x = random.view(sizes, random.dtype());
    expect_exact_sum(x, random.dims(sizes));
  }
}

TEST(Reduce, MapsInputsOfDifferentLayouts) {
  const auto multiply = [](DType, void* terms, const void* const* inputs, std::int64_t count) {
    const auto* const a = static_cast<const float*>(inputs[0]);
    const auto* const b = static_cast<const float*>(inputs[1]);
    std::transform(a, a + count, b, static_cast<float*>(terms), std::multiplies());
  };
  RandomViews random;
  for (int trial = 0; trial < 300; ++trial) {
    const Ints sizes = random.sizes();
    const Ints dim = random.dims(sizes);
    const Tensor a = random.view(sizes, random.dtype());
    const Tensor b = random.view(sizes, random.dtype());
    std::vector<float> products = a.to_vector<float>();
    std::ranges::transform(products, b.to_vector<float>(), products.begin(), std::multiplies());
    const Tensor result =
        internal::sum_terms({&a, &b}, internal::ReducedShape(sizes, dim), {.map = multiply});
    EXPECT_TRUE(result.to_vector<double>() == plain_sum(from_blob(products.data(), sizes), dim))
        << "trial " << trial;
  }
}

}  // namespace
}  // namespace tessera::harness
