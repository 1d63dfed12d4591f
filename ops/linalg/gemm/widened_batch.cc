#include "tessera/ops/linalg/gemm/widened_batch.h"

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"

namespace tessera::internal::matrix_product {
namespace {

// Of the three matrices of one product together, and of a stretch, which stays in the first-level
// cache.
constexpr std::int64_t kTinyElements = 768;
constexpr std::int64_t kStretchElements = 6144;
constexpr std::int64_t kStretchesPerTask = 2;

constexpr std::int64_t kFewestProducts = 4;

bool is_dense_16bit(const StridedMatrix& matrix, std::int64_t rows, std::int64_t cols) {
  const auto has_strides = [&](std::int64_t row_stride, std::int64_t col_stride) {
    return (rows == 1 || matrix.row_stride == row_stride) &&
           (cols == 1 || matrix.col_stride == col_stride);
  };
  return is_16bit_float(matrix.dtype) && (has_strides(cols, 1) || has_strides(1, rows));
}

// Dense matrices that are `stride` apart, each as one row.
StridedMatrix as_rows(const StridedMatrix& first, std::int64_t stride) {
  return row_major(first.data, first.dtype, stride);
}

// `buffer` has room for the operands and results of the whole stretch.
void multiply_stretch(const Gemm& product, const BatchAxis& stretch, float* buffer) {
  Gemm wide = product;
  BatchAxis packed = stretch;
  packed.a = product.m * product.k;
  packed.b = product.k * product.n;
  packed.c = product.m * product.n;
  wide.a.dtype = wide.b.dtype = wide.c.dtype = DType::kFloat32;
  wide.a.data = buffer;
  wide.b.data = buffer + stretch.size * packed.a;
  wide.c.data = buffer + stretch.size * (packed.a + packed.b);
  copy_matrix(as_rows(wide.a, packed.a), as_rows(product.a, stretch.a), stretch.size, packed.a);
  copy_matrix(as_rows(wide.b, packed.b), as_rows(product.b, stretch.b), stretch.size, packed.b);
  gemm_batched(wide, &packed, 1);
  copy_matrix(as_rows(product.c, stretch.c), as_rows(wide.c, packed.c), stretch.size, packed.c);
}

}  // namespace

bool try_widened_batch(const Gemm& product, const Batch& batch) {
  const std::int64_t m = product.m;
  const std::int64_t n = product.n;
  const std::int64_t k = product.k;
  if (!is_dense_16bit(product.c, m, n) || !batch.summed.empty() || batch.repeated.size() != 1 ||
      k == 0 || std::max({m, n, k}) > kTinyElements) {
    return false;
  }
  const std::int64_t elements = m * k + k * n + m * n;
  const std::int64_t count = batch.repeated[0].size;
  if (elements > kTinyElements || count < kFewestProducts || !is_dense_16bit(product.a, m, k) ||
      !is_dense_16bit(product.b, k, n)) {
    return false;
  }
  const std::int64_t length = kStretchElements / elements;
  parallel_for(count, kStretchesPerTask * length, [&](std::int64_t begin, std::int64_t end) {
    alignas(kCacheLineBytes) float buffer[kStretchElements];
    BatchAxis stretch = batch.repeated[0];
    for (std::int64_t first = begin; first < end; first += length) {
      stretch.size = std::min(length, end - first);
      multiply_stretch(at_position(product, batch.repeated, first), stretch, buffer);
    }
  });
  return true;
}

}  // namespace tessera::internal::matrix_product
