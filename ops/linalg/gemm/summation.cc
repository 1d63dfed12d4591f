#include "tessera/ops/linalg/gemm/summation.h"

#include <algorithm>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/gemm/batch.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

// With this and the plan's run depth, no more than a few hundred numbers are ever added one after
// another.
constexpr std::int64_t kRunBlocks = 32;

// The rows of `c` that pass through scratch space at a time: enough to repay packing `b` again.
constexpr std::int64_t kStagedRows = 128 * std::int64_t{kTileRows};

// The update kernel has next to nothing to pack, and a small block stays in cache.
constexpr std::int64_t kStagedUpdateRows = 16;

void run_kernel(const Gemm& product, const Plan& plan, const BatchAxis& repeat = {}) {
  const auto run = [&](auto isa) {
    switch (plan.kernel) {
      case Kernel::kOuter:
        return multiply_outer_cpu(isa, product, plan, repeat);
      case Kernel::kPairs:
        return multiply_pairs_cpu(isa, product, plan, repeat);
      case Kernel::kAxpy:
      case Kernel::kUpdate:
        return multiply_axpy_cpu(isa, product, plan, repeat);
      case Kernel::kDot:
        return multiply_dot_cpu(isa, product, plan, repeat);
    }
  };
  with_isa([&]<typename Isa>(Isa widest) {
    using Half = std::conditional_t<std::is_same_v<Isa, isa::Avx512>, isa::Avx2, Isa>;
    plan.halves_vectors ? run(Half{}) : run(widest);
  });
}

bool kernel_reads_addend(const Gemm& product, const Plan& plan) {
  const StridedMatrix& addend = product.addend;
  return addend.data == nullptr ||
         (addend.dtype == plan.dtype && (plan.kernel == Kernel::kDot || addend.col_stride <= 1));
}

bool kernel_fits(const Gemm& product, const Plan& plan) {
  return !plan.stage_c && product.c.dtype == plan.dtype && kernel_reads_addend(product, plan) &&
         (plan.kernel == Kernel::kDot || product.c.col_stride == 1);
}

// Calls `compute(part, rectangle)` for parts of `product` of bounded size. A `c` or `addend` that
// the kernel cannot take is replaced by scratch space, so a 16-bit result is rounded only once.
template <typename Compute>
void for_each_staged_part(const Gemm& product, const Plan& plan, const Compute& compute) {
  const bool fits = kernel_fits(product, plan);
  const std::int64_t most = plan.kernel == Kernel::kUpdate ? kStagedUpdateRows : kStagedRows;
  const std::int64_t height = ceil_div(product.m, ceil_div(product.m, most));
  const std::int64_t width = std::min(product.n, plan.width);
  const Scratch scratch(fits ? 0 : height * width * size_of(plan.dtype));
  for (std::int64_t col = 0; col < product.n; col += width) {
    for (std::int64_t row = 0; row < product.m; row += height) {
      const Rectangle rectangle = {.row = row,
                                   .rows = std::min(height, product.m - row),
                                   .col = col,
                                   .cols = std::min(width, product.n - col)};
      Gemm part = part_of(product, rectangle);
      const StridedMatrix c = part.c;
      if (!fits) part.c = row_major(scratch.as<void>(), plan.dtype, part.n);
      if (!kernel_reads_addend(part, plan)) {
        copy_matrix(part.c, part.addend, part.m, part.n);
        part.addend = part.c;
      }
      compute(part, rectangle);
      if (!fits) copy_matrix(c, part.c, part.m, part.n);
    }
  }
}

Gemm accumulating(Gemm product) {
  product.addend = product.c;
  product.beta = 1;
  return product;
}

}  // namespace

Summation::Summation(const Plan& plan, std::int64_t k, ListRef<BatchAxis> summed)
    : plan_(plan), summed_(summed), run_depth_(std::min(plan.run_depth, kRunBlocks * plan.depth)) {
  if (k > run_depth_) {
    pieces_ = ceil_div(k, run_depth_);
    runs_ = pieces_ * count_positions(summed);
  } else if (!summed.empty()) {
    positions_per_run_ = std::min(run_depth_ / std::max<std::int64_t>(k, 1), kRunBlocks);
    runs_ = ceil_div(count_positions(summed), positions_per_run_);
  }
}

bool Summation::is_one_call(const Gemm& product) const {
  return runs_ == 1 && summed_.empty() && kernel_fits(product, plan_);
}

void Summation::compute(const Gemm& product, const BatchAxis& repeat) const {
  if (is_one_call(product)) return run_kernel(product, plan_, repeat);
  for (std::int64_t i = 0; i < repeat.size; ++i) {
    compute_runs(at_position(product, repeat, i), 0, runs_);
  }
}

void Summation::compute_with(const Gemm& product, const Summation& next_sum,
                             const Gemm& next) const {
  if (kernel_fits(product, plan_)) {
    run_kernel(product, plan_);
    return next_sum.compute(next);
  }
  for_each_staged_part(product, plan_, [&](const Gemm& part, const Rectangle& rectangle) {
    run_kernel(part, plan_);
    Gemm next_part = part_of(next, rectangle);
    next_part.c = part.c;
    if (next_part.addend.data != nullptr) next_part.addend = part.c;
    run_kernel(next_part, next_sum.plan_);
  });
}

void Summation::compute_runs(const Gemm& product, std::int64_t first, std::int64_t last) const {
  if (last - first == 1 && kernel_fits(product, plan_)) return add_run(product, first);
  for_each_staged_part(product, plan_,
                       [&](const Gemm& part, const Rectangle&) { add_runs(part, first, last); });
}

// Each row of the result is a row of ones times the matching rows of the matrices.
void Summation::add_up(const Gemm& product, void* matrices, std::int64_t count) const {
  const Plan plan = row_plan(plan_.dtype, count);
  std::int64_t one = 1;
  std::int64_t converted_one = 0;
  copy_matrix(row_major(&converted_one, plan.dtype, 0), row_major(&one, DType::kInt64, 0), 1, 1);
  for (std::int64_t row = 0; row < product.m; ++row) {
    Gemm sum = part_of(product, {.row = row, .rows = 1, .cols = product.n});
    sum.k = count;
    sum.a = {.data = &converted_one, .dtype = plan.dtype};
    sum.b = row_major(matrices, plan.dtype, product.m * product.n).moved(row * product.n);
    Summation(plan, count, {}).compute(sum);
  }
}

void Summation::add_runs(const Gemm& product, std::int64_t first, std::int64_t last) const {
  if (last - first == 1) return add_run(product, first);
  const std::int64_t middle = first + (last - first + 1) / 2;
  add_runs(product, first, middle);
  const Scratch rest(product.m * product.n * size_of(plan_.dtype));
  add_runs(bare_product(product, rest.as<void>(), plan_.dtype), middle, last);
  add_up(accumulating(product), rest.as<void>(), 1);
}

void Summation::add_run(const Gemm& product, std::int64_t run) const {
  const std::int64_t start = run % pieces_ * run_depth_;
  const std::int64_t first = run / pieces_ * positions_per_run_;
  const std::int64_t last = std::min(first + positions_per_run_, count_positions(summed_));
  for (std::int64_t position = first; position < last; ++position) {
    Gemm term = at_position(position == first ? product : accumulating(product), summed_, position);
    term.k = std::min(run_depth_, product.k - start);
    term.a = term.a.from(0, start);
    term.b = term.b.from(start, 0);
    run_kernel(term, plan_);
  }
}

Gemm part_of(const Gemm& product, const Rectangle& rectangle) {
  const auto [row, rows, col, cols] = rectangle;
  Gemm part = product;
  part.m = rows;
  part.n = cols;
  part.a = product.a.from(row, 0);
  part.b = product.b.from(0, col);
  part.c = product.c.from(row, col);
  if (product.addend.data != nullptr) part.addend = product.addend.from(row, col);
  return part;
}

Gemm bare_product(const Gemm& product, void* buffer, DType dtype) {
  return {.m = product.m,
          .n = product.n,
          .k = product.k,
          .a = product.a,
          .b = product.b,
          .c = row_major(buffer, dtype, product.n)};
}

}  // namespace tessera::internal::matrix_product
