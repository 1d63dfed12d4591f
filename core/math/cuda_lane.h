// Lane<T>: the vocabulary's vector type in CUDA, where each thread computes one element. It mirrors
// Vec<T> of vec.h as far as vocabulary.h promises, with the same results.
//
// This is freestanding, because NVRTC has no standard headers: it uses only the language and the
// device functions that both compilers declare by themselves.

#pragma once

#define TESSERA_INLINE __device__ __forceinline__
#define TESSERA_ISA Cuda

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

inline constexpr bool kHasFma = true;

// The arithmetic types, and for integers the unsigned type in which they wrap.
// clang-format off
template <typename T> struct Arithmetic {};
template <> struct Arithmetic<bool> { using Wrapping = unsigned; };
template <> struct Arithmetic<unsigned char> { using Wrapping = unsigned; };
template <> struct Arithmetic<int> { using Wrapping = unsigned; };
template <> struct Arithmetic<unsigned> { using Wrapping = unsigned; };
template <> struct Arithmetic<long> { using Wrapping = unsigned long; };
template <> struct Arithmetic<unsigned long> { using Wrapping = unsigned long; };
template <> struct Arithmetic<long long> { using Wrapping = unsigned long long; };
template <> struct Arithmetic<unsigned long long> { using Wrapping = unsigned long long; };
template <> struct Arithmetic<float> { using Wrapping = float; };
template <> struct Arithmetic<double> { using Wrapping = double; };
// clang-format on

template <typename T>
concept Number = requires { typename Arithmetic<T>::Wrapping; };

// The signed integer as wide as T.
template <int kBytes>
struct SignedInteger;

template <>
struct SignedInteger<4> {
  using Type = int;
};

template <>
struct SignedInteger<8> {
  using Type = long;
};

template <typename T>
using IntFor = typename SignedInteger<sizeof(T)>::Type;

// The result of a comparison. It is not a plain bool, so that look-up finds `select`.
struct Mask {
  TESSERA_INLINE friend Mask operator&(Mask a, Mask b) { return {a.raw && b.raw}; }
  TESSERA_INLINE friend Mask operator|(Mask a, Mask b) { return {a.raw || b.raw}; }
  TESSERA_INLINE friend Mask operator^(Mask a, Mask b) { return {a.raw != b.raw}; }
  TESSERA_INLINE friend Mask operator!(Mask a) { return {!a.raw}; }

  bool raw;
};

template <Number T>
struct Lane {
  using Element = T;
  using Mask = math::Mask;
  static constexpr int kLanes = 1;
  static constexpr bool kIsFloat = static_cast<T>(0.5) > 0;

  Lane() = default;

  // Implicit, so that formulas may say `0.5 * x`.
  template <Number From>
  TESSERA_INLINE Lane(From value) : raw(static_cast<T>(value)) {}

  TESSERA_INLINE friend Lane operator+(Lane a, Lane b) { return a.wrapping() + b.wrapping(); }
  TESSERA_INLINE friend Lane operator-(Lane a, Lane b) { return a.wrapping() - b.wrapping(); }
  TESSERA_INLINE friend Lane operator*(Lane a, Lane b) { return a.wrapping() * b.wrapping(); }
  TESSERA_INLINE friend Lane operator/(Lane a, Lane b) { return a.raw / b.raw; }
  TESSERA_INLINE friend Lane operator-(Lane a) { return -a.wrapping(); }
  TESSERA_INLINE Lane& operator+=(Lane other) { return *this = *this + other; }
  TESSERA_INLINE Lane& operator-=(Lane other) { return *this = *this - other; }
  TESSERA_INLINE Lane& operator*=(Lane other) { return *this = *this * other; }

  // Integers only.
  TESSERA_INLINE friend Lane operator&(Lane a, Lane b) { return a.raw & b.raw; }
  TESSERA_INLINE friend Lane operator|(Lane a, Lane b) { return a.raw | b.raw; }
  TESSERA_INLINE friend Lane operator^(Lane a, Lane b) { return a.raw ^ b.raw; }
  TESSERA_INLINE friend Lane operator~(Lane a) { return ~a.raw; }
  TESSERA_INLINE friend Lane operator<<(Lane a, int bits) { return a.wrapping() << bits; }
  TESSERA_INLINE friend Lane operator>>(Lane a, int bits) { return a.raw >> bits; }

  TESSERA_INLINE friend Mask operator==(Lane a, Lane b) { return {a.raw == b.raw}; }
  TESSERA_INLINE friend Mask operator!=(Lane a, Lane b) { return {a.raw != b.raw}; }
  TESSERA_INLINE friend Mask operator<(Lane a, Lane b) { return {a.raw < b.raw}; }
  TESSERA_INLINE friend Mask operator<=(Lane a, Lane b) { return {a.raw <= b.raw}; }
  TESSERA_INLINE friend Mask operator>(Lane a, Lane b) { return {a.raw > b.raw}; }
  TESSERA_INLINE friend Mask operator>=(Lane a, Lane b) { return {a.raw >= b.raw}; }

  T raw;

 private:
  TESSERA_INLINE auto wrapping() const {
    return static_cast<typename Arithmetic<T>::Wrapping>(raw);
  }
};

template <typename V>
concept Vector = requires { V::kLanes; };

// A parameter that takes a V or a number, and plays no part in deducing V.
template <typename V>
using Like = Lane<typename V::Element>;

TESSERA_INLINE bool any(Mask mask) { return mask.raw; }
TESSERA_INLINE bool all(Mask mask) { return mask.raw; }

template <Vector V>
TESSERA_INLINE V select(Mask mask, V a, Like<V> b) {
  return mask.raw ? a.raw : b.raw;
}

template <Vector V, Number From>
TESSERA_INLINE V select(Mask mask, From a, V b) {
  return select(mask, V(a), b);
}

template <typename To, typename T>
  requires(sizeof(To) == sizeof(T))
TESSERA_INLINE Lane<To> bit_cast(Lane<T> x) {
  To result;
  memcpy(&result, &x.raw, sizeof(To));
  return result;
}

template <typename To, typename T>
TESSERA_INLINE Lane<To> convert(Lane<T> x) {
  return x.raw;
}

template <typename To>
TESSERA_INLINE Mask convert(Mask mask) {
  return mask;
}

template <Vector V>
TESSERA_INLINE V fma(V a, Like<V> b, Like<V> c) {
  if constexpr (V::kIsFloat) {
    return ::fma(a.raw, b.raw, c.raw);
  } else {
    return a * b + c;
  }
}

// If either operand is NaN, the result is `b`, as on the CPU. fminf and fmaxf would drop the NaN.
template <Vector V>
TESSERA_INLINE V min(V a, Like<V> b) {
  return select(a < b, a, b);
}

template <Vector V>
TESSERA_INLINE V max(V a, Like<V> b) {
  return select(a > b, a, b);
}

template <Vector V>
TESSERA_INLINE Mask is_nan(V x) {
  return x != x;
}

template <Vector V>
TESSERA_INLINE V copysign(Like<V> magnitude, V sign) {
  return ::copysign(magnitude.raw, sign.raw);
}

template <Vector V>
TESSERA_INLINE V abs(V x) {
  if constexpr (V::kIsFloat) {
    return ::fabs(x.raw);
  } else {
    return max(x, -x);
  }
}

template <Vector V>
TESSERA_INLINE V sqrt(V x) {
  return ::sqrt(x.raw);
}

// Defines a rounding function, which leaves integers as they are.
#define TESSERA_ROUNDING(name, device_function) \
  template <Vector V>                           \
  TESSERA_INLINE V name(V x) {                  \
    if constexpr (V::kIsFloat) {                \
      return ::device_function(x.raw);          \
    } else {                                    \
      return x;                                 \
    }                                           \
  }

TESSERA_ROUNDING(floor, floor)
TESSERA_ROUNDING(ceil, ceil)
TESSERA_ROUNDING(trunc, trunc)
TESSERA_ROUNDING(round, rint)  // halves go to the even neighbour

#undef TESSERA_ROUNDING

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
