// Uses all that the headers of the vocabulary promise, including what no functor needs yet.

#include "tessera/core/math/elementary.h"
#include "tessera/core/math/log_sigmoid.h"
#include "tessera/core/math/square_root.h"
#include "tessera/core/math/transcendental.h"

namespace tessera::internal {
namespace {

template <typename V>
TESSERA_INLINE V use_everything(V x, V y) {
  const typename V::Mask mask = ((x < y) & (x <= 1)) | ((x > y) ^ (x >= 2)) | !(x == y) | (x != 3);
  x += select(mask, x * y, 1) - select(mask, 1, -y) / y;
  x -= fma(x, y, 1) + min(x, 2) + max(x, y) + abs(x) + clamp(x, 0, y);
  x *= floor(x) + ceil(y) + trunc(x) + round(y) + V(any(mask)) + V(all(mask));
  if constexpr (V::kIsFloat) {
    x += select(is_nan(x) | is_inf(x) | is_finite(y), math::kInfinity, copysign(math::kNan, y));
    x += sqrt(x) + rsqrt(x) + reciprocal(x) + exp(x) + expm1(x) + log(x) + log1p(x) + pow(x, y);
    x += log2(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(y, x) + sinh(x) + cosh(x);
    x += exp_nonpositive(-abs(x)) + log_sigmoid(x) + quick_sqrt(x);
    return sin(x) + cos(x) + tanh(x) + erf(x) + erfc(x) + sigmoid(x) + normal_cdf(x) +
           normal_tail(x) + normal_pdf(x);
  } else {
    return ((x & y) | (x ^ ~y)) + (x << 1) + (y >> 2);
  }
}

}  // namespace

__global__ void vocabulary(math::Lane<float>* floats, math::Lane<double>* doubles,
                           math::Lane<int>* ints, math::Lane<long>* longs) {
  floats[0] = use_everything(floats[0], convert<float>(doubles[0]));
  doubles[1] = use_everything(doubles[1], bit_cast<double>(longs[0]));
  ints[0] = use_everything(ints[0], bit_cast<int>(floats[1]));
  longs[1] = use_everything(longs[1], convert<long>(ints[1]));
}

}  // namespace tessera::internal
