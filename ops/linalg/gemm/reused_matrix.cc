#include "tessera/ops/linalg/gemm/reused_matrix.h"

#include <algorithm>

#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal {
namespace {

// Fewer products do not repay the copy, and one of more rows repays a copy of its own.
constexpr std::int64_t kFewestProducts = 12;
constexpr std::int64_t kMostRows = 96;

// With up to this many rows, a product is bound by reading a `b` that outgrows the cache. The
// kernels for thin products do that best.
constexpr std::int64_t kThinRows = 16;
constexpr std::int64_t kCachedBytes = 1 << 20;

bool packing_pays(std::int64_t bytes, ReusedMatrix::Uses uses) {
  return uses.products >= kFewestProducts && uses.rows <= kMostRows &&
         uses.rows > (bytes > kCachedBytes ? kThinRows : 1);
}

}  // namespace

ReusedMatrix::ReusedMatrix(const StridedMatrix& b, std::int64_t k, std::int64_t n, Uses uses)
    : b_(b), k_(k), n_(n), width_(matrix_product::row_plan(b.dtype, k).tile_cols) {
  if (n < width_ || k == 0 || !packing_pays(k * n * size_of(b.dtype), uses)) return;
  const std::int64_t count = ceil_div(n, width_);
  panels_.emplace(count * k * width_ * size_of(b.dtype));
  parallel_for(count, grain_for(k * width_), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      copy_matrix(panel(i), b.from(0, i * width_), k, std::min(width_, n - i * width_));
    }
  });
}

StridedMatrix ReusedMatrix::panel(std::int64_t index) const {
  return row_major(panels_->as<void>(), b_.dtype, width_).from(index * k_, 0);
}

void ReusedMatrix::multiply(std::int64_t m, const StridedMatrix& a, const StridedMatrix& c,
                            const StridedMatrix& addend) const {
  if (!panels_) return gemm({.m = m, .n = n_, .k = k_, .a = a, .b = b_, .c = c, .addend = addend});
  const BatchAxis whole = {.size = n_ / width_,
                           .b = k_ * width_,
                           .c = width_ * c.col_stride,
                           .addend = width_ * addend.col_stride};
  gemm_batched({.m = m, .n = width_, .k = k_, .a = a, .b = panel(0), .c = c, .addend = addend},
               &whole, 1);
  const std::int64_t done = whole.size * width_;
  if (done == n_) return;
  gemm({.m = m,
        .n = n_ - done,
        .k = k_,
        .a = a,
        .b = panel(whole.size),
        .c = c.from(0, done),
        .addend = addend.data != nullptr ? addend.from(0, done) : addend});
}

}  // namespace tessera::internal
