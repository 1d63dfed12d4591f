// One thread's share of a product: the sum along k and along the summed batch axes.
//
// That sum is cut into runs. The kernels add up a run block by block, and runs are added pairwise,
// so the rounding error grows with the logarithm of the length.

#pragma once

#include <cstdint>

#include "tessera/core/list.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal::matrix_product {

// Some rows and columns of `c`.
struct Rectangle {
  std::int64_t row = 0;
  std::int64_t rows = 0;
  std::int64_t col = 0;
  std::int64_t cols = 0;
};

class Summation {
 public:
  // `plan` and `summed` outlive this.
  Summation(const Plan& plan, std::int64_t k, ListRef<BatchAxis> summed);

  std::int64_t runs() const { return runs_; }

  // Whether a single call of the kernel computes `product`, straight into its `c`.
  bool is_one_call(const Gemm& product) const;

  // Computes `product`, which is the planned one or some of its rows and columns, at every position
  // along `repeat`.
  void compute(const Gemm& product, const BatchAxis& repeat = {}) const;

  // Computes `product`, and adds `next` to it by `next_sum`. Each sum is one run, with the same
  // kernel, and `c` has the plan's dtype. It passes through scratch space at most once.
  void compute_with(const Gemm& product, const Summation& next_sum, const Gemm& next) const;

  // Computes `product` from the runs in [first, last) alone.
  void compute_runs(const Gemm& product, std::int64_t first, std::int64_t last) const;

  // Computes `product` with a sum of `count` matrices in place of a @ b. They are row-major, in the
  // plan's dtype, and one after another.
  void add_up(const Gemm& product, void* matrices, std::int64_t count) const;

 private:
  void add_runs(const Gemm& product, std::int64_t first, std::int64_t last) const;
  void add_run(const Gemm& product, std::int64_t run) const;

  const Plan& plan_;
  ListRef<BatchAxis> summed_;
  std::int64_t run_depth_;
  // A run is a piece of a long k, or a short k at several positions of the batch.
  std::int64_t pieces_ = 1;
  std::int64_t positions_per_run_ = 1;
  std::int64_t runs_ = 1;
};

// The part of `product` that computes a rectangle of `c`.
Gemm part_of(const Gemm& product, const Rectangle& rectangle);

// The same product with nothing added or scaled, written row-major to `buffer`.
Gemm bare_product(const Gemm& product, void* buffer, DType dtype);

}  // namespace tessera::internal::matrix_product
