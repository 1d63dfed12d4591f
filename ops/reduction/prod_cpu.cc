#include "tessera/ops/reduction/prod_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/logarithm.h"
#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

using Doubles = math::Vec<double>;
constexpr int kLanes = Doubles::kLanes;

// Any larger power of two overflows or underflows too, and half of this one is a normal number.
constexpr double kMaxExponent = 2000;

template <typename V>
TESSERA_INLINE typename V::Mask is_ordinary(V x) {
  return (x != 0) & is_finite(x);
}

struct Multiply {
  template <typename T>
  static constexpr T kIdentity = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    const V product = a * b;
    if constexpr (V::kIsFloat) {
      return select(abs(product) < math::Format<V>::kMinNormal, 0, product);
    } else {
      return product;
    }
  }
};

// Zeros, infinities and NaN are their own significands.
struct MultiplySignificands {
  template <typename T>
  static constexpr T kIdentity = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    const V product = a * b;  // in [1/4, 4), so one step brings it back to [1/2, 2)
    const V size = abs(product);
    return product * select(size >= 2, 0.5, select(size < 0.5, V(2), 1));
  }
};

TESSERA_INLINE std::int64_t lanes_from(std::int64_t i, std::int64_t count) {
  return count - i < kLanes ? count - i : kLanes;
}

bool are_finite_and_nonzero(const void* products, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const Doubles x = Doubles::load(static_cast<const double*>(products) + i);
    if (any(Doubles::first(lanes_from(i, count)) & !is_ordinary(x))) return false;
  }
  return true;
}

template <typename Function>
TESSERA_INLINE void map(void* terms, const void* elements, std::int64_t count,
                        const Function& function) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const Doubles x = Doubles::load(static_cast<const double*>(elements) + i, lanes_from(i, count));
    function(x).store(static_cast<double*>(terms) + i);
  }
}

void to_significands(void* terms, const void* elements, std::int64_t count) {
  map(terms, elements, count, [](Doubles x) {
    return select(is_ordinary(x), copysign(math::log_parts(abs(x)).mantissa, x), x);
  });
}

// Zeros, infinities and NaN decide a product by their significands alone.
TESSERA_INLINE Doubles log_of_magnitude(Doubles x) {
  return math::log(select(is_ordinary(x), abs(x), 1));
}

void to_logarithms(void* terms, const void* elements, std::int64_t count) {
  map(terms, elements, count, [](Doubles x) { return log_of_magnitude(x); });
}

void restore(double* significands, const double* logarithms, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const std::int64_t n = lanes_from(i, count);
    const Doubles x = Doubles::load(significands + i, n);
    const Doubles missing = (Doubles::load(logarithms + i, n) - log_of_magnitude(x)) * math::kLog2E;
    const Doubles exponent = round(clamp(missing, -kMaxExponent, kMaxExponent));
    const Doubles half = floor(exponent * 0.5);
    (x * math::power_of_two(half) * math::power_of_two(exponent - half)).store(significands + i, n);
  }
}

}  // namespace

template <typename Isa>
ProductKernels product_kernels_cpu(Isa) {
  return {.integers = Fold<Multiply, std::int64_t>::kernels(),
          .reals = Fold<Multiply, double>::kernels(),
          .are_finite_and_nonzero = are_finite_and_nonzero,
          .significands = Fold<MultiplySignificands, double>::kernels(),
          .to_significands = to_significands,
          .to_logarithms = to_logarithms,
          .restore = restore};
}

template ProductKernels product_kernels_cpu(ThisIsa);

}  // namespace tessera::internal
