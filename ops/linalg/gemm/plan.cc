#include "tessera/ops/linalg/gemm/plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessera/core/internal/isa.h"

namespace tessera::internal::matrix_product {
namespace {

// An operand that spans no more than this stays in the first-level cache whatever its strides.
constexpr std::int64_t kLevel1Bytes = 32 << 10;

// A packed block of `b` takes half the second-level cache of processors with vectors this wide.
constexpr std::int64_t packed_block_bytes(int vector_bytes) {
  return vector_bytes == 64 ? 512 << 10 : 256 << 10;
}

// Long enough to hide the update of a tile of `c`, short enough for a wide block of `b`.
constexpr std::int64_t kPackedDepth = 256;

// With no more rows than these, a copy of `b` may cost more than it saves: a plain one, and one
// that transposes.
constexpr std::int64_t kSweepRows = 16;
constexpr std::int64_t kDotRows = 32;

// Shorter rows of a matrix are split into columns by shuffles.
constexpr std::int64_t kLeastDotDepth = 3;

// Up to this many rows, fetching `b` takes a good part of the time of its arithmetic.
constexpr std::int64_t kFewRows = 96;

// A large `b` that is read in place is swept this many rows at a time, which the hardware
// prefetches side by side, and this far along them, so that `c` stays in cache.
constexpr std::int64_t kSweepDepth = 16;
constexpr std::int64_t kSweepBytes = 4096;

// A panel of `b` that stays in the first-level cache, and a block of such panels.
constexpr std::int64_t kPanelDepth = 128;
constexpr std::int64_t kPanelBlockBytes = 64 << 10;

// A larger `b` comes from memory, which delivers whole pages best.
constexpr std::int64_t kLevel3Bytes = 8 << 20;

// Shorter rows, in vectors, do not repay the axpy and update kernels for loading elements of `a`.
constexpr std::int64_t kLongRowVectors = 16;

// The outer-product kernel has too few sums for this many rows to keep the processor busy.
constexpr std::int64_t kStarvedRows = 3;

// The axpy and update kernels go this far along a row: two pages keep the prefetcher at full speed.
constexpr std::int64_t kAxpyBytes = 8192;

// The axpy kernel has no blocks along k, so this only sets the length of a run (summation.cc).
constexpr std::int64_t kAxpyDepth = 32;

// The dot kernel's four columns of `b` fill half the first-level cache.
constexpr std::int64_t kDotDepthBytes = 4096;

// Up to this much of `b` is probably in a thread's second-level cache from an earlier call.
constexpr std::int64_t cached_bytes(InstructionSet set) {
  return set == InstructionSet::kAvx512 ? 896 << 10 : 512 << 10;
}

// With more rows than this, it pays to widen 16-bit columns once rather than at each load.
constexpr std::int64_t kWideningRows = 6;

// A dot product has four vectors of partial sums, and a usual run of it is too short to repay
// adding it to the others.
constexpr std::int64_t kLoneSumRunDepth = 32768;

// Costs, in vector multiply-adds.
constexpr double kCopySetupCost = 100;
constexpr double kCopyElementCost = 2;    // moved on its own
constexpr double kPackElementCost = 0.7;  // moved with the others of its tile
constexpr double kLaneSumCost = 5;
constexpr double kReadVectorCost = 2;
constexpr double kOneVectorPenalty = 1.3;  // a tile one vector wide waits for its own results

// Of a vector that is moved in a square block. AVX-512's takes four shuffles, on a single port.
constexpr double transpose_vector_cost(int vector_bytes) { return vector_bytes == 64 ? 8 : 3; }

// Of a vector of an operand, which comes from the second-level cache at best. AVX-512's is a whole
// line, and parts of two unless the rows are aligned.
constexpr double fetch_vector_cost(int vector_bytes) {
  return vector_bytes == 64 ? 6 : kReadVectorCost;
}

struct Machine {
  explicit Machine(DType compute, InstructionSet set = instruction_set())
      : dtype(compute),
        element_bytes(size_of(compute)),
        vector_bytes(internal::vector_bytes(set)),
        lane_bits(std::countr_zero<unsigned>(vector_bytes) -
                  std::countr_zero<unsigned>(element_bytes)) {}

  std::int64_t lanes() const { return std::int64_t{1} << lane_bits; }
  std::int64_t elements(std::int64_t bytes) const {
    return element_bytes == 4 ? bytes / 4 : bytes / 8;
  }
  double vectors(std::int64_t count) const {
    return static_cast<double>((count + lanes() - 1) >> lane_bits);
  }
  bool spans_level1(std::int64_t count, std::int64_t stride) const {
    return std::min(count, kPackedDepth) * stride > elements(kLevel1Bytes);
  }

  DType dtype;
  std::int64_t element_bytes;
  int vector_bytes;
  int lane_bits;
};

// A matrix as the estimates see it. Any stride serves as 1 along a dimension of one element.
struct Layout {
  Layout transposed() const { return {cols, rows, col_stride, row_stride}; }
  double elements() const { return static_cast<double>(rows) * static_cast<double>(cols); }
  bool has_rows() const { return col_stride == 1 || cols == 1; }

  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

Layout layout(const StridedMatrix& matrix, std::int64_t rows, std::int64_t cols) {
  return {rows, cols, matrix.row_stride, matrix.col_stride};
}

// What it takes to turn the rows into arrays.
double copy_cost(const Machine& machine, const Layout& matrix) {
  if (matrix.has_rows()) return 0;
  const bool square =
      matrix.row_stride == 1 && std::min(matrix.rows, matrix.cols) >= machine.lanes();
  return kCopySetupCost + (square
                               ? transpose_vector_cost(machine.vector_bytes) *
                                     static_cast<double>(matrix.rows) * machine.vectors(matrix.cols)
                               : kCopyElementCost * matrix.elements());
}

double outer_cost(const Machine& machine, const Layout& a, const Layout& b, const Layout& c) {
  const double vectors = machine.vectors(b.cols);
  const double far_apart = machine.spans_level1(a.cols, a.col_stride) ? a.elements() : 0;
  return a.elements() * std::max(vectors, kOneVectorPenalty) + kPackElementCost * far_apart +
         kReadVectorCost * static_cast<double>(c.rows) * vectors + copy_cost(machine, b) +
         2 * copy_cost(machine, c);
}

double dot_cost(const Machine& machine, const Layout& a, const Layout& b, const Layout& c) {
  return c.elements() * (machine.vectors(a.cols) + kLaneSumCost) + copy_cost(machine, a) +
         copy_cost(machine, b.transposed());
}

// Whether a lone vector times `matrix` is best done by dot products, which the estimates miss. It
// has no second use for a transposed matrix. And along a few interleaved rows, which shuffles split
// quickly, the outer-product kernel would have one sum that waits for itself.
bool suits_lone_vector(const Layout& matrix) {
  constexpr std::int64_t kMostInterleaved = 4;
  constexpr std::int64_t kLeastSplitDepth = 256;
  if (matrix.rows == 1 || matrix.cols < kLeastDotDepth) return false;
  return matrix.has_rows() || (matrix.rows <= kMostInterleaved && matrix.row_stride == 1 &&
                               matrix.col_stride == matrix.rows && matrix.cols >= kLeastSplitDepth);
}

// Picks the cheapest of three: the outer-product kernel either way round, and the dot kernel.
Plan choose_kernel(const Machine& machine, const Gemm& product) {
  Plan plan = {.dtype = machine.dtype,
               .tile_cols = machine.lanes() * tile_vectors(machine.vector_bytes)};
  const Layout a = layout(product.a, product.m, product.k);
  const Layout b = layout(product.b, product.k, product.n);
  const Layout c = layout(product.c, product.m, product.n);
  const double straight = outer_cost(machine, a, b, c);
  const double turned = outer_cost(machine, b.transposed(), a.transposed(), c.transposed());
  plan.transposed = turned < straight;
  plan.cost = std::min(straight, turned);
  if (std::min(product.m, product.n) <= kDotRows && product.k > 0) {
    const bool has_lone_vector = (product.n == 1 && suits_lone_vector(a)) ||
                                 (product.m == 1 && suits_lone_vector(b.transposed()));
    if (const double dots = dot_cost(machine, a, b, c); dots < plan.cost || has_lone_vector) {
      plan.kernel = Kernel::kDot;
      plan.transposed = product.m > product.n;
      plan.cost = dots;
    }
  }
  return plan;
}

// A side of a few elements leaves AVX-512's vectors half empty. At an equal estimate, AVX2's
// masks and sums of lanes are cheaper.
void try_half_vectors(Machine& machine, const Gemm& product, Plan& plan) {
  if (machine.vector_bytes < 64 || std::min({product.m, product.n, product.k}) > machine.lanes()) {
    return;
  }
  // AVX2 has no masks for 16-bit elements.
  if (size_of(product.b.dtype) < 4 && product.n % (machine.lanes() / 2) != 0) return;
  const Machine half(machine.dtype, InstructionSet::kAvx2);
  const Plan other = choose_kernel(half, product);
  if (other.cost > plan.cost) return;
  machine = half;
  plan = other;
  plan.halves_vectors = true;
}

void transpose(Gemm& product) {
  std::swap(product.m, product.n);
  std::swap(product.a, product.b);
  for (StridedMatrix* matrix : {&product.a, &product.b, &product.c, &product.addend}) {
    *matrix = matrix->transposed();
  }
}

bool has_loadable_rows(const StridedMatrix& matrix, DType dtype) {
  return matrix.col_stride == 1 && is_loadable(matrix.dtype, dtype);
}

bool outgrows_level3(const Machine& machine, const Gemm& product) {
  return product.k > machine.elements(kLevel3Bytes) / product.n;
}

// Whether the rows of `b` are too far apart for a block of it to stay in the first-level cache.
bool is_scattered(const Machine& machine, const Gemm& product, const Plan& plan) {
  return machine.spans_level1(product.k, product.b.row_stride) &&
         product.b.row_stride > 2 * plan.tile_cols;
}

// Whether `b` is best packed as the first strip of `a` reads it. AVX2's panels are one cache line
// wide, and gain in fewer cases.
bool suits_panels(const Machine& machine, const Gemm& product, const Plan& plan) {
  const bool has_few_rows = machine.vector_bytes == 64 ? product.m > kTileRows && product.m <= 128
                                                       : product.m >= 10 && product.m <= 32;
  return has_few_rows && is_floating_point(plan.dtype) && product.a.has_rows_of(plan.dtype) &&
         product.b.has_rows_of(plan.dtype) && product.n >= plan.tile_cols &&
         product.k > kSweepDepth && is_scattered(machine, product, plan) &&
         (machine.vector_bytes == 64 || !outgrows_level3(machine, product));
}

void choose_panel_blocks(const Machine& machine, const Gemm& product, Plan& plan) {
  const bool is_far = outgrows_level3(machine, product);
  plan.pack_b = plan.by_panels = true;
  plan.depth = is_far ? kPanelDepth / 2 : kPanelDepth;
  plan.width = machine.elements(is_far ? kSweepBytes : kPanelBlockBytes / plan.depth);
}

// The kernel for a product that the outer-product kernel is oriented for.
Kernel choose_row_kernel(const Machine& machine, const Gemm& product) {
  if (!is_floating_point(machine.dtype) || product.k == 0) return Kernel::kOuter;
  const bool is_long = product.n >= kLongRowVectors * machine.lanes();
  if (product.k <= kUpdateTerms) return is_long ? Kernel::kUpdate : Kernel::kOuter;
  if (product.m > kSweepRows || !has_loadable_rows(product.b, machine.dtype)) return Kernel::kOuter;
  const bool pays = product.m <= kStarvedRows
                        ? product.n >= kLongRowVectors / 2 * machine.lanes()
                        : is_long && product.k > machine.elements(kLevel1Bytes) / product.n;
  return pays ? Kernel::kAxpy : Kernel::kOuter;
}

void choose_axpy_blocks(const Machine& machine, const Gemm& product, Plan& plan) {
  const bool updates = plan.kernel == Kernel::kUpdate;
  plan.pack_a = product.a.dtype != plan.dtype;
  plan.pack_b = updates && !product.b.has_rows_of(plan.dtype);
  plan.depth = kAxpyDepth;
  plan.width = machine.elements(kAxpyBytes);
}

// Whether the hardware follows the columns of `a` side by side. Those that are whole pages apart
// share a set of the cache, which holds half as many.
bool has_few_streams(const Machine& machine, const Gemm& product) {
  const bool share_set = product.a.col_stride % machine.elements(kSweepBytes) == 0;
  return product.a.row_stride == 1 && product.k <= kSweepDepth / (share_set ? 2 : 1);
}

void choose_outer_blocks(const Machine& machine, const Gemm& product, Plan& plan) {
  const bool scattered = is_scattered(machine, product, plan);
  // Each of AVX-512's vectors would then span two cache lines, and come from the second level.
  const bool is_unaligned = machine.vector_bytes == 64 &&
                            product.b.row_stride % machine.lanes() != 0 && product.m > kFewRows &&
                            machine.spans_level1(product.k, product.b.row_stride);
  plan.pack_b =
      !product.b.has_rows_of(plan.dtype) || is_unaligned || (scattered && product.m > kSweepRows);
  plan.pack_a = product.a.dtype != plan.dtype;
  if (scattered && !plan.pack_b) {
    // Each sweep rewrites `c`. Threads that did so side by side would fight over its cache lines.
    plan.stage_c = product.k > kSweepDepth;
    plan.depth = kSweepDepth;
    plan.width = machine.elements(kSweepBytes);
  } else {
    plan.pack_a |=
        machine.spans_level1(product.k, product.a.col_stride) && !has_few_streams(machine, product);
    // AVX-512's tile has four times the elements of `c` to update, so it gains from twice the
    // depth.
    const bool is_deep = machine.vector_bytes == 64 && product.k > kPackedDepth &&
                         product.m > kFewRows && !plan.pack_a;
    plan.depth = is_deep ? 2 * kPackedDepth : kPackedDepth;
    plan.width = machine.elements(packed_block_bytes(machine.vector_bytes) / plan.depth);
    // Few rows are done with a block so soon that the next must be waiting beside it.
    if (product.m <= kFewRows && !plan.pack_a) plan.width /= 2;
  }
}

void choose_dot_blocks(const Machine& machine, const Gemm& product, Plan& plan) {
  plan.pack_a = !product.a.has_rows_of(plan.dtype);
  const StridedMatrix columns = product.b.transposed();
  plan.pack_b = product.m <= kWideningRows ? !has_loadable_rows(columns, plan.dtype)
                                           : !columns.has_rows_of(plan.dtype);
  const bool widens = !plan.pack_b && columns.dtype != plan.dtype;
  plan.depth = machine.elements(kDotDepthBytes) * (widens ? 2 : 1);
  if (product.m == 1 && product.n == 1) plan.run_depth = kLoneSumRunDepth;
  plan.width = machine.elements(kSweepBytes);
}

}  // namespace

Plan make_plan(Gemm& product) {
  Machine machine(compute_dtype(product.c.dtype));
  const auto is_zero = [&](Scalar factor) {
    return is_floating_point(machine.dtype) ? factor == 0 : factor.to<std::int64_t>() == 0;
  };
  if (product.addend.data == nullptr || is_zero(product.beta)) product.addend = {};
  if (product.k == 0 || is_zero(product.alpha)) {
    product.k = 0;
    product.alpha = 1;
  }

  Plan plan = choose_kernel(machine, product);
  try_half_vectors(machine, product, plan);
  plan.cost += fetch_vector_cost(machine.vector_bytes) * machine.vectors(product.k) *
               static_cast<double>(product.m + product.n);
  if (plan.transposed) transpose(product);
  if (product.n == 1) product.b.col_stride = product.c.col_stride = product.addend.col_stride = 1;
  if (product.k == 1) product.a.col_stride = product.b.row_stride = 1;
  if (plan.kernel == Kernel::kOuter && suits_panels(machine, product, plan)) {
    choose_panel_blocks(machine, product, plan);
    return plan;
  }
  if (plan.kernel == Kernel::kOuter) plan.kernel = choose_row_kernel(machine, product);
  if (plan.kernel == Kernel::kOuter) {
    choose_outer_blocks(machine, product, plan);
  } else if (plan.kernel == Kernel::kDot) {
    choose_dot_blocks(machine, product, plan);
  } else {
    choose_axpy_blocks(machine, product, plan);
  }
  return plan;
}

bool must_stream_b(const Gemm& product, const Plan& plan, std::int64_t threads) {
  if (plan.kernel != Kernel::kDot || plan.pack_b) return false;
  const double elements = static_cast<double>(product.n) * static_cast<double>(product.k);
  return elements * static_cast<double>(size_of(product.b.dtype)) >
         static_cast<double>(threads * cached_bytes(instruction_set()));
}

Plan row_plan(DType dtype, std::int64_t depth) {
  const Machine machine(dtype);
  return {.dtype = dtype,
          .depth = depth,
          .width = machine.elements(kSweepBytes),
          .tile_cols = machine.lanes() * tile_vectors(machine.vector_bytes)};
}

}  // namespace tessera::internal::matrix_product
