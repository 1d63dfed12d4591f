// Brings any product to a form that cuBLAS or a kernel of ours takes, with as few copies as can be.

#include "tessera/cuda/blas/gemm.h"

#include <cstddef>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/blas/batch_view.h"
#include "tessera/cuda/blas/column_major.h"
#include "tessera/cuda/kernels/linalg/strided_product.h"
#include "tessera/cuda/kernels/linalg/thin_product.h"
#include "tessera/ops/linalg/gemm_gpu.h"

namespace tessera::internal::cuda {
namespace {

using matrix_product::Axes;
using matrix_product::Batch;
using matrix_product::count_positions;

// cuBLAS works in tiles of some hundreds of elements. In a long batch of much smaller products,
// nearly all of each is wasted. A short dot product gains nothing from it either.
constexpr std::int64_t kLongBatch = 32;
constexpr std::int64_t kTinyResult = 64;
constexpr std::int64_t kTinyDepth = 16;

// Nor does it promise how it adds up a long sum. With so few of them, reading the operands once for
// each costs little, and they can be added as a tree.
constexpr std::int64_t kFewSums = 16;
constexpr std::int64_t kLongSum = 1024;

bool suits_a_thread_per_element(const Gemm& product, const Batch& batch) {
  if (product.k == 0) return true;
  const bool is_tiny = product.k <= kTinyDepth && product.m * product.n <= kTinyResult;
  return (is_tiny || product.k == 1) && batch.summed.empty() &&
         (product.m * product.n == 1 || count_positions(batch.repeated) >= kLongBatch);
}

// In the arithmetic of a result of `dtype`.
bool is_zero(Scalar factor, DType dtype) {
  if (dtype == DType::kFloat64) return factor.to<double>() == 0;
  return is_floating_point(dtype) ? factor.to<float>() == 0 : factor.to<std::int64_t>() == 0;
}

// The dtype in which `a` and `b` are multiplied.
DType operand_dtype(const Gemm& product) {
  const DType wide = compute_dtype(product.c.dtype);
  const DType own = product.a.dtype;
  const bool suits_c = product.c.dtype == own || product.c.dtype == compute_dtype(own);
  return product.b.dtype == own && suits_c ? own : wide;
}

// Makes the summed axes of an operand, which is `rows` by `depth`, a part of its depth. With a
// `blas_dtype`, also gives it that and a layout for cuBLAS. If this takes a copy, points `matrix`
// and `batch` at the copy and returns it.
Tensor arrange(StridedMatrix& matrix, std::int64_t rows, std::int64_t depth, Batch& batch,
               Side side, std::optional<DType> blas_dtype, Device device) {
  bool is_joined = true;
  std::int64_t all = depth;
  for (std::size_t d = batch.summed.size(); d-- > 0;) {
    is_joined = is_joined && batch.summed[d].*side == all * matrix.col_stride;
    all *= batch.summed[d].size;
  }
  const DType dtype = blas_dtype.value_or(matrix.dtype);
  if (is_joined && matrix.dtype == dtype && (!blas_dtype || has_blas_layout(matrix, rows, all))) {
    return {};
  }

  Axes axes = batch.repeated;
  for (BatchAxis& axis : axes) {
    if (axis.*side == 0) axis.size = 1;  // stays broadcast
  }
  axes.emplace_back(BatchAxis{.size = rows}).*side = matrix.row_stride;
  axes.insert(axes.end(), batch.summed.begin(), batch.summed.end());
  axes.emplace_back(BatchAxis{.size = depth}).*side = matrix.col_stride;
  const Tensor view = view_along(axes, side, matrix, device);
  Tensor copy = allocate(view.sizes(), {.dtype = dtype, .device = device});
  copy_elements(copy, view);

  for (std::size_t d = 0; d < batch.repeated.size(); ++d) {
    if (axes[d].size > 1) batch.repeated[d].*side = copy.stride(d);
  }
  matrix = row_major(copy.data_ptr(), dtype, all);
  return copy;
}

// `c` is one that cuBLAS can write. cuBLAS adds to nothing else, so an addend is copied there.
void multiply_by_blas(Device device, Gemm product, ListRef<BatchAxis> axes) {
  if (product.addend.data != nullptr && product.addend.data != product.c.data) {
    if (axes.empty() && try_planned_gemm(device, product)) return;
    const Axes elements = element_axes(product, axes);
    copy_elements(view_along(elements, &BatchAxis::c, product.c, device),
                  view_along(elements, &BatchAxis::addend, product.addend, device));
    product.addend = product.c;
  }
  if (axes.empty() && try_planned_gemm(device, product)) return;
  blas_gemm(device, product, axes);
}

// For a `c` that it cannot write.
void multiply_through_copy(Device device, Gemm product, Axes axes) {
  const Tensor result = view_along(element_axes(product, axes), &BatchAxis::c, product.c, device);
  const Tensor wide =
      allocate(result.sizes(), {.dtype = compute_dtype(result.dtype()), .device = device});
  for (std::size_t d = 0; d < axes.size(); ++d) axes[d].c = wide.stride(d);
  product.c = row_major(wide.data_ptr(), wide.dtype(), product.n);
  multiply_by_blas(device, product, axes);
  copy_elements(result, wide);
}

}  // namespace

void gemm(Device device, const Gemm& product, ListRef<BatchAxis> axes) {
  if (product.m == 0 || product.n == 0) return;
  Gemm folded = product;
  for (const BatchAxis& axis : axes) {
    if (axis.size == 0 && axis.c != 0) return;
    if (axis.size == 0) folded.k = 0;
  }
  if (is_zero(product.beta, product.c.dtype)) folded.addend.data = nullptr;
  if (is_zero(product.alpha, product.c.dtype)) folded.k = 0;
  if (folded.k == 0 && folded.addend.data == product.c.data && product.beta == 1) return;

  Batch batch = matrix_product::fold_batch(folded, axes);
  if (suits_a_thread_per_element(folded, batch)) {
    return multiply_by_elements(device, folded, batch.repeated);
  }

  if (batch.summed.empty() && batch.repeated.size() <= 1 &&
      try_thin_product(device, folded, batch.repeated.empty() ? BatchAxis{} : batch.repeated[0])) {
    return;
  }

  const std::int64_t depth = folded.k * count_positions(batch.summed);
  const bool is_reduction = folded.m * folded.n <= kFewSums && depth >= kLongSum;
  std::optional<DType> dtype;
  if (!is_reduction && is_floating_point(folded.c.dtype)) dtype = operand_dtype(folded);
  StridedMatrix b = folded.b.transposed();
  const Tensor copies[] = {
      arrange(folded.a, folded.m, folded.k, batch, &BatchAxis::a, dtype, device),
      arrange(b, folded.n, folded.k, batch, &BatchAxis::b, dtype, device)};
  folded.b = b.transposed();
  folded.k = depth;

  if (is_reduction) return multiply_by_reduction(device, folded, batch.repeated);
  if (!dtype) return multiply_integers(device, folded, batch.repeated);
  const bool has_blas_dtype = folded.c.dtype == *dtype || folded.c.dtype == compute_dtype(*dtype);
  if (has_blas_dtype && has_blas_layout(folded.c, folded.m, folded.n)) {
    return multiply_by_blas(device, folded, batch.repeated);
  }
  multiply_through_copy(device, folded, batch.repeated);
}

void gemm_of_two(Device device, const Gemm& first, const Gemm& second) {
  const bool has_terms = first.m > 0 && first.n > 0 && first.k > 0 && second.k > 0;
  if (has_terms && try_thin_products(device, first, second)) return;
  gemm(device, first, {});
  gemm(device, second, {});
}

}  // namespace tessera::internal::cuda
