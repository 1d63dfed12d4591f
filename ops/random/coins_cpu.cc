// The high halves of a tile of coins are written to a buffer, and compared a vector at a time. The
// rare coin that its high half leaves open is flipped again by the scalar definition.

#include "tessera/ops/random/coins_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/random/coin.h"
#include "tessera/ops/random/philox_cpu.h"

namespace tessera::internal {
namespace {

using math::Vec;
using random::kCoinsPerBlock;

[[gnu::noinline]] void write_stream(std::uint64_t* halves, std::int64_t blocks, std::uint64_t seed,
                                    std::uint64_t position) {
  random::write_blocks(halves, blocks, seed, position);
}

// Calls `visit(high halves, i, lanes)` for the coins from `first + i` on, `kLanes` at a time.
template <int kLanes, typename Visit>
TESSERA_INLINE void for_each_vector(GeneratorState start, std::int64_t first, std::int64_t count,
                                    const Visit& visit) {
  // A stretch may start within a block, and its last vector may end beyond one.
  constexpr std::int64_t kBlocks = kTileElements / kCoinsPerBlock + 2 * random::kBlocksAtOnce;
  alignas(math::kVectorBytes) std::uint64_t stream[2 * kBlocks];
  const std::int64_t skipped = first % kCoinsPerBlock;
  const std::uint16_t* const highs = reinterpret_cast<const std::uint16_t*>(stream) + skipped;
  for (std::int64_t done = 0; done < count; done += kTileElements) {
    const std::int64_t length = count - done < kTileElements ? count - done : kTileElements;
    write_stream(stream, (skipped + length + kCoinsPerBlock - 1) / kCoinsPerBlock, start.seed,
                 start.offset + (first + done) / kCoinsPerBlock);
    std::int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kLanes <= length; i += kLanes) {
      visit(Vec<std::uint16_t, kLanes>::load(highs + i), done + i, kLanes);
    }
    if (i < length) visit(Vec<std::uint16_t, kLanes>::load(highs + i), done + i, length - i);
  }
}

[[gnu::noinline, gnu::cold]] bool flip_one(GeneratorState start, std::int64_t index, double p) {
  return random::shows_heads<std::uint64_t>(start.seed, start.offset, index, p);
}

// `heads` with its `open` lanes decided. `p` is a double, or a vector with a lane for each coin.
template <typename Int, int N, typename P>
[[gnu::noinline, gnu::cold]] math::Mask<Int, N> settle(math::Mask<Int, N> heads,
                                                       math::Mask<Int, N> open, P p,
                                                       GeneratorState start, std::int64_t first) {
  for (int lane = 0; lane < N; ++lane) {
    if (open.raw[lane] == 0) continue;
    if constexpr (math::Vector<P>) {
      heads.raw[lane] = flip_one(start, first + lane, p[lane]) ? -1 : 0;
    } else {
      heads.raw[lane] = flip_one(start, first + lane, p) ? -1 : 0;
    }
  }
  return heads;
}

// Coins that share a probability.
class Coins {
 public:
  Coins(GeneratorState start, double p)
      : start_(start), p_(p), bound_(p < 1 ? static_cast<int>(p * 0x1p16) : 0xffff) {}

  template <math::Vector V>
  TESSERA_INLINE typename V::Mask flip(V highs, std::int64_t first) const {
    const typename V::Mask heads = highs < bound_;
    const typename V::Mask open = highs == bound_;
    if (any(open)) [[unlikely]] {
      return settle(heads, open, p_, start_, first);
    }
    return heads;
  }

 private:
  GeneratorState start_;
  double p_;
  int bound_;  // the high half that leaves a flip open
};

}  // namespace

template <typename Isa>
void flip_cpu(Isa, GeneratorState start, double p, std::int64_t first, bool* heads,
              std::int64_t count) {
  constexpr int kLanes = Vec<std::uint16_t>::kLanes;
  const Coins coins(start, p);
  const auto flip = [=](auto highs, std::int64_t i,
                        std::int64_t lanes) __attribute__((always_inline)) {
    const Vec<std::int16_t> ones = select(coins.flip(highs, first + i), Vec<std::int16_t>(1), 0);
    math::convert<std::int8_t>(ones).store(reinterpret_cast<std::int8_t*>(heads + i), lanes);
  };
  for_each_vector<kLanes>(start, first, count, flip);
}

template <typename Isa, typename T>
void flip_each_cpu(Isa, GeneratorState start, std::int64_t first, const T* p, T* heads,
                   std::int64_t count) {
  using V = Vec<T>;
  const auto flip = [=](auto highs, std::int64_t i, std::int64_t lanes)
                        __attribute__((always_inline)) {
                          const V probability = V::load(p + i, lanes);
                          const V margin = probability * 0x1p16 - math::convert<T>(highs);
                          typename V::Mask is_heads = margin > 0;
                          const typename V::Mask open = is_heads & (margin < 1);
                          if (any(open)) [[unlikely]] {
                            is_heads = settle(is_heads, open, probability, start, first + i);
                          }
                          select(is_heads, V(1), 0).store(heads + i, lanes);
                        };
  for_each_vector<V::kLanes>(start, first, count, flip);
}

template <typename Isa, typename T>
void dropout_cpu(Isa, GeneratorState start, double p, std::int64_t first, const T* input, T* output,
                 std::int64_t count) {
  using V = Vec<T>;
  const Coins coins(start, p);
  const V scale = dropout_scale(p);
  const auto drop = [=](auto highs, std::int64_t i,
                        std::int64_t lanes) __attribute__((always_inline)) {
    const typename V::Mask dropped = coins.flip(math::convert<math::IntFor<T>>(highs), first + i);
    select(dropped, 0, V::load(input + i, lanes) * scale).store(output + i, lanes);
  };
  for_each_vector<V::kLanes>(start, first, count, drop);
}

template void flip_cpu(ThisIsa, GeneratorState, double, std::int64_t, bool*, std::int64_t);
template void flip_each_cpu(ThisIsa, GeneratorState, std::int64_t, const float*, float*,
                            std::int64_t);
template void flip_each_cpu(ThisIsa, GeneratorState, std::int64_t, const double*, double*,
                            std::int64_t);
template void dropout_cpu(ThisIsa, GeneratorState, double, std::int64_t, const float*, float*,
                          std::int64_t);
template void dropout_cpu(ThisIsa, GeneratorState, double, std::int64_t, const double*, double*,
                          std::int64_t);

}  // namespace tessera::internal
