// Elements are tested as integers of their width. A float is zero if it has no bit but its sign.

#include "tessera/ops/indexing/positions_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_bits.h"

namespace tessera::internal {
namespace {

constexpr int kWordBits = 64;

template <typename T>
TESSERA_INLINE std::uint64_t pack_word(const T* elements, T tested) {
  using V = math::Vec<T>;
  std::uint64_t zeros = 0;
#pragma GCC unroll 32
  for (int i = 0; i < kWordBits; i += V::kLanes) {
    zeros |= to_bits((V::load(elements + i) & tested) == 0) << i;
  }
  return ~zeros;
}

template <typename T>
std::int64_t pack(const void* data, bool is_float, std::int64_t count, std::uint64_t* words) {
  const auto* elements = static_cast<const T*>(data);
  const auto tested = static_cast<T>(static_cast<T>(-1) >> (is_float ? 1 : 0));
  std::int64_t total = 0;
  for (; count >= kWordBits; count -= kWordBits, elements += kWordBits) {
    *words = pack_word(elements, tested);
    total += __builtin_popcountll(*words++);
  }
  if (count == 0) return total;
  T rest[kWordBits] = {};
  __builtin_memcpy(rest, elements, count * sizeof(T));
  *words = pack_word(rest, tested);
  return total + __builtin_popcountll(*words);
}

}  // namespace

template <typename Isa>
std::int64_t pack_nonzero_cpu(Isa, const void* elements, DType dtype, std::int64_t count,
                              std::uint64_t* words) {
  const bool is_float = is_floating_point(dtype);
  switch (size_of(dtype)) {
    case 1:
      return pack<std::uint8_t>(elements, is_float, count, words);
    case 2:
      return pack<std::uint16_t>(elements, is_float, count, words);
    case 4:
      return pack<std::uint32_t>(elements, is_float, count, words);
    default:
      return pack<std::uint64_t>(elements, is_float, count, words);
  }
}

// In doubles. Half a unit more keeps the product with the reciprocal clear of whole numbers.
template <typename Isa>
void divide_positions_cpu(Isa, std::int64_t* positions, std::int64_t* quotients, std::int64_t count,
                          std::int64_t divisor) {
  using Doubles = math::Vec<double>;
  using Integers = math::Vec<std::int64_t>;
  const Doubles bias = 0x1p52;  // from which on consecutive doubles are consecutive integers
  const Integers bias_bits = math::bit_cast<std::int64_t>(bias);
  const auto to_integers = [&](Doubles x) __attribute__((always_inline)) {
    return math::bit_cast<std::int64_t>(x + bias) - bias_bits;
  };
  const Doubles size = divisor;
  const Doubles reciprocal = 1 / size;
  const auto step = [&](std::int64_t i, std::int64_t lanes) __attribute__((always_inline)) {
    const Doubles x =
        math::bit_cast<double>(Integers::load(positions + i, lanes) + bias_bits) - bias;
    const Doubles quotient = floor((x + 0.5) * reciprocal);
    to_integers(quotient).store(quotients + i, lanes);
    to_integers(x - quotient * size).store(positions + i, lanes);
  };
  std::int64_t i = 0;
  for (; i + Doubles::kLanes <= count; i += Doubles::kLanes) step(i, Doubles::kLanes);
  if (i < count) step(i, count - i);
}

template void divide_positions_cpu(ThisIsa, std::int64_t*, std::int64_t*, std::int64_t,
                                   std::int64_t);
template std::int64_t pack_nonzero_cpu(ThisIsa, const void*, DType, std::int64_t, std::uint64_t*);

}  // namespace tessera::internal
