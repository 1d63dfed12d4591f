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

template std::int64_t pack_nonzero_cpu(ThisIsa, const void*, DType, std::int64_t, std::uint64_t*);

}  // namespace tessera::internal
