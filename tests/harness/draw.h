// Seeded choices for property tests, the same on every platform.
//
//   Draw draw(seed);
//   const Tensor x = draw.tensor(uniform(draw.shape(3, 10000)), DType::kFloat32);

#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>

#include "tessera/tests/harness/input.h"
#include "tessera/tests/harness/layout.h"

namespace tessera::harness {

class Draw {
 public:
  explicit Draw(int seed) : engine_(seed) {}

  // In [0, count).
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  // Sizes that are less than a vector, a few vectors, or many. None is zero.
  Ints shape(std::int64_t rank, std::int64_t max_elements) {
    Ints sizes(rank);
    const std::int64_t first = below(rank);
    for (std::int64_t i = 0; i < rank; ++i) {
      const std::int64_t size =
          1 + below(std::min(one_of<std::int64_t>({4, 40, 700, 3000}), max_elements));
      sizes[(first + i) % rank] = size;
      max_elements /= size;
    }
    return sizes;
  }

  // Contiguous half of the time.
  Tensor tensor(const Input& input, DType dtype) {
    Tensor plain = input.make(dtype, engine_());
    if (below(2) == 0) return plain;
    return with_layout(plain, kStridedLayouts[below(kStridedLayouts.size())]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tessera::harness
