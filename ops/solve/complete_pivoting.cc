// With its rows and columns permuted, a matrix is L D U. The triangles have ones on the diagonal
// and nothing larger elsewhere, so all that is extreme or singular about it is in the diagonal D.
// The cofactors of a product are the product of the cofactors, which makes them L⁻ᵀ cof(D) U⁻ᵀ, and
// those of D are products of pivots. Nothing there cancels or divides by zero.

#include "tessera/ops/solve/complete_pivoting.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "tessera/ops/solve/pivots.h"

namespace tessera::internal::lu {
namespace {

// With pivots no further from 1, double has room for two reciprocals and a factor as large.
constexpr long double kModeratePivot = 0x1p300L;

// Row-major, and up to 4 by 4 without an allocation.
template <typename Real>
class Matrix {
 public:
  Matrix(std::int64_t rows, std::int64_t columns)
      : rows_(rows), columns_(columns), elements_(rows * columns) {}

  std::int64_t columns() const { return columns_; }
  Real* operator[](std::int64_t row) { return elements_.data() + row * columns_; }
  const Real* operator[](std::int64_t row) const { return elements_.data() + row * columns_; }

  // Calls `visit(element, row, column)` for each.
  template <typename Visit>
  void for_each(const Visit& visit) {
    for (std::int64_t i = 0; i < rows_; ++i) {
      for (std::int64_t j = 0; j < columns_; ++j) visit((*this)[i][j], i, j);
    }
  }

  // Square matrices only.
  void transpose() {
    for_each([&](Real& element, std::int64_t i, std::int64_t j) {
      if (j < i) std::swap(element, (*this)[j][i]);
    });
  }

  bool is_finite() const {
    return std::ranges::all_of(elements_, [](Real x) { return std::isfinite(x); });
  }

 private:
  std::int64_t rows_;
  std::int64_t columns_;
  absl::InlinedVector<Real, 16> elements_;
};

double read(const StridedMatrix& matrix, std::int64_t i, std::int64_t j) {
  const void* const at = matrix.from(i, j).data;
  return matrix.dtype == DType::kFloat32 ? *static_cast<const float*>(at)
                                         : *static_cast<const double*>(at);
}

void write(const StridedMatrix& matrix, std::int64_t i, std::int64_t j, long double value) {
  void* const at = matrix.from(i, j).data;
  if (matrix.dtype == DType::kFloat32) {
    *static_cast<float*>(at) = static_cast<float>(value);
  } else {
    *static_cast<double*>(at) = static_cast<double>(value);
  }
}

template <typename Real>
void subtract_multiple(Real* __restrict to, Real factor, const Real* __restrict from,
                       std::int64_t count) {
  for (std::int64_t j = 0; j < count; ++j) to[j] -= factor * from[j];
}

// Each public operation writes its result, and returns whether Real had the range for it.
template <typename Real>
class Factors {
 public:
  Factors(const StridedMatrix& a, std::int64_t n) : n_(n), ldu_(n, n), rows_(n), columns_(n) {
    ldu_.for_each([&](Real& element, std::int64_t i, std::int64_t j) { element = read(a, i, j); });
    std::iota(rows_.begin(), rows_.end(), 0);
    std::iota(columns_.begin(), columns_.end(), 0);
    while (rank_ < n_ && eliminate(rank_)) ++rank_;
  }

  Pivots pivots() const { return Pivots(ldu_[0], n_, n_, is_odd_); }
  bool is_singular() const { return rank_ < n_; }

  // The first pivot is the largest element, or NaN.
  bool has_finite_elements() const { return std::isfinite(ldu_[0][0]); }

  // `b` is null for the identity.
  bool solve(const StridedMatrix& result, const StridedMatrix* b, std::int64_t columns) const {
    Matrix<Real> x(n_, columns);
    x.for_each([&](Real& element, std::int64_t i, std::int64_t j) {
      element = b != nullptr ? read(*b, rows_[i], j) : rows_[i] == j ? 1 : 0;
    });
    substitute(x, Triangle::kL);
    x.for_each([&](Real& element, std::int64_t i, std::int64_t) { element /= ldu_[i][i]; });
    substitute(x, Triangle::kU);
    x.for_each(
        [&](Real value, std::int64_t i, std::int64_t j) { write(result, columns_[i], j, value); });
    return x.is_finite();
  }

  bool cofactors(const StridedMatrix& result) const {
    Matrix<Real> inner(n_, n_);
    for (std::int64_t i = 0; i < n_; ++i) inner[i][i] = zeros_beside(i) == 0 ? reciprocal(i) : 0;
    return write_cofactors(result, inner);
  }

  // A change E of the matrix is a change F = L⁻¹ E U⁻¹ of D. With p the product of the pivots other
  // than i and j, that changes cofactor (i, j) of D by -F[j][i] p, and cofactor (i, i) by
  // F[j][j] p.
  bool cofactor_slope(const StridedMatrix& result, const StridedMatrix& direction) const {
    Matrix<Real> change(n_, n_);
    change.for_each([&](Real& element, std::int64_t i, std::int64_t j) {
      element = read(direction, rows_[i], columns_[j]);
    });
    substitute(change, Triangle::kL);
    change.transpose();
    substitute(change, Triangle::kUTransposed);

    Matrix<Real> inner(n_, n_);
    change.for_each([&](Real transposed, std::int64_t i, std::int64_t j) {
      if (i == j || zeros_beside(i) != (j >= rank_ ? 1 : 0)) return;
      const Real others = reciprocal(i) * reciprocal(j);
      inner[i][j] = -transposed * others;
      inner[i][i] += change[j][j] * others;
    });
    return write_cofactors(result, inner);
  }

 private:
  enum class Triangle : std::uint8_t { kL, kUTransposed, kU, kLTransposed };

  // Returns false if all that remains is zero.
  bool eliminate(std::int64_t k) {
    Real largest = 0;
    std::int64_t row = k;
    std::int64_t column = k;
    for (std::int64_t i = k; i < n_; ++i) {
      for (std::int64_t j = k; j < n_; ++j) {
        const Real magnitude = std::abs(ldu_[i][j]);
        if (magnitude <= largest || std::isnan(largest)) continue;
        largest = magnitude;
        row = i;
        column = j;
      }
    }
    if (largest == 0) return false;

    if (row != k) std::swap_ranges(ldu_[k], ldu_[k] + n_, ldu_[row]);
    for (std::int64_t i = 0; i < n_; ++i) std::swap(ldu_[i][k], ldu_[i][column]);
    std::swap(rows_[k], rows_[row]);
    std::swap(columns_[k], columns_[column]);
    is_odd_ = is_odd_ != ((row != k) != (column != k));

    const Real pivot = ldu_[k][k];
    for (std::int64_t i = k + 1; i < n_; ++i) {
      ldu_[i][k] /= pivot;
      subtract_multiple(ldu_[i] + k + 1, ldu_[i][k], ldu_[k] + k + 1, n_ - k - 1);
    }
    for (std::int64_t j = k + 1; j < n_; ++j) ldu_[k][j] /= pivot;
    return true;
  }

  // Multiplies `x` from the left by the inverse of that triangle.
  void substitute(Matrix<Real>& x, Triangle triangle) const {
    const bool is_lower = triangle == Triangle::kL || triangle == Triangle::kUTransposed;
    const bool is_stored = triangle == Triangle::kL || triangle == Triangle::kU;
    for (std::int64_t step = 1; step < n_; ++step) {
      const std::int64_t i = is_lower ? step : n_ - 1 - step;
      for (std::int64_t j = is_lower ? 0 : i + 1; j < (is_lower ? i : n_); ++j) {
        subtract_multiple(x[i], is_stored ? ldu_[i][j] : ldu_[j][i], x[j], x.columns());
      }
    }
  }

  // The pivots of zero other than pivot i.
  std::int64_t zeros_beside(std::int64_t i) const { return n_ - rank_ - (i >= rank_ ? 1 : 0); }

  // What takes pivot i out of the product of those that are not zero.
  Real reciprocal(std::int64_t i) const { return i < rank_ ? 1 / ldu_[i][i] : 1; }

  // From `inner`, which belongs to D and lacks the factor `Pivots::product`.
  bool write_cofactors(const StridedMatrix& result, Matrix<Real>& inner) const {
    substitute(inner, Triangle::kLTransposed);
    inner.transpose();
    substitute(inner, Triangle::kU);
    const long double product = pivots().product;
    inner.for_each([&](Real value, std::int64_t j, std::int64_t i) {
      write(result, rows_[i], columns_[j], product * value);
    });
    return inner.is_finite();
  }

  std::int64_t n_;
  Matrix<Real> ldu_;
  // Where each of its rows and columns is in the matrix that was given.
  absl::InlinedVector<std::int64_t, 4> rows_;
  absl::InlinedVector<std::int64_t, 4> columns_;
  std::int64_t rank_ = 0;
  bool is_odd_ = false;
};

// Calls `use` with the factors in double, and again in long double unless that had the range.
template <typename Use>
void with_factors(const StridedMatrix& a, std::int64_t n, const Use& use) {
  const Factors<double> factors(a, n);
  const bool had_range = use(factors) && factors.pivots().are_within(kModeratePivot);
  if (!had_range && factors.has_finite_elements()) use(Factors<long double>(a, n));
}

}  // namespace

bool compute_carefully(Task task, const StridedMatrix& result, const StridedMatrix& a,
                       const StridedMatrix& b, std::int64_t n, std::int64_t columns) {
  bool has_result = true;
  with_factors(a, n, [&](const auto& factors) {
    if (task == Task::kCofactors) return factors.cofactors(result);
    if (task == Task::kDeterminant) {
      write(result, 0, 0, factors.pivots().determinant());
      return true;
    }
    has_result = !factors.is_singular();
    return !has_result || factors.solve(result, task == Task::kSolve ? &b : nullptr, columns);
  });
  return has_result;
}

void compute_cofactor_slope(const StridedMatrix& result, const StridedMatrix& a,
                            const StridedMatrix& direction, std::int64_t n) {
  with_factors(a, n,
               [&](const auto& factors) { return factors.cofactor_slope(result, direction); });
}

}  // namespace tessera::internal::lu
