#include "tessera/ops/linalg/product.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/check.h"
#include "tessera/ops/linalg/gemm_gpu.h"

namespace tessera::internal {
namespace {

// Takes one batch dimension of `matrices`, counted from the end, into `axis`. Returns its stride.
std::int64_t join_axis(BatchAxis& axis, const Matrices& matrices, std::size_t from_end) {
  const std::size_t rank = matrices.batch_sizes.size();
  if (from_end > rank || matrices.batch_sizes[rank - from_end] == 1) return 0;
  axis.size = matrices.batch_sizes[rank - from_end];
  return matrices.batch_strides[rank - from_end];
}

using BatchAxes = absl::InlinedVector<BatchAxis, 4>;

BatchAxes batch_of(const Matrices& c, const Matrices& a, const Matrices& b,
                   const Matrices* addend) {
  BatchAxes axes(std::max(a.batch_sizes.size(), b.batch_sizes.size()));
  for (std::size_t from_end = 1; from_end <= axes.size(); ++from_end) {
    BatchAxis& axis = axes[axes.size() - from_end];
    axis.a = join_axis(axis, a, from_end);
    axis.b = join_axis(axis, b, from_end);
    axis.c = join_axis(axis, c, from_end);
    if (addend != nullptr) axis.addend = join_axis(axis, *addend, from_end);
  }
  return axes;
}

Gemm first_product(const Matrices& c, const Matrices& a, const Matrices& b, const Matrices* addend,
                   Scalar alpha = 1, Scalar beta = 1) {
  return {.m = c.rows,
          .n = c.cols,
          .k = a.cols,
          .a = a.first,
          .b = b.first,
          .c = c.first,
          .addend = addend != nullptr ? addend->first : StridedMatrix{},
          .alpha = alpha,
          .beta = beta};
}

bool has_empty_batch(const Matrices& c) {
  return std::ranges::find(c.batch_sizes, 0) != c.batch_sizes.end();
}

}  // namespace

Matrices::Matrices(const Tensor& tensor, MatrixDims dims)
    : first{.data = tensor.data_ptr(), .dtype = tensor.dtype()}, device(tensor.device()) {
  const IntList sizes = tensor.sizes();
  const IntList strides = tensor.strides();
  std::size_t rank = sizes.size();
  const auto take_last = [&](std::int64_t& size, std::int64_t& stride) {
    if (rank == 0) return;  // a bias may lack any dimension
    size = sizes[--rank];
    stride = size == 1 ? 0 : strides[rank];
  };
  if (dims.cols) take_last(cols, first.col_stride);
  if (dims.rows) take_last(rows, first.row_stride);
  batch_sizes = sizes.first(rank);
  batch_strides = strides.first(rank);
}

Matrices Matrices::transposed() const {
  Matrices result = *this;
  result.first = first.transposed();
  std::swap(result.rows, result.cols);
  return result;
}

void multiply_into(const Matrices& c, const Matrices& a, const Matrices& b, const Matrices* addend,
                   Scalar alpha, Scalar beta) {
  if (has_empty_batch(c)) return;
  gemm_on(c.device, first_product(c, a, b, addend, alpha, beta), batch_of(c, a, b, addend));
}

bool multiply_and_activate(const Matrices& c, const Matrices& a, const Matrices& b,
                           const Matrices* addend, const ProductActivation& activation) {
  if (has_empty_batch(c)) return false;
  const BatchAxes axes = batch_of(c, a, b, addend);
  return gemm_batched(first_product(c, a, b, addend), axes.data(), std::ssize(axes), activation);
}

void check_product_dtypes(const Tensor& a, std::string_view a_name, const Tensor& b,
                          std::string_view b_name) {
  check(a.dtype() != DType::kBool, a_name, " must have a numeric dtype, got bool");
  check(b.dtype() == a.dtype(), b_name, " must have the dtype of ", a_name, ", ", a.dtype(),
        ", got ", b.dtype());
}

void check_product(const Tensor& a, std::string_view a_name, const Tensor& b,
                   std::string_view b_name, std::int64_t rank) {
  check(a.dim() == rank, a_name, " must have ", rank, " dimensions, got shape ", a.sizes());
  check(b.dim() == rank, b_name, " must have ", rank, " dimensions, got shape ", b.sizes());
  check(a.sizes().first(rank - 2) == b.sizes().first(rank - 2), b_name, " must have a batch of ",
        a.size(0), " (that of ", a_name, "), got shape ", b.sizes());
  check(b.size(-2) == a.size(-1), b_name, " must have ", a.size(-1), " rows (the columns of ",
        a_name, ", of shape ", a.sizes(), "), got shape ", b.sizes());
  check_product_dtypes(a, a_name, b, b_name);
}

}  // namespace tessera::internal
