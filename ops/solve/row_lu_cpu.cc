// The columns are taken in narrow panels. A step of the elimination changes only its panel, and the
// rest of each row then takes several steps in one pass, with one rounding at its own magnitude.

#include "tessera/ops/solve/row_lu_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::lu {
namespace {

// The steps of a pass, whose multipliers stay in registers.
constexpr int kSteps = 8;

template <typename T>
class Elimination {
 public:
  using V = math::Vec<T>;
  static constexpr int kPanel = V::kLanes > kSteps ? V::kLanes : kSteps;

  static_assert(kColumnUnit % kPanel == 0);

  // Changes the columns before `end`.
  Elimination(const Square<T>& a, std::int64_t end)
      : a_(a.data), n_(a.n), pitch_(a.pitch), end_(end) {}

  // The row from `k` on whose element in column `k` is the first of the largest.
  std::int64_t find_pivot(std::int64_t k) const {
    Pivot best = {.row = k};
    for (std::int64_t i = k; i < n_; ++i) best.consider(i, row(i)[k]);
    return best.row;
  }

  void exchange(std::int64_t i, std::int64_t j) const {
    for (std::int64_t col = 0; col < n_; col += V::kLanes) {
      const V old = V::load(row(i) + col);
      V::load(row(j) + col).store(row(i) + col);
      old.store(row(j) + col);
    }
  }

  // Step `k`, within its panel. Leaves the multipliers in its column. Returns the pivot of the next
  // step, if that is in the same panel.
  std::int64_t eliminate_near(std::int64_t k) const {
    const std::int64_t lane = k % V::kLanes;
    const auto is_done = V::first(lane);
    const auto is_multiplier = V::first(lane + 1) ^ is_done;
    const V top = V::load(row(k) + k - lane);
    const T pivot = row(k)[k] == 0 ? 1 : row(k)[k];
    const std::int64_t next = (k + 1) % kPanel == 0 || k + 1 == n_ ? k : k + 1;
    Pivot best = {.row = k + 1};
    for (std::int64_t i = k + 1; i < n_; ++i) {
      const V multiplier = row(i)[k] / pivot;
      const V x = V::load(row(i) + k - lane);
      select(is_done, x, select(is_multiplier, multiplier, fma(-multiplier, top, x)))
          .store(row(i) + k - lane);
      for (std::int64_t col = k - lane + V::kLanes; kPanel > V::kLanes && col % kPanel != 0;
           col += V::kLanes) {
        fma(-multiplier, V::load(row(k) + col), V::load(row(i) + col)).store(row(i) + col);
      }
      best.consider(i, row(i)[next]);
    }
    return best.row;
  }

  // `kCount` steps from `k` on, in the columns of row `i` from `begin` on.
  template <int kCount>
  TESSERA_INLINE void eliminate_far(std::int64_t i, std::int64_t k, std::int64_t begin) const {
    V multipliers[kCount];
#pragma GCC unroll 8
    for (int s = 0; s < kCount; ++s) multipliers[s] = row(i)[k + s];
    for (std::int64_t col = begin; col < end_; col += V::kLanes) {
      V sum = multipliers[0] * V::load(row(k) + col);
#pragma GCC unroll 8
      for (int s = 1; s < kCount; ++s) sum = fma(multipliers[s], V::load(row(k + s) + col), sum);
      (V::load(row(i) + col) - sum).store(row(i) + col);
    }
  }

  // Catches up with the steps of the panel that starts at `first`, in the columns beyond it.
  void finish_panel(std::int64_t first) const {
    const std::int64_t end = first + kPanel;
    if (end >= end_) return;
    for (std::int64_t k = first; k < end; k += kSteps) {
      for (std::int64_t i = k + 1; i < k + kSteps; ++i) {
        for (std::int64_t step = k; step < i; ++step) eliminate_far<1>(i, step, end);
      }
      for (std::int64_t i = k + kSteps; i < n_; ++i) eliminate_far<kSteps>(i, k, end);
    }
  }

 private:
  struct Pivot {
    void consider(std::int64_t i, T element) {
      const T magnitude = static_cast<T>(__builtin_fabs(element));
      row = magnitude > largest ? i : row;
      largest = magnitude > largest ? magnitude : largest;
    }

    std::int64_t row;
    T largest = 0;
  };

  T* row(std::int64_t i) const { return a_ + i * pitch_; }

  T* a_;
  std::int64_t n_;
  std::int64_t pitch_;
  std::int64_t end_;
};

}  // namespace

template <typename Isa, typename T>
[[gnu::flatten]] void eliminate_cpu(Isa, const Square<T>& a, std::int64_t begin, std::int64_t end,
                                    std::int32_t* exchanges) {
  constexpr int kPanel = Elimination<T>::kPanel;
  const Elimination<T> elimination(a, end);
  std::int64_t pivot = 0;
  for (std::int64_t k = begin; k < end; ++k) {
    if (k % kPanel == 0) pivot = elimination.find_pivot(k);
    if (pivot != k) elimination.exchange(k, pivot);
    exchanges[k] = static_cast<std::int32_t>(pivot);
    pivot = elimination.eliminate_near(k);
    if ((k + 1) % kPanel == 0) elimination.finish_panel(k + 1 - kPanel);
  }
}

template void eliminate_cpu(ThisIsa, const Square<float>&, std::int64_t, std::int64_t,
                            std::int32_t*);
template void eliminate_cpu(ThisIsa, const Square<double>&, std::int64_t, std::int64_t,
                            std::int32_t*);

}  // namespace tessera::internal::lu
