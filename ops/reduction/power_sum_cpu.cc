#include "tessera/ops/reduction/power_sum_cpu.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/power.h"
#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

struct Magnitude {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return abs(x);
  }
};

struct Square {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return x * x;
  }
};

template <typename T>
class PowerSums {
 public:
  static PowerSumKernels kernels() {
    return {.deviations = deviations,
            .powers = powers,
            .roots = roots,
            .scales = scales,
            .magnitudes = Fold<AddTerms, T, Magnitude>::kernels(),
            .squares = Fold<AddTerms, T, Square>::kernels()};
  }

 private:
  using V = math::Vec<T>;
  static constexpr int kLanes = V::kLanes;
  static constexpr double kMinNormal = math::Format<V>::kMinNormal;

  template <typename Function>
  TESSERA_INLINE static void map_deviations(void* terms, const Deviations of,
                                            const Function& function) {
    const std::int64_t ahead = of.is_fetched ? math::kAheadBytes : 0;
    const auto step = [&](std::int64_t i, std::int64_t n) __attribute__((always_inline)) {
      const auto load = [&](const void* from) __attribute__((always_inline)) {
        return V::load(static_cast<const T*>(from) + i, n);
      };
      const auto load_scaled = [&](const void* from) __attribute__((always_inline)) {
        return of.scales != nullptr ? load(from) / load(of.scales) : load(from);
      };
      math::prefetch_ahead_of(static_cast<const T*>(of.elements) + i, ahead);
      V deviation = load_scaled(of.elements);
      if (of.pivots != nullptr) deviation -= load_scaled(of.pivots);
      if (of.offsets != nullptr) deviation -= load(of.offsets);
      function(deviation).store(static_cast<T*>(terms) + i);
    };
    std::int64_t i = 0;
    for (; i + kLanes <= of.count; i += kLanes) step(i, kLanes);
    if (i < of.count) step(i, of.count - i);
  }

  // The same for an extreme magnitude, whose deviations are the elements. This loop is little more
  // than a copy, so it also fetches the memory that follows, which is usually the next tile.
  template <typename Function>
  TESSERA_INLINE static void map_elements(void* terms, const Deviations of,
                                          const Function& function) {
    constexpr int kLine = kCacheLineBytes / sizeof(T);
    const T* const elements = static_cast<const T*>(of.elements);
    const std::uintptr_t next =
        reinterpret_cast<std::uintptr_t>(elements + (of.is_fetched ? of.count : 0));
    T* const out = static_cast<T*>(terms);
    std::int64_t i = 0;
    for (; i + kLine <= of.count; i += kLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): may be past the end of the tensor.
      __builtin_prefetch(reinterpret_cast<const void*>(next + i * sizeof(T)), 0, 2);
#pragma GCC unroll 4
      for (int j = 0; j < kLine; j += kLanes)
        function(V::load(elements + i + j)).store(out + i + j);
    }
    for (; i < of.count; i += kLanes) {
      function(V::load(elements + i, of.count - i < kLanes ? of.count - i : kLanes)).store(out + i);
    }
  }

  template <typename Function>
  TESSERA_INLINE static void map_cheaply(void* terms, const Deviations& of,
                                         const Function& function) {
    if (of.pivots == nullptr && of.offsets == nullptr && of.scales == nullptr) {
      map_elements(terms, of, function);
    } else {
      map_deviations(terms, of, function);
    }
  }

  // Too long to be worth a copy for each of its uses.
  [[gnu::noinline]] static V power(V x, V exponent) { return math::pow(x, exponent); }

  static void deviations(void* terms, const Deviations& of) {
    map_deviations(terms, of, [](V x) { return x; });
  }

  static void powers(void* terms, const Deviations& of, double exponent) {
    if (exponent == 2) {
      map_deviations(terms, of, Square());
    } else if (exponent == 1) {
      map_cheaply(terms, of, Magnitude());
    } else {
      map_deviations(terms, of, [&](V x) { return power(abs(x), exponent); });
    }
  }

  static bool roots(void* sums, std::int64_t count, double divisor, double root,
                    double min_normals) {
    T* const values = static_cast<T*>(sums);
    auto out_of_range = V::first(0);
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const std::int64_t n = count - i < kLanes ? count - i : kLanes;
      const V sum = select(V::first(n), V::load(values + i), 1);
      V value = divisor == 1 ? sum : sum / divisor;
      out_of_range = out_of_range | !((sum >= min_normals * kMinNormal) & is_finite(value));
      if (root != 1) value = root == 2 ? sqrt(value) : power(value, 1 / root);
      value.store(values + i);
    }
    return !any(out_of_range);
  }

  static void scales(void* magnitudes, std::int64_t count, bool exact) {
    T* const values = static_cast<T*>(magnitudes);
    const auto exponent_bits = math::to_bits(V(math::kInfinity));
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const V x = V::load(values + i);
      const V rounded = max(math::from_bits<V>(math::to_bits(x) & exponent_bits), kMinNormal);
      select((x > 0) & is_finite(x), exact ? rounded : x, 1).store(values + i);
    }
  }
};

}  // namespace

template <typename Isa>
PowerSumKernels power_sum_kernels_cpu(Isa, DType dtype) {
  return dtype == DType::kFloat32 ? PowerSums<float>::kernels() : PowerSums<double>::kernels();
}

template PowerSumKernels power_sum_kernels_cpu(ThisIsa, DType);

}  // namespace tessera::internal
