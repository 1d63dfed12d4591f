// NVRTC has no standard headers. This is as much of them as element.h, block.h and divider.h use,
// so that kernels which are compiled at run time share those with all others.

#pragma once

namespace std {

using size_t = unsigned long;
using uintptr_t = unsigned long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

template <typename A, typename B>
inline constexpr bool is_same_v = false;
template <typename T>
inline constexpr bool is_same_v<T, T> = true;

template <typename T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;

template <bool kCondition, typename IfTrue, typename IfFalse>
struct conditional {
  using type = IfTrue;
};

template <typename IfTrue, typename IfFalse>
struct conditional<false, IfTrue, IfFalse> {
  using type = IfFalse;
};

template <bool kCondition, typename IfTrue, typename IfFalse>
using conditional_t = typename conditional<kCondition, IfTrue, IfFalse>::type;

constexpr int bit_width(uint32_t x) { return x == 0 ? 0 : 1 + bit_width(x >> 1); }

}  // namespace std
