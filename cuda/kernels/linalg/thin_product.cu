#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "tessera/cuda/internal/settings.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/linalg/thin_product.h"
#include "tessera/cuda/kernels/linalg/tile_sums.h"

namespace tessera::internal::cuda {
namespace {

// The multiplications for each multiprocessor from which cuBLAS's larger tiles repay its call: a
// few microseconds of work.
constexpr double kMostWork = 400'000;

// The limit is lower by this where operands are loaded singly, or cuBLAS may use tensor cores.
constexpr double kHandicap = 4;

// Storing a result takes as long as this many terms, or the second number across the rows of `c`.
constexpr std::int64_t kStoreTerms = 48;
constexpr std::int64_t kScatteredStoreTerms = 192;

// One block takes the whole depth, where cuBLAS can share it among several.
constexpr std::int64_t kMostDepth = 4096;

// Offsets within a tile are 32-bit.
constexpr std::int64_t kMostStride = std::int64_t{1} << 27;

constexpr int kMostTerms = 2;

// Lines are the rows of a matrix, but the columns of `b`.
struct Operand {
  TESSERA_INLINE float* at(int line, int along) const {
    return data + blockIdx.z * matrix_stride + std::int64_t{line} * stride +
           std::int64_t{along} * inner_stride;
  }
  TESSERA_INLINE TileLines lines(int first, int end) const {
    return {at(first, 0), end - first, stride, inner_stride};
  }

  float* data;
  std::int64_t matrix_stride;
  int stride;
  int inner_stride;
};

struct Term {
  Operand a;
  Operand b;
  int k;
};

struct ThinProduct {
  Tiling tiling;
  int m;
  int n;
  int term_count;
  Term terms[kMostTerms];
  Operand c;
  Operand addend;
  bool is_c_packed;
  bool is_addend_packed;
  float alpha;
  float beta;
};

template <Loads kForA, Loads kForB>
__global__ void __launch_bounds__(kMostTileThreads)
    multiply_thin(const __grid_constant__ ThinProduct p) {
  begin_kernel();
  TileSums sums(p.tiling);
#pragma unroll 1
  for (int i = 0; i < p.term_count; ++i) {
    const Term& term = p.terms[i];
    sums.add<kForA, kForB>(term.a.lines(sums.row(), p.m), term.b.lines(sums.col(), p.n), term.k);
  }

  // Calls `visit(turn, strip, row, col)` for each strip that this thread stores.
  const auto for_each_strip = [&](auto visit) {
#pragma unroll
    for (int turn = 0; turn < kTileRows; ++turn) {
      const int strip = thread_in_block() + turn * block_size();
      if (strip >= sums.strips()) break;
      const int row = sums.row_of(strip);
      const int col = sums.col_of(strip);
      if (row < p.m && col < p.n) visit(turn, strip, row, col);
    }
  };
  // These loads are on their way while the sums are merged.
  const bool adds = p.addend.data != nullptr;
  TileRow added[kTileRows] = {};
  if (adds) {
    for_each_strip([&](int turn, int /*strip*/, int row, int col) {
      added[turn] = load_lanes<kTileCols>(p.addend.at(row, col), p.addend.inner_stride, p.n - col,
                                          p.is_addend_packed)
                        .words;
    });
  }
  sums.merge();
  for_each_strip([&](int turn, int strip, int row, int col) {
    TileRow values = sums.strip(strip);
#pragma unroll
    for (int j = 0; j < kTileCols; ++j) {
      values[j] *= p.alpha;
      if (adds) values[j] += p.beta * added[turn][j];
    }
    store_lanes(p.c.at(row, col), p.c.inner_stride, p.n - col, p.is_c_packed, values);
  });
}

// Whether its rows are aligned packs, in every matrix.
bool has_packed_rows(const StridedMatrix& matrix, std::int64_t matrix_stride) {
  return matrix.col_stride == 1 && (matrix.row_stride | matrix_stride) % 4 == 0 &&
         is_pack_aligned<4>(static_cast<const float*>(matrix.data));
}

Loads loads_for(const StridedMatrix& matrix, std::int64_t lines, std::int64_t depth,
                std::int64_t matrix_stride) {
  if (depth % 4 == 0 && has_packed_rows(matrix, matrix_stride)) return Loads::kAlongDepth;
  if (lines % 4 == 0 && has_packed_rows(matrix.transposed(), matrix_stride)) {
    return Loads::kAcrossLines;
  }
  return Loads::kSingly;
}

using LoadPair = std::pair<Loads, Loads>;
constexpr LoadPair kSingleLoads = {Loads::kSingly, Loads::kSingly};

// What all the terms allow.
LoadPair loads_for(std::span<const Gemm> terms, const BatchAxis& axis) {
  const auto of = [&](const Gemm& term) {
    return LoadPair(loads_for(term.a, term.m, term.k, axis.a),
                    loads_for(term.b.transposed(), term.n, term.k, axis.b));
  };
  const LoadPair loads = of(terms.front());
  const bool has_packs = loads.first != Loads::kSingly && loads.second != Loads::kSingly;
  return has_packs && loads == of(terms.back()) ? loads : kSingleLoads;
}

// From c = a b to c^T = b^T a^T.
void transpose(std::span<Gemm> terms, BatchAxis& axis) {
  for (Gemm& term : terms) {
    std::swap(term.m, term.n);
    std::swap(term.a, term.b);
    for (StridedMatrix* const matrix : {&term.a, &term.b, &term.c, &term.addend}) {
      *matrix = matrix->transposed();
    }
  }
  std::swap(axis.a, axis.b);
}

// Turns the product so that `c` is stored along its rows, unless the loads need it the other way.
LoadPair orient(std::span<Gemm> terms, BatchAxis& axis) {
  const LoadPair loads = loads_for(terms, axis);
  const Gemm& first = terms.front();
  const bool is_upright = first.n == 1 || (first.m > 1 && first.c.row_stride == 1);
  if (loads.first == loads.second ? !is_upright : loads.first == Loads::kAlongDepth) return loads;
  transpose(terms, axis);
  return {loads.second, loads.first};
}

auto kernel_for(LoadPair loads) {
  using enum Loads;
  if (loads.first == kSingly) return multiply_thin<kSingly, kSingly>;
  if (loads.first == kAcrossLines) return multiply_thin<kAcrossLines, kAcrossLines>;
  return loads.second == kAlongDepth ? multiply_thin<kAlongDepth, kAlongDepth>
                                     : multiply_thin<kAlongDepth, kAcrossLines>;
}

bool is_readable(const StridedMatrix& matrix) {
  return matrix.data == nullptr || (matrix.dtype == DType::kFloat32 &&
                                    std::max(matrix.row_stride, matrix.col_stride) <= kMostStride);
}

Operand operand_of(const StridedMatrix& matrix, std::int64_t matrix_stride) {
  return {static_cast<float*>(matrix.data), matrix_stride, static_cast<int>(matrix.row_stride),
          static_cast<int>(matrix.col_stride)};
}

// The result and the factors are those of the first term.
bool try_terms(Device device, std::span<Gemm> terms, BatchAxis axis) {
  const Gemm& first = terms.front();
  std::int64_t depth = 0;
  for (const Gemm& term : terms) {
    if (!is_readable(term.a) || !is_readable(term.b)) return false;
    depth += term.k;
  }
  if (!is_readable(first.c) || !is_readable(first.addend) || depth > kMostDepth) return false;

  const LoadPair loads = orient(terms, axis);
  TilingRequest request = {.m = first.m, .n = first.n, .k = depth, .matrices = axis.size};
  if (first.b.col_stride == 1) request.neighbours = Neighbours::kAlongCols;
  const double handicap = loads == kSingleLoads || tf32_allowed() ? kHandicap : 1;
  TilingRequest stores = request;
  stores.k = first.c.col_stride == 1 || first.n == 1 ? kStoreTerms : kScatteredStoreTerms;
  if (std::max(work_per_multiprocessor(device, request) * handicap,
               work_per_multiprocessor(device, stores)) > kMostWork)
    return false;
  const Tiling tiling(device, request);
  const LaunchConfig config = tiling.config(device, request);
  if (std::max(config.blocks.y, config.blocks.z) > kMaxGridHeight) return false;

  ThinProduct p = {.tiling = tiling,
                   .m = static_cast<int>(first.m),
                   .n = static_cast<int>(first.n),
                   .term_count = 0,
                   .terms = {},
                   .c = operand_of(first.c, axis.c),
                   .addend = operand_of(first.addend, axis.addend),
                   .is_c_packed = has_packed_rows(first.c, axis.c),
                   .is_addend_packed = has_packed_rows(first.addend, axis.addend),
                   .alpha = first.alpha.to<float>(),
                   .beta = first.beta.to<float>()};
  for (const Gemm& term : terms) {
    p.terms[p.term_count++] = {operand_of(term.a, axis.a), operand_of(term.b.transposed(), axis.b),
                               static_cast<int>(term.k)};
  }
  launch(kernel_for(loads), config, p);
  return true;
}

}  // namespace

bool try_thin_product(Device device, const Gemm& product, const BatchAxis& axis) {
  Gemm terms[] = {product};
  return try_terms(device, terms, axis);
}

bool try_thin_products(Device device, const Gemm& first, const Gemm& second) {
  Gemm terms[] = {first, second};
  return try_terms(device, terms, {});
}

}  // namespace tessera::internal::cuda
