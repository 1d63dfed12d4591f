#include "tessera/ops/linalg/gemm/batch.h"

#include <utility>

namespace tessera::internal::matrix_product {
namespace {

// Extends `inner` by `outer`, if one step of that follows on from its last in every matrix.
bool merge(BatchAxis& inner, const BatchAxis& outer) {
  if (outer.a != inner.size * inner.a || outer.b != inner.size * inner.b ||
      outer.c != inner.size * inner.c || outer.addend != inner.size * inner.addend) {
    return false;
  }
  inner.size *= outer.size;
  return true;
}

// Folds `axis` into a dimension of the product, if it can. If not, the longer of the two becomes
// that dimension, unless this would give up a unit stride.
bool fold(BatchAxis& dimension, BatchAxis& axis) {
  if (dimension.size == 1) {
    dimension = axis;
    return true;
  }
  if (merge(dimension, axis)) return true;
  if (merge(axis, dimension)) {
    dimension = axis;
    return true;
  }
  const bool has_unit_stride = dimension.a == 1 || dimension.b == 1 || dimension.c == 1;
  if (axis.size > dimension.size && !has_unit_stride) std::swap(dimension, axis);
  return false;
}

}  // namespace

Batch fold_batch(Gemm& product, ListRef<BatchAxis> axes) {
  auto& [m, n, k, a, b, c, addend, alpha, beta] = product;
  BatchAxis rows = {.size = m, .a = a.row_stride, .c = c.row_stride, .addend = addend.row_stride};
  BatchAxis cols = {.size = n, .b = b.col_stride, .c = c.col_stride, .addend = addend.col_stride};
  BatchAxis depth = {.size = k, .a = a.col_stride, .b = b.row_stride};

  Batch batch;
  for (std::size_t d = axes.size(); d-- > 0;) {
    BatchAxis axis = axes[d];
    if (axis.size == 1) continue;
    const bool summed = axis.c == 0;
    if (summed ? k == 0 || fold(depth, axis)
               : (axis.b == 0 && fold(rows, axis)) || (axis.a == 0 && fold(cols, axis))) {
      continue;
    }
    Axes& rest = summed ? batch.summed : batch.repeated;
    if (rest.empty() || !merge(rest.front(), axis)) rest.insert(rest.begin(), axis);
  }

  m = rows.size;
  a.row_stride = rows.a;
  c.row_stride = rows.c;
  addend.row_stride = rows.addend;
  n = cols.size;
  b.col_stride = cols.b;
  c.col_stride = cols.c;
  addend.col_stride = cols.addend;
  k = depth.size;
  a.col_stride = depth.a;
  b.row_stride = depth.b;
  return batch;
}

Gemm at_position(Gemm product, ListRef<BatchAxis> axes, std::int64_t position) {
  for (std::size_t d = axes.size(); d-- > 0;) {
    std::int64_t i = position;
    if (d > 0) {
      i %= axes[d].size;
      position /= axes[d].size;
    }
    product.a = product.a.moved(i * axes[d].a);
    product.b = product.b.moved(i * axes[d].b);
    product.c = product.c.moved(i * axes[d].c);
    if (product.addend.data != nullptr) product.addend = product.addend.moved(i * axes[d].addend);
  }
  return product;
}

void transpose(Batch& batch) {
  for (BatchAxis& axis : batch.repeated) std::swap(axis.a, axis.b);
  for (BatchAxis& axis : batch.summed) std::swap(axis.a, axis.b);
}

}  // namespace tessera::internal::matrix_product
