// A tile's blocks are written to a buffer in stream order and then transformed. The buffer stays in
// the first-level cache, and makes the result independent of the number of lanes.

#include "tessera/ops/random/draw_cpu.h"

#include <type_traits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/random/distributions.h"
#include "tessera/ops/random/philox_cpu.h"

namespace tessera::internal {
namespace {

using math::Vec;
using random::WideVec;

// The bits of the elements from `i` on. Loads may pass the last element, but not the last block.
template <typename T>
TESSERA_INLINE auto load_bits(const std::uint64_t* halves, std::int64_t i) {
  using Word = std::make_unsigned_t<math::IntFor<T>>;
  return Vec<Word>::load(reinterpret_cast<const Word*>(halves) + i);
}

// Stores `x` at `i`, as far as that is before `count`.
template <typename T>
TESSERA_INLINE void store_before(Vec<T> x, T* values, std::int64_t i, std::int64_t count) {
  if (i + Vec<T>::kLanes <= count) {
    x.store(values + i);
  } else if (i < count) {
    x.store(values + i, count - i);
  }
}

template <typename T>
void transform(Uniform<T> uniform, const std::uint64_t* halves, T* values, std::int64_t count) {
  using V = Vec<T>;
  for (std::int64_t i = 0; i < count; i += V::kLanes) {
    const V fraction = random::to_fraction<T>(load_bits<T>(halves, i));
    const V x = random::to_uniform<V>(fraction, uniform.from, uniform.width, uniform.lowest,
                                      uniform.highest);
    store_before(x, values, i, count);
  }
}

template <typename T>
void transform(Normal<T> normal, const std::uint64_t* halves, T* values, std::int64_t count) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  for (std::int64_t i = 0; i < count; i += 2 * kLanes) {
    const auto first = load_bits<T>(halves, i);
    const auto second = load_bits<T>(halves, i + kLanes);
    const auto pair =
        random::to_normal_pair<T>(even_lanes(first, second), odd_lanes(first, second));
    const Vec<T> x = normal.mean + pair.x * normal.deviation;
    const Vec<T> y = normal.mean + pair.y * normal.deviation;
    store_before(interleave_low(x, y), values, i, count);
    store_before(interleave_high(x, y), values, i + kLanes, count);
  }
}

void transform(Integers<2> integers, const std::uint64_t* halves, std::int64_t* values,
               std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += WideVec::kLanes) {
    const WideVec offset = random::to_small_integer<WideVec>(
        WideVec::load(halves + i), integers.range, random::MultiplyLanes{});
    store_before(math::bit_cast<std::int64_t>(offset) + integers.low, values, i, count);
  }
}

// Two scalar multiplications beat the eight that vectors of 32-bit factors would take.
void transform(Integers<4> integers, const std::uint64_t* halves, std::int64_t* values,
               std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t offset = random::to_large_integer<unsigned __int128>(
        halves[2 * i], halves[2 * i + 1], integers.range);
    values[i] = static_cast<std::int64_t>(offset + integers.low);
  }
}

[[gnu::noinline]] void write_stream(std::uint64_t* halves, std::int64_t words, std::uint64_t seed,
                                    std::uint64_t position) {
  random::write_blocks(halves, (words + 3) / 4, seed, position);
}

}  // namespace

template <typename Isa, typename Distribution>
void draw_cpu(Isa, const Distribution& distribution, GeneratorState state, void* values,
              std::int64_t count) {
  static_assert(kTileElements / 4 % random::kBlocksAtOnce == 0);
  alignas(math::kVectorBytes) std::uint64_t halves[kTileElements * Distribution::kWords / 2];
  write_stream(halves, count * Distribution::kWords, state.seed, state.offset);
  transform(distribution, halves, static_cast<typename Distribution::Value*>(values), count);
}

template void draw_cpu(ThisIsa, const Uniform<float>&, GeneratorState, void*, std::int64_t);
template void draw_cpu(ThisIsa, const Uniform<double>&, GeneratorState, void*, std::int64_t);
template void draw_cpu(ThisIsa, const Normal<float>&, GeneratorState, void*, std::int64_t);
template void draw_cpu(ThisIsa, const Normal<double>&, GeneratorState, void*, std::int64_t);
template void draw_cpu(ThisIsa, const Integers<2>&, GeneratorState, void*, std::int64_t);
template void draw_cpu(ThisIsa, const Integers<4>&, GeneratorState, void*, std::int64_t);

}  // namespace tessera::internal
