#include "tessera/ops/reduction/prod_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/approximation.h"
#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

using Doubles = math::Vec<double>;
constexpr int kLanes = Doubles::kLanes;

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

}  // namespace

template <typename Isa>
ProductKernels product_kernels_cpu(Isa) {
  return {.integers = Fold<Multiply, std::int64_t>::kernels(),
          .reals = Fold<Multiply, double>::kernels(),
          .are_finite_and_nonzero = are_finite_and_nonzero};
}

template ProductKernels product_kernels_cpu(ThisIsa);

}  // namespace tessera::internal
