// Gaussian elimination with partial pivoting and no branches: rows change places by `select`. Up to
// four rows, the size is a constant and the loops unroll into straight code.
//
// Nothing is fused into a multiply-add. A multiple of a row then cancels to exactly zero more
// often, and a matrix is singular on every instruction set or on none.

#include "tessera/ops/solve/lanes_cpu.h"

#include <cstdint>
#include <limits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::lu {
namespace {

// A vector of matrices with `kSize` rows, or if that is 0, with any number.
template <typename T, int kSize>
class Factors {
 public:
  using V = math::Vec<T>;
  using Mask = typename V::Mask;
  static constexpr int kCapacity = kSize == 0 ? kLargestInLanes : kSize;
  using Column = V[kCapacity];

  TESSERA_INLINE Factors(const LanesArgs<T>& args, std::int64_t first)
      : size_(static_cast<int>(args.n)) {
    const std::int64_t row_step = args.pitch * (args.a_is_transposed ? 1 : n());
    const std::int64_t column_step = args.pitch * (args.a_is_transposed ? n() : 1);
    for (int i = 0; i < n(); ++i) {
      for (int j = 0; j < n(); ++j) {
        lu_[i][j] = V::load(args.a + first + i * row_step + j * column_step);
      }
    }
    for_each_step([&](int k) __attribute__((always_inline)) { eliminate(k); });
  }

  TESSERA_INLINE int n() const { return kSize == 0 ? size_ : kSize; }

  TESSERA_INLINE Mask is_singular() const { return is_singular_; }

  TESSERA_INLINE Mask has_doubtful_pivots() const {
    return is_nan(finite_probe_) | (smallest_ < 1 / kSafeMagnitude<T>) |
           (largest_ > kSafeMagnitude<T>) | (largest_ > smallest_ * kSafeRatio<T>);
  }

  // The determinant, and whether the product of the pivots left the normal numbers on its way.
  TESSERA_INLINE V determinant(Mask& is_doubtful) const {
    constexpr T kLeast = std::numeric_limits<T>::min();
    V product = select(is_odd_, V(-1), V(1));
    for_each_step([&](int k) __attribute__((always_inline)) {
      product *= lu_[k][k];
      is_doubtful = is_doubtful | (abs(product) < kLeast);
    });
    is_doubtful = is_doubtful | is_nan(product * 0);
    return select(is_singular_, product * 0 + 0, product);
  }

  // Replaces a right-hand side with the solution.
  TESSERA_INLINE void solve(Column& y) const {
    for_each_step([&](int k) __attribute__((always_inline)) {
      for (int i = k + 1; i < n(); ++i) exchange(exchanged_[k][i], y[k], y[i]);
      for (int i = k + 1; i < n(); ++i) y[i] -= lu_[i][k] * y[k];
    });
    for_each_step([&](int step) __attribute__((always_inline)) {
      const int k = n() - 1 - step;
      y[k] = y[k] / lu_[k][k];
      for (int i = 0; i < k; ++i) y[i] -= lu_[i][k] * y[k];
    });
  }

  // Calls `step` with 0 to n - 1.
  template <typename Step>
  TESSERA_INLINE void for_each_step(const Step& step) const {
    if constexpr (kSize == 0) {
      for (int k = 0; k < size_; ++k) step(k);
    } else {
#pragma GCC unroll 4
      for (int k = 0; k < kSize; ++k) step(k);
    }
  }

 private:
  TESSERA_INLINE static void exchange(Mask where, V& a, V& b) {
    const V old = a;
    a = select(where, b, a);
    b = select(where, old, b);
  }

  // Row k changes places with each larger one in turn. The multipliers of earlier steps stay where
  // they are, since `solve` repeats the exchanges step by step.
  TESSERA_INLINE void eliminate(int k) {
    for (int i = k + 1; i < n(); ++i) {
      const Mask is_larger = abs(lu_[i][k]) > abs(lu_[k][k]);
      exchanged_[k][i] = is_larger;
      is_odd_ = is_odd_ ^ is_larger;
      for (int j = k; j < n(); ++j) exchange(is_larger, lu_[k][j], lu_[i][j]);
    }

    const V magnitude = abs(lu_[k][k]);
    const Mask is_zero = magnitude == 0;
    is_singular_ = is_singular_ | is_zero;
    finite_probe_ += magnitude * 0;
    largest_ = max(largest_, magnitude);
    smallest_ = select(is_zero, smallest_, min(smallest_, magnitude));
    lu_[k][k] = select(is_zero, 1, lu_[k][k]);

    for (int i = k + 1; i < n(); ++i) {
      const V multiplier = lu_[i][k] / lu_[k][k];
      lu_[i][k] = multiplier;
      for (int j = k + 1; j < n(); ++j) lu_[i][j] -= multiplier * lu_[k][j];
    }
  }

  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  V lu_[kCapacity][kCapacity];  // with 1 in place of a pivot of zero
  Mask exchanged_[kCapacity][kCapacity];
  Mask is_odd_ = {};
  Mask is_singular_ = {};
  V finite_probe_ = 0;
  V smallest_ = kInfinity;
  V largest_ = 0;
  int size_;
};

// Writes the inverses, the solutions, or `scale` times the transposed inverses. Returns where one
// of them is not finite.
template <typename T, int kSize>
TESSERA_INLINE auto solve_columns(const Factors<T, kSize>& factors, const LanesArgs<T>& args, T* x,
                                  math::Vec<T> scale) {
  using V = math::Vec<T>;
  const bool transposes = args.task == Task::kCofactors;
  const std::int64_t row_step = args.pitch * (transposes ? 1 : args.columns);
  const std::int64_t column_step = args.pitch * (transposes ? args.columns : 1);
  V finite_probe = 0;
  for (std::int64_t j = 0; j < args.columns; ++j, x += column_step) {
    typename Factors<T, kSize>::Column y;
    factors.for_each_step([&](int i) __attribute__((always_inline)) {
      y[i] = args.task == Task::kSolve ? V::load(x + i * row_step) : V(i == j ? 1 : 0);
    });
    factors.solve(y);
    factors.for_each_step([&](int i) __attribute__((always_inline)) {
      finite_probe += y[i] * 0;
      (y[i] * scale).store(x + i * row_step);
    });
  }
  return is_nan(finite_probe);
}

// The arguments are a copy, which no store can alias.
template <typename T, int kSize>
[[gnu::noinline]] bool run(LanesArgs<T> args) {
  using V = math::Vec<T>;
  bool has_verdicts = false;
  for (std::int64_t first = 0; first < args.count; first += V::kLanes) {
    const Factors<T, kSize> factors(args, first);
    auto is_doubtful = factors.has_doubtful_pivots();
    const bool needs_determinant = args.task == Task::kDeterminant || args.task == Task::kCofactors;
    const V scale = needs_determinant ? factors.determinant(is_doubtful) : V(1);
    if (args.task == Task::kDeterminant) {
      scale.store(args.x + first);
    } else {
      const auto overflows = solve_columns(factors, args, args.x + first, scale);
      is_doubtful = is_doubtful | (overflows & !factors.is_singular());
    }
    const V verdicts =
        select(factors.is_singular(), V(kSingular), 0) + select(is_doubtful, V(kDoubtful), 0);
    math::convert<std::int32_t>(verdicts).store(args.verdicts + first);
    has_verdicts = has_verdicts || any(verdicts != 0);
  }
  return has_verdicts;
}

}  // namespace

template <typename Isa, typename T>
bool lu_in_lanes_cpu(Isa, const LanesArgs<T>& args) {
  if (args.n == 2) return run<T, 2>(args);
  if (args.n == 3) return run<T, 3>(args);
  return args.n == 4 ? run<T, 4>(args) : run<T, 0>(args);
}

template bool lu_in_lanes_cpu(ThisIsa, const LanesArgs<float>&);
template bool lu_in_lanes_cpu(ThisIsa, const LanesArgs<double>&);

}  // namespace tessera::internal::lu
