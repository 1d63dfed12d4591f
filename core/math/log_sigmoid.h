// log(sigmoid(x)) = min(x, 0) - log(1 + exp(-|x|)), the core of softplus and of the logistic
// losses. It cannot overflow. Functors may include this, and its error bound is in elementary.h.

#pragma once

#ifdef __CUDACC__  // nvcc and NVRTC
#include "tessera/core/math/transcendental.h"
#else
#include "tessera/core/math/exponential.h"  // all that is needed, without Eigen's compile time
#endif

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <Vector V>
TESSERA_INLINE V log_sigmoid(V x) {
#ifdef __CUDACC__
  return min(V(0), x) - log1p(exp(-abs(x)));
#else
  // The series of logarithm.h, in half the steps of log1p: 1 + e is in [1, 2], so it is
  // either 1 + f or 2 (1 + f), with f in the range of the series.
  constexpr double kSqrtTwoMinusOne = 0.41421356237309503;
  constexpr double kLn2 = 0.6931471805599453;
  const V e = exp_nonpositive(-abs(x));
  const auto halved = e > kSqrtTwoMinusOne;
  const V f = select(halved, fma(e, 0.5, -0.5), e);
  const V s = f / (f + 2);
  const V z = s * s;
  const V leading = min(V(0), x) - (f + select(halved, V(kLn2), 0));
  return fma(s, fma(-z, polynomial(z, CoefficientsOf<V>::kLog), f), leading);
#endif
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
