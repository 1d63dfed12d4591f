// Random shapes, layouts, dtypes and indices, large enough for the threaded and vector paths.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/threads.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/index_add.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/scatter.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/indexing/reference.h"

namespace tessera::harness {
namespace {

class Property : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override { set_num_threads(static_cast<int>(1 + pick(4))); }
  void TearDown() override { set_num_threads(threads_); }

  std::int64_t pick(std::int64_t count) { return static_cast<std::int64_t>(random_() % count); }

  DType pick_dtype(DTypeSet dtypes) {
    const std::vector<DType> all = dtypes.to_vector();
    return all.at(pick(std::ssize(all)));
  }

  // Up to about 60000 elements, in dimensions of very different sizes.
  Ints pick_sizes(std::int64_t rank) {
    Ints sizes(rank);
    std::int64_t room = 60'000;
    for (std::int64_t d = 0; d < rank; ++d) {
      const std::int64_t limit = d == rank - 1 ? room : std::min(room, std::int64_t{3} << pick(8));
      sizes[d] = std::max<std::int64_t>(1, limit - pick(limit / 2 + 1));
      room /= sizes[d];
    }
    std::ranges::rotate(sizes, sizes.begin() + pick(rank));
    return sizes;
  }

  Tensor in_any_layout(const Tensor& x) {
    return pick(2) == 0 ? x : with_layout(x, kStridedLayouts.at(pick(kStridedLayouts.size())));
  }

  Tensor values(IntList sizes, DType dtype) {
    return in_any_layout(uniform(sizes).make(dtype, random_()));
  }

  // Whole numbers, whose sums are exact in any order.
  Tensor whole_values(IntList sizes, DType dtype) {
    return in_any_layout(Array(values(sizes, DType::kInt8)).cast(dtype).to_tensor());
  }

  // In [-size, size), and sometimes of only a few values.
  Tensor index_into(std::int64_t size, IntList sizes) {
    const auto limit = static_cast<double>(pick(4) == 0 ? std::min<std::int64_t>(size, 2) : size);
    const DType dtype = pick(2) == 0 ? DType::kInt64 : DType::kInt32;
    return in_any_layout(uniform(sizes, -limit, limit - 1).make(dtype, random_()));
  }

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  int threads_ = get_num_threads();
};

INSTANTIATE_TEST_SUITE_P(Indexing, Property, ::testing::Range(0, 40));

TEST_P(Property, IndexSelectAndIndexAdd) {
  const DType dtype = pick_dtype(kAllDTypes);
  const Ints sizes = pick_sizes(1 + pick(3));
  const std::int64_t dim = pick(std::ssize(sizes));
  Ints table_sizes = sizes;
  table_sizes[dim] = 1 + pick(sizes[dim]);
  const Tensor table = whole_values(table_sizes, dtype);
  const Tensor index = index_into(table_sizes[dim], sizes[dim]);
  const Tensor source = whole_values(sizes, dtype);
  const std::int64_t alpha = 1 + pick(3);
  const Array x(table);
  const Array selected = plain_gather(x, dim, plain_spread(x, dim, Array(index)));
  const Array added = plain_index_add(x, dim, Array(index), Array(source), alpha).cast(dtype);
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(index_select(table, dim, index), selected, kExact));
    EXPECT_TRUE(is_close(index_add_(replicate(table), dim, index, source, {.alpha = alpha}), added,
                         kExact));
  });
}

TEST_P(Property, ScatterKeepsTheLastWriteAndItsGradient) {
  const DType dtype = pick_dtype(GetParam() % 2 == 0 ? kFloating : kAllDTypes);
  const Ints sizes = pick_sizes(1 + pick(3));
  const std::int64_t dim = pick(std::ssize(sizes));
  Ints table_sizes = sizes;
  table_sizes[dim] = 1 + pick(sizes[dim]);
  Ints distinct = sizes;
  for (std::int64_t& size : distinct) size = &size != &distinct[dim] && pick(2) == 0 ? 1 : size;
  const Tensor table = values(table_sizes, dtype);
  const Tensor index = expand(index_into(table_sizes[dim], distinct), sizes);
  const Tensor src = values(sizes, dtype);

  const Array x(table);
  const Array at(index);
  const Array written(src);
  const Array expected = plain_scatter(x, dim, at, [&](Real, IntList p) { return written.at(p); });
  const Array filled = plain_scatter(x, dim, at, [](Real, IntList) { return 1; });
  const Array signs = plain_scatter(x, dim, at, [](Real old, IntList) { return -old; }).cast(dtype);
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(scatter_(replicate(table), dim, index, src), expected, kExact));
    EXPECT_TRUE(is_close(scatter_(replicate(table), dim, index, 1), filled, kExact));
    EXPECT_TRUE(is_close(scatter(table, dim, index, -1, {.reduce = ScatterReduce::kMultiply}),
                         signs, kExact));
  });
  if (!is_floating_point(dtype)) return;

  const Array last = plain_scatter(x, dim, at, [&](Real, IntList p) { return p[dim]; });
  Array gradient(sizes, dtype);
  for_each_indexed(x, dim, at, [&](IntList position, IntList target) {
    gradient.at(position) = last.at(target) == position[dim] ? x.at(target) : 0;
  });
  scatter(table, dim, index, src.requires_grad_()).backward(table);
  EXPECT_TRUE(is_close(src.grad(), gradient, kExact));
}

TEST_P(Property, NonzeroAndMaskedSelect) {
  const DType dtype = pick_dtype(kAllDTypes);
  const Ints sizes = pick_sizes(1 + pick(4));
  const Real threshold = std::array{-5.0, -3.9, 0.0, 3.9}.at(pick(4));
  const auto sparse = [&](IntList shape, DType as) {
    const Input input = uniform(shape).mapped([=](Real x) { return x > threshold ? x : 0; });
    return in_any_layout(Array(input.make(DType::kFloat64)).cast(as).to_tensor());
  };
  const Tensor x = sparse(sizes, dtype);
  Ints mask_sizes = sizes;
  if (pick(2) == 0) mask_sizes[pick(std::ssize(sizes))] = 1;
  const Tensor wanted = sparse(mask_sizes, DType::kBool);
  const Array coordinates = plain_nonzero(Array(x));
  const Array selected = plain_masked_select(Array(x), Array(wanted));
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(nonzero(x), coordinates, kExact));
    EXPECT_TRUE(is_close(masked_select(x, wanted), selected, kExact));
  });
  if (!is_floating_point(dtype)) return;

  masked_select(x.requires_grad_(), wanted).backward(selected.to_tensor());
  const auto kept = [](Real value, Real keep) { return keep != 0 ? value : 0; };
  EXPECT_TRUE(is_close(x.grad(), map(Array(x), Array(wanted), dtype, kept), kExact));
}

TEST_P(Property, EmbeddingGradientAndItsAdjoint) {
  const DType dtype = pick_dtype(kFloating);
  const Ints sizes = pick_sizes(3);
  const std::int64_t width = sizes[2];
  const std::int64_t rows = 1 + pick(sizes[0] * sizes[1]);
  const Tensor weight = values({rows, width}, dtype).requires_grad_();
  const Tensor input = index_into(rows, {sizes[0], sizes[1]});
  const Tensor incoming = values(sizes, dtype).requires_grad_();
  EmbeddingOptions options = {.scale_grad_by_freq = pick(2) == 0};
  if (pick(2) == 0) options.padding_idx = pick(2) - 1;

  const Array named =
      map(Array(input), DType::kInt64, [&](Real i) { return i < 0 ? i + rows : i; });
  std::vector<Real> shares(rows);
  for (const Real row : named) ++shares[static_cast<std::int64_t>(row)];
  for (Real& share : shares) share = options.scale_grad_by_freq ? 1 / share : 1;
  if (options.padding_idx) shares[(*options.padding_idx + rows) % rows] = 0;
  const Array terms(incoming);
  const Array table(weight);
  Array expected({rows, width}, dtype);
  Array adjoint(sizes, dtype);
  for (std::int64_t i = 0; i < terms.numel(); ++i) {
    const auto row = static_cast<std::int64_t>(named[i / width]);
    expected(row, i % width) += shares[row] * terms[i];
    adjoint[i] = shares[row] * table(row, i % width);
  }

  const Tensor gradient = autograd::grad(embedding(input, weight, options), weight,
                                         {.grad_outputs = {incoming}, .create_graph = true})[0];
  EXPECT_TRUE(is_close(gradient, expected, {.absolute = 16}));
  EXPECT_TRUE(is_close(autograd::grad(gradient, incoming, {.grad_outputs = {weight.detach()}})[0],
                       adjoint));
}

}  // namespace
}  // namespace tessera::harness
