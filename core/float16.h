// The 16-bit floating-point element types. They only store: both convert to float, exactly, and
// from float by rounding to the nearest even value.
//
// The conversions are branch-free so that loops over them vectorise, and always inlined so that
// kernels of every instruction set may use them.

#pragma once

#include <cstdint>

namespace tessera {

// IEEE 754 binary16.
struct Float16 {
  Float16() = default;

  [[gnu::always_inline]] constexpr explicit Float16(float value) : bits(0) {
    const auto all = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t magnitude = all & 0x7fffffffU;
    // Rebias the exponent from 127 to 15 and round away 13 bits of mantissa.
    const std::uint32_t normal = (magnitude - (112U << 23) + 0xfffU + ((all >> 13) & 1U)) >> 13;
    // The spacing of floats at 0.5 is that of our subnormals, so this addition rounds for us.
    const std::uint32_t subnormal =
        __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) -
        0x3f000000U;
    const std::uint32_t finite = magnitude < (113U << 23) ? subnormal : normal;
    const std::uint32_t special = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    bits = static_cast<std::uint16_t>(((all >> 16) & 0x8000U) |
                                      (magnitude < (143U << 23) ? finite : special));
  }

  // NOLINTNEXTLINE(google-explicit-constructor): widening loses nothing.
  [[gnu::always_inline]] constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t normal = (magnitude << 13) + ((magnitude < 0x7c00U ? 112U : 224U) << 23);
    const auto subnormal = __builtin_bit_cast(
        std::uint32_t, static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
    return __builtin_bit_cast(float,
                              ((bits & 0x8000U) << 16) | (magnitude < 0x400U ? subnormal : normal));
  }

  std::uint16_t bits;
};

// The upper half of a float32.
struct BFloat16 {
  BFloat16() = default;

  [[gnu::always_inline]] constexpr explicit BFloat16(float value) : bits(0) {
    const auto all = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t rounded = (all + 0x7fffU + ((all >> 16) & 1U)) >> 16;
    bits = static_cast<std::uint16_t>((all & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded);
  }

  // NOLINTNEXTLINE(google-explicit-constructor): widening loses nothing.
  [[gnu::always_inline]] constexpr operator float() const {
    return __builtin_bit_cast(float, static_cast<std::uint32_t>(bits) << 16);
  }

  std::uint16_t bits;
};

}  // namespace tessera
