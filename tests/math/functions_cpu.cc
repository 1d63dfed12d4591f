#include "tessera/tests/math/functions_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/elementary.h"
#include "tessera/core/math/log_sigmoid.h"
#include "tessera/core/math/transcendental.h"

namespace tessera::internal {

template <typename Isa, typename T>
bool evaluate_cpu(Isa, const char* name, const T* x, const T* y, T* out, std::int64_t count) {
  using V = math::Vec<T>;
  const auto apply_if = [&](const char* candidate, V (*f)(V, V)) {
    if (__builtin_strcmp(name, candidate) != 0) return false;
    for (std::int64_t i = 0; i < count; i += V::kLanes) {
      f(V::load(x + i), V::load(y + i)).store(out + i);
    }
    return true;
  };
  return apply_if("exp", [](V a, V) { return exp(a); }) ||
         apply_if("expm1", [](V a, V) { return expm1(a); }) ||
         apply_if("log", [](V a, V) { return log(a); }) ||
         apply_if("log1p", [](V a, V) { return log1p(a); }) ||
         apply_if("sin", [](V a, V) { return sin(a); }) ||
         apply_if("cos", [](V a, V) { return cos(a); }) ||
         apply_if("tanh", [](V a, V) { return tanh(a); }) ||
         apply_if("erf", [](V a, V) { return erf(a); }) ||
         apply_if("erfc", [](V a, V) { return erfc(a); }) ||
         apply_if("sigmoid", [](V a, V) { return sigmoid(a); }) ||
         apply_if("normal_pdf", [](V a, V) { return normal_pdf(a); }) ||
         apply_if("normal_cdf", [](V a, V) { return normal_cdf(a); }) ||
         apply_if("sqrt", [](V a, V) { return sqrt(a); }) ||
         apply_if("reciprocal", [](V a, V) { return reciprocal(a); }) ||
         apply_if("rsqrt", [](V a, V) { return rsqrt(a); }) ||
         apply_if("log2", [](V a, V) { return log2(a); }) ||
         apply_if("tan", [](V a, V) { return tan(a); }) ||
         apply_if("asin", [](V a, V) { return asin(a); }) ||
         apply_if("acos", [](V a, V) { return acos(a); }) ||
         apply_if("atan", [](V a, V) { return atan(a); }) ||
         apply_if("sinh", [](V a, V) { return sinh(a); }) ||
         apply_if("cosh", [](V a, V) { return cosh(a); }) ||
         apply_if("log_sigmoid", [](V a, V) { return log_sigmoid(a); }) ||
         apply_if("atan2", [](V a, V b) { return atan2(a, b); }) ||
         apply_if("pow", [](V a, V b) { return pow(a, b); });
}

template bool evaluate_cpu(ThisIsa, const char*, const float*, const float*, float*, std::int64_t);
template bool evaluate_cpu(ThisIsa, const char*, const double*, const double*, double*,
                           std::int64_t);

}  // namespace tessera::internal
