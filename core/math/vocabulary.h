// What a pointwise functor is written in: a type `V` that the back end supplies, with arithmetic,
// comparisons, and functions that are found by argument-dependent look-up.
//
//   template <typename V>
//   TESSERA_INLINE V operator()(V x, V slope) const {
//     return select(x < 0, x * slope, x);
//   }
//
// On the CPU, V is a SIMD register (vec.h); in CUDA it is one thread's value (cuda_lane.h). A
// functor may use what the two share:
//
//   V::Element  V::Mask  V::kIsFloat  V(number)
//   + - * /  += -= *=  == != < <= > >=    on integers also & | ^ ~ << >>    on masks & | ^ !
//   select  any  all  fma  min  max  abs  copysign  is_nan  sqrt  floor  ceil  trunc  round
//   convert<T>  bit_cast<T>  and what is defined below
//
// transcendental.h adds exp, log and their kind, at the price of Eigen's compile time.

#pragma once

#ifdef __CUDACC__  // nvcc and NVRTC
#include "tessera/core/math/cuda_lane.h"
#else
#include "tessera/core/math/vec.h"
#endif

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

inline constexpr double kInfinity = __builtin_bit_cast(double, 0x7ff0000000000000);
inline constexpr double kNan = __builtin_bit_cast(double, 0x7ff8000000000000);

template <Vector V>
TESSERA_INLINE typename V::Mask is_inf(V x) {
  return abs(x) == kInfinity;
}

template <Vector V>
TESSERA_INLINE typename V::Mask is_finite(V x) {
  return abs(x) < kInfinity;
}

// `x` limited to [low, high]. A NaN in `x` comes through.
template <Vector V>
TESSERA_INLINE V clamp(V x, Like<V> low, Like<V> high) {
  return min(high, max(low, x));
}

// A true division: the processors' estimates are inexact, and wrong for subnormals.
template <Vector V>
TESSERA_INLINE V reciprocal(V x) {
  return 1 / x;
}

template <Vector V>
TESSERA_INLINE V rsqrt(V x) {
  return 1 / sqrt(x);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
