// The one file that instantiates Eigen's LU, its triangular solvers and the product under both.

#include "tessera/ops/solve/eigen_lu_cpu.h"

#include <cstdint>

// Eigen's unrolled AVX-512 kernels take several times as long to compile as all the rest.
#define EIGEN_USE_AVX512_TRSM_KERNELS 0
#define EIGEN_USE_AVX512_GEMM_KERNELS 0
#define EIGEN_NO_DEBUG
#define EIGEN_NO_IO

// Eigen's AVX-512 code leaves operands undefined on purpose, which GCC reports after inlining.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/LU>
#pragma GCC diagnostic pop

#include "tessera/core/internal/isa.h"

namespace tessera::internal::lu {
namespace {

template <typename T, int kOrder = Eigen::ColMajor>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, kOrder>;

template <typename T, typename Target>
bool substitute(const T* factors, std::int64_t n, std::int64_t leading_zeros, Target x) {
  const Eigen::Map<const Matrix<T>> lu(factors, n, n);
  const std::int64_t rest = n - leading_zeros;
  lu.bottomRightCorner(rest, rest)
      .template triangularView<Eigen::UnitLower>()
      .solveInPlace(x.bottomRows(rest));
  lu.template triangularView<Eigen::Upper>().solveInPlace(x);
  return (x.array() * T{0}).sum() == 0;
}

}  // namespace

template <typename Isa, typename T>
bool factor_cpu(Isa, T* a, std::int64_t n, std::int32_t* places) {
  Eigen::Map<Matrix<T>> matrix(a, n, n);
  const Eigen::PartialPivLU<Eigen::Ref<Matrix<T>>> lu(matrix);
  for (std::int64_t i = 0; i < n; ++i) places[i] = lu.permutationP().indices()[i];
  return lu.permutationP().determinant() < 0;
}

template <typename Isa, typename T>
bool substitute_cpu(Isa, const T* factors, std::int64_t n, const Columns<T>& x) {
  using Vector = Eigen::Map<Eigen::Vector<T, Eigen::Dynamic>>;
  using Block = Eigen::Map<Matrix<T, Eigen::RowMajor>, Eigen::Unaligned, Eigen::OuterStride<>>;
  if (x.row_stride == 1) return substitute(factors, n, x.leading_zeros, Vector(x.data, n));
  return substitute(factors, n, x.leading_zeros, Block(x.data, n, x.count, x.row_stride));
}

template bool factor_cpu(ThisIsa, float*, std::int64_t, std::int32_t*);
template bool factor_cpu(ThisIsa, double*, std::int64_t, std::int32_t*);
template bool substitute_cpu(ThisIsa, const float*, std::int64_t, const Columns<float>&);
template bool substitute_cpu(ThisIsa, const double*, std::int64_t, const Columns<double>&);

}  // namespace tessera::internal::lu
