// Seeded random subscripts, shapes, layouts and dtypes.

#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/threads.h"
#include "tessera/ops/index.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/subscript/reference.h"

namespace tessera::harness {

// The most elements of an input or a result: enough for several chunks of the thread pool.
inline constexpr std::int64_t kMaxElements = 120000;

class CaseDraw {
 public:
  explicit CaseDraw(std::uint64_t seed) : engine_(seed) {}

  // In [low, high].
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % (high - low + 1));
  }

  bool one_in(std::int64_t count) { return between(1, count) == 1; }

  // Small sizes, with a long one if `large`.
  Ints sizes(std::int64_t rank, bool large) {
    Ints result(rank);
    for (std::int64_t& size : result) size = between(1, 5);
    if (large && rank > 0) result[between(0, rank - 1)] = between(20, 700);
    return result;
  }

  // Whole numbers, whose sums are exact in any order, in any layout.
  Tensor elements(IntList shape, DType dtype) {
    return arranged(generate(shape, dtype, [&](IntList) { return between(0, 3); }));
  }

  // A shape that broadcasts to `shape`.
  Ints part_of(IntList shape, std::int64_t least_rank) {
    Ints part =
        shape.last(one_in(2) ? shape.size() : between(least_rank, std::ssize(shape))).to_vector();
    for (std::int64_t& size : part) size = one_in(4) ? 1 : size;
    return part;
  }

  std::vector<Subscript> subscripts(IntList shape, bool large) {
    const Ints broadcast = sizes(between(1, 2), large);
    std::vector<Subscript> items;
    bool has_ellipsis = false;
    while (!shape.empty() && (has_ellipsis || !one_in(10))) {
      std::int64_t covered = 1;
      const std::int64_t size = shape[0];
      const std::int64_t kind = between(0, 11);
      if (kind < 4) {
        items.emplace_back(positions(part_of(broadcast, 1), size));
      } else if (kind < 7) {
        items.emplace_back(Slice(bound(size), bound(size), one_in(3) ? between(2, 3) : 1));
      } else if (kind == 7) {
        items.emplace_back(between(-size, size - 1));
      } else if (kind == 8) {
        covered = between(1, std::ssize(shape));
        items.emplace_back(mask(shape.first(covered), broadcast.back()));
      } else if (kind == 9 && !has_ellipsis) {
        has_ellipsis = true;
        covered = between(0, std::ssize(shape));
        items.emplace_back(kEllipsis);
      } else {
        covered = 0;
        items.push_back(one_in(3) ? Subscript(true) : Subscript(kNewAxis));
      }
      shape = shape.drop_first(covered);
    }
    return items;
  }

 private:
  Tensor arranged(const Array& array) {
    if (one_in(2)) return array.to_tensor();
    return with_layout(array.to_tensor(), kStridedLayouts[between(0, kStridedLayouts.size() - 1)]);
  }

  std::optional<std::int64_t> bound(std::int64_t size) {
    return one_in(3) ? std::optional(between(-size - 1, size + 1)) : std::nullopt;
  }

  Tensor positions(IntList shape, std::int64_t size) {
    const DType dtype = one_in(3) ? DType::kInt32 : DType::kInt64;
    return arranged(generate(shape, dtype, [&](IntList) { return between(-size, size - 1); }));
  }

  // With `count` true elements if they fit, and otherwise one.
  Tensor mask(IntList shape, std::int64_t count) {
    Array array(shape, DType::kBool);
    std::int64_t left = count <= array.numel() ? count : 1;
    for (std::int64_t i = 0; i < array.numel(); ++i) {
      if (between(1, array.numel() - i) > left) continue;
      array[i] = 1;
      --left;
    }
    return arranged(array);
  }

  std::mt19937_64 engine_;
};

inline std::int64_t product(IntList sizes) {
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) count *= size;
  return count;
}

struct Case {
  Tensor input;
  std::vector<Subscript> indices;
  Tensor values;
  Array places;
};

template <typename Check>
void for_each_case(std::uint64_t seed, int count, ListRef<DType> dtypes, const Check& check) {
  CaseDraw draw(seed);
  for (int number = 0; number < count;) {
    const bool large = number % 4 == 0;
    const Ints sizes = draw.sizes(draw.between(0, 5), large && !draw.one_in(3));
    if (product(sizes) > kMaxElements) continue;
    const DType dtype = dtypes[draw.between(0, std::ssize(dtypes) - 1)];
    const Tensor input = draw.elements(sizes, dtype);
    const std::vector<Subscript> indices = draw.subscripts(sizes, large);
    if (index(input, indices).numel() > kMaxElements) continue;
    const Array places = selected_places(sizes, indices);
    const Tensor values = draw.elements(draw.part_of(places.sizes(), 0), dtype);
    SCOPED_TRACE(internal::concat("case ", number++, ": ", dtype, sizes, " with strides ",
                                  input.strides(), " at ", SubscriptList(indices), ", values ",
                                  values.sizes()));
    const ThreadLimitGuard threads(1 + number % 3);
    check(Case{input, indices, values, places}, draw);
    if (::testing::Test::HasFailure()) return;
  }
}

}  // namespace tessera::harness
