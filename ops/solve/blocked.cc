#include "tessera/ops/solve/blocked.h"

#include <algorithm>
#include <atomic>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/solve/eigen_lu_cpu.h"
#include "tessera/ops/solve/pivots.h"
#include "tessera/ops/solve/row_lu_cpu.h"
#include "tessera/ops/solve/substitution_cpu.h"

namespace tessera::internal::lu {
namespace {

// A thread takes a multiple of this many columns: enough to repay Eigen's packing of the factors.
constexpr std::int64_t kColumnsPerStep = 96;

template <typename T>
class Factors {
 public:
  Factors(const StridedMatrix& a, std::int64_t n)
      : n_(n), lu_(n * n * size_of(a.dtype)), places_(n * size_of(DType::kInt32)) {
    const StridedMatrix lu = row_major(lu_.as<T>(), a.dtype, n).transposed();
    if (n > kLargestByRows) {
      copy_matrix(lu, a, n, n);
      is_odd_ = with_isa([&](auto isa) { return factor_cpu(isa, lu_.as<T>(), n, places()); });
      return;
    }
    // An odd number of cache lines spreads a column over all sets of the cache.
    const std::int64_t row_bytes =
        (ceil_div(n * size_of(a.dtype), kRowPitchBytes) | 1) * kRowPitchBytes;
    const std::int64_t pitch = row_bytes / size_of(a.dtype);
    const Scratch memory(n * row_bytes);
    T* const rows = memory.as<T>();
    std::fill_n(rows, n * pitch, T{0});
    copy_matrix(row_major(rows, a.dtype, pitch), a, n, n);
    is_odd_ = with_isa([&](auto isa) { return factor_by_rows_cpu(isa, rows, n, pitch, places()); });
    copy_matrix(lu, row_major(rows, a.dtype, pitch), n, n);
  }

  Pivots pivots() const { return Pivots(lu_.as<T>(), n_, is_odd_); }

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
  std::int32_t* places() const { return places_.as<std::int32_t>(); }

  // `prepare(begin, end)` writes those columns of `x`, and returns the rows of zeros at their top.
  template <typename Prepare>
  bool substitute(T* x, std::int64_t columns, const Prepare& prepare) const {
    const bool by_rows = columns > 1 && n_ <= kLargestSubstitutedByRows;
    std::atomic<bool> is_finite = true;
    const std::int64_t grain = grain_for(n_ * kColumnsPerStep) * kColumnsPerStep;
    parallel_for(columns, grain, [&](std::int64_t begin, std::int64_t end) {
      const Columns<T> part = {.data = x + begin,
                               .count = end - begin,
                               .row_stride = columns,
                               .leading_zeros = prepare(begin, end)};
      const auto solve_part = [&](auto isa) {
        return by_rows ? substitute_by_rows_cpu(isa, lu_.as<T>(), n_, part)
                       : substitute_cpu(isa, lu_.as<T>(), n_, part);
      };
      if (!with_isa(solve_part)) is_finite = false;
    });
    return is_finite;
  }

  std::int64_t n_;
  Scratch lu_;
  Scratch places_;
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
