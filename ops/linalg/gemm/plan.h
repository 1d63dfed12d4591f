// Choosing the kernel, the orientation and the cache blocks of a product.
//
// A plan fixes the order in which each element's terms are added. It is made from the whole
// product, so any part of the result has the same bits however the rest is shared out.

#pragma once

#include <cstdint>

#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal::matrix_product {

// The tile of `c` that the outer-product kernel keeps in registers: 12 of 16, or 24 of 32. The rest
// hold a row of `b` and an element of `a`.
inline constexpr int kTileRows = 6;
[[gnu::always_inline]] constexpr int tile_vectors(int vector_bytes) {
  return vector_bytes == 64 ? 4 : 2;
}

// The most terms that the update kernel takes. With more, a tile in registers is as fast.
inline constexpr int kUpdateTerms = 6;

// Whether the kernels can load vectors of `compute` straight from elements of `stored`.
[[gnu::always_inline]] constexpr bool is_loadable(DType stored, DType compute) {
  return stored == compute ||
         (compute == DType::kFloat32 && (stored == DType::kFloat16 || stored == DType::kBFloat16));
}

enum class Kernel : std::uint8_t {
  kOuter,   // adds a column of `a` times a row of `b` at a time; vectors run along n
  kPairs,   // the same with two bfloat16 terms at a time
  kAxpy,    // adds multiples of whole rows of `b` to a few rows of `c`
  kUpdate,  // adds multiples of a few rows of `b` to whole rows of `c`
  kDot,     // multiplies rows of `a` by columns of `b`; vectors run along k
};

struct Plan {
  Kernel kernel = Kernel::kOuter;
  DType dtype = DType::kFloat32;  // of the arithmetic
  bool halves_vectors = false;    // takes AVX2's kernels in place of AVX-512's
  bool transposed = false;        // computes c^T = b^T @ a^T
  bool pack_a = false;            // whether blocks of it are copied before they are used
  bool pack_b = false;
  bool by_panels = false;  // whether `b` is packed a tile's width at a time, as it is first used
  bool stage_c = false;    // whether `c` is built up in scratch space although it need not be
  bool streams_b = false;  // see must_stream_b; no bit of the result depends on it
  std::int64_t depth = 0;  // the rows of a block of `b`
  std::int64_t width = 0;  // and its columns
  std::int64_t run_depth = 4096;  // the most terms that are added before pairwise summation starts
  std::int64_t tile_cols = 0;     // `c` is cut only at multiples of this
  const ProductActivation* activation = nullptr;  // which the outer-product kernel applies
  double cost = 0;                                // an estimate, in vector multiply-adds
};

// Also rewrites `product` as the kernels take it: transposed if the plan says so, without terms
// whose factor is zero, and with unit strides along dimensions of one element.
Plan make_plan(Gemm& product);

// Whether the dot kernel reads a `b` that outgrows the second-level caches of the threads that
// share it.
bool must_stream_b(const Gemm& product, const Plan& plan, std::int64_t threads);

// The plan for one row of `a` and rows of `b` that are arrays of `dtype`.
Plan row_plan(DType dtype, std::int64_t depth);

}  // namespace tessera::internal::matrix_product
