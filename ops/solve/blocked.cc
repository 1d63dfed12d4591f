#include "tessera/ops/solve/blocked.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/solve/pivots.h"
#include "tessera/ops/solve/recursive_lu.h"
#include "tessera/ops/solve/substitution_cpu.h"

namespace tessera::internal::lu {
namespace {

// An odd number of cache lines spreads a column over all sets of the cache.
std::int64_t pitch_for(std::int64_t n, DType dtype) {
  return (ceil_div(n * size_of(dtype), kRowPitchBytes) | 1) * kRowPitchBytes / size_of(dtype);
}

template <typename T>
class Factors {
 public:
  Factors(const StridedMatrix& a, std::int64_t n)
      : n_(n),
        memory_(n * pitch_for(n, a.dtype) * size_of(a.dtype)),
        lu_{.data = memory_.as<T>(), .n = n, .pitch = pitch_for(n, a.dtype)},
        indices_(3 * n * size_of(DType::kInt32)) {
    constexpr std::int64_t kBand = 32;  // rows, which a transposition takes together
    parallel_for(n, kBand * grain_for(kBand * n / 2), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        std::fill_n(lu_.data + i * lu_.pitch + n, lu_.pitch - n, T{0});
      }
      copy_matrix(row_major(lu_.data, a.dtype, lu_.pitch).from(begin, 0), a.from(begin, 0),
                  end - begin, n);
    });
    std::int32_t* const exchanges = places() + n;
    factor(lu_, exchanges);
    std::int32_t* const origins = exchanges + n;
    std::iota(origins, origins + n, 0);
    for (std::int32_t k = 0; k < n; ++k) {
      if (exchanges[k] != k) is_odd_ = !is_odd_;
      places()[origins[exchanges[k]]] = k;
      origins[exchanges[k]] = origins[k];
    }
  }

  Pivots pivots() const { return Pivots(lu_.data, n_, lu_.pitch, is_odd_); }

  // These return whether the solution is finite.

  bool solve(T* x, const T* b, std::int64_t columns) const {
    return substitute(x, columns, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = 0; i < n_; ++i) {
        std::copy(b + i * columns + begin, b + i * columns + end,
                  x + places()[i] * columns + begin);
      }
      return std::int64_t{0};
    });
  }

  // Calls `write(i, j, element)` for each element of the inverse. Permuting the columns afterwards,
  // rather than the rows of the identity before, keeps its zeros, which spare a third of the work.
  template <typename Write>
  bool invert(const Write& write) const {
    const Scratch memory(n_ * n_ * std::int64_t{sizeof(T)});
    T* const x = memory.as<T>();
    const bool is_finite = substitute(x, n_, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = 0; i < n_; ++i) std::fill(x + i * n_ + begin, x + i * n_ + end, T{0});
      for (std::int64_t i = begin; i < end; ++i) x[i * n_ + i] = 1;
      return begin;
    });
    parallel_for(n_, grain_for(n_), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        for (std::int64_t j = 0; j < n_; ++j) write(i, j, x[i * n_ + places()[j]]);
      }
    });
    return is_finite;
  }

 private:
  // Row i of the matrix is row `places()[i]` of L U.
  std::int32_t* places() const { return indices_.as<std::int32_t>(); }

  // `prepare(begin, end)` writes those columns of `x`, and returns the rows of zeros at their top.
  template <typename Prepare>
  bool substitute(T* x, std::int64_t columns, const Prepare& prepare) const {
    std::atomic<bool> is_finite = true;
    parallel_for(columns, column_grain(n_), [&](std::int64_t begin, std::int64_t end) {
      const Columns<T> part = {.data = x + begin, .count = end - begin, .row_stride = columns};
      solve_lower(lu_, prepare(begin, end), n_, part);
      solve_upper(lu_, 0, n_, part);
      const auto check = [&](auto isa) {
        return all_finite_cpu(isa, part.data, n_, columns, part.count);
      };
      if (!with_isa(check)) is_finite = false;
    });
    return is_finite;
  }

  std::int64_t n_;
  Scratch memory_;
  Square<T> lu_;
  Scratch indices_;
  bool is_odd_ = false;
};

template <typename T>
std::int32_t compute_as(Task task, T* result, const StridedMatrix& a, const T* b, std::int64_t n,
                        std::int64_t columns) {
  const Factors<T> factors(a, n);
  const Pivots pivots = factors.pivots();
  const long double determinant = pivots.determinant();
  bool is_finite = true;
  if (task == Task::kDeterminant) {
    *result = static_cast<T>(determinant);
  } else if (task == Task::kSolve) {
    is_finite = factors.solve(result, b, columns);
  } else if (task == Task::kInverse) {
    is_finite = factors.invert([=](std::int64_t i, std::int64_t j, T x) { result[i * n + j] = x; });
  } else {
    is_finite = factors.invert([=](std::int64_t i, std::int64_t j, T x) {
      result[j * n + i] = static_cast<T>(determinant * x);
    });
  }
  const bool is_sound = pivots.are_within(kSafeMagnitude<T>) &&
                        pivots.largest <= pivots.smallest * kSafeRatio<T> &&
                        (is_finite || pivots.has_zero);
  return (pivots.has_zero ? kSingular : 0) | (is_sound ? 0 : kDoubtful);
}

}  // namespace

std::int32_t compute_blocked(Task task, const StridedMatrix& result, const StridedMatrix& a,
                             const StridedMatrix& b, std::int64_t n, std::int64_t columns) {
  const auto compute = [&]<typename T>(T) {
    return compute_as(task, static_cast<T*>(result.data), a, static_cast<T*>(b.data), n, columns);
  };
  return a.dtype == DType::kFloat32 ? compute(float{}) : compute(double{});
}

}  // namespace tessera::internal::lu
