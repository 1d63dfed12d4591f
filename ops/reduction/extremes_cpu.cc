#include "tessera/ops/reduction/extremes_cpu.h"

#include <limits>

#include "tessera/core/internal/isa.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

template <typename T>
using Limits = std::numeric_limits<T>;

// `max` and `min` pass on a NaN in their second operand. This does for the first: a true lane of a
// mask is a NaN, and or-ing it in is quicker than a blend.
template <typename V>
TESSERA_INLINE V or_nan_of(V first, V extreme) {
  using T = typename V::Element;
  if constexpr (V::kIsFloat) {
    const auto bits = math::bit_cast<math::IntFor<T>>(extreme);
    return math::bit_cast<T>(bits | decltype(bits)(is_nan(first).raw));
  } else {
    return extreme;
  }
}

struct Largest {
  template <typename T>
  static constexpr T kIdentity =
      Limits<T>::has_infinity ? -Limits<T>::infinity() : Limits<T>::min();

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    return or_nan_of(a, max(a, b));
  }
};

struct Smallest {
  template <typename T>
  static constexpr T kIdentity = Limits<T>::has_infinity ? Limits<T>::infinity() : Limits<T>::max();

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    return or_nan_of(a, min(a, b));
  }
};

template <typename Combiner>
FoldKernels fold_for(DType dtype) {
  if (dtype == DType::kFloat32) return Fold<Combiner, float>::kernels();
  if (dtype == DType::kFloat64) return Fold<Combiner, double>::kernels();
  if (dtype == DType::kInt32) return Fold<Combiner, std::int32_t>::kernels();
  if (dtype == DType::kInt64) return Fold<Combiner, std::int64_t>::kernels();
  return Fold<Combiner, std::uint8_t>::kernels();
}

}  // namespace

template <typename Isa>
FoldKernels extreme_fold_cpu(Isa, Extreme which, DType dtype) {
  return which == Extreme::kLargest ? fold_for<Largest>(dtype) : fold_for<Smallest>(dtype);
}

template FoldKernels extreme_fold_cpu(ThisIsa, Extreme, DType);

}  // namespace tessera::internal
