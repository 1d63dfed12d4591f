// Sharing a product out among the threads.
//
// A task is a rectangle of `c`, or several small products of a batch. It packs what it needs
// itself, so threads never wait for each other. How `c` is cut depends on the number of threads,
// but no element's arithmetic does (see plan.h). A long sum with a small result is cut along the
// sum instead, in a way that depends on the shape alone.

#include "tessera/ops/linalg/gemm/gemm.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>
#include <numeric>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/linalg/gemm/batch.h"
#include "tessera/ops/linalg/gemm/pairs.h"
#include "tessera/ops/linalg/gemm/plan.h"
#include "tessera/ops/linalg/gemm/stretches.h"
#include "tessera/ops/linalg/gemm/summation.h"
#include "tessera/ops/linalg/gemm/widened_batch.h"

namespace tessera::internal {
namespace matrix_product {
namespace {

// Costs are in vector multiply-adds. This much, about three microseconds, is worth another thread.
constexpr double kTaskCost = 18000;

// What a product costs before its first multiplication.
constexpr double kCallCost = 60;

// Threads do not run equally fast, so each one's share is cut into parts that others can take over.
// A part has at least this cost on average, and so many rows or columns, since each cut means more
// packing.
constexpr double kPartCost = 2e5;
constexpr std::int64_t kPartSide = 384;
constexpr std::int64_t kMaxParts = 8;

// A sum is cut if the result has no more elements than this, and into at most so many pieces.
constexpr std::int64_t kSmallResult = std::int64_t{128} * 128;
constexpr double kMaxSumPieces = 64;

// How many pieces of at least `least` there are in `cost`, from 1 to `most`.
std::int64_t count_pieces(double cost, double least, std::int64_t most) {
  return static_cast<std::int64_t>(std::clamp(cost / least, 1.0, static_cast<double>(most)));
}

std::int64_t count_threads(double cost) {
  return cost < 2 * kTaskCost ? 1 : count_pieces(cost, kTaskCost, get_num_threads());
}

struct Grid {
  std::int64_t rows = 1;
  std::int64_t cols = 1;
};

// Cuts `c` into at most `tasks` rectangles, so that the largest takes the least time. A rectangle
// costs its area, a pass over its columns of `b`, and a pass over its rows of `a` per block. A cut
// across the rows of `c` also makes two threads prefetch each other's cache lines.
Grid choose_grid(const Gemm& product, const Plan& plan, std::int64_t tasks) {
  constexpr std::int64_t kPassCost = 8;     // in scalar multiply-adds per element
  constexpr std::int64_t kSeamCost = 1024;  // and per row
  const std::int64_t seam = kSeamCost / std::clamp<std::int64_t>(product.k, 1, kSeamCost);
  const std::int64_t strips = ceil_div(product.m, kTileRows);
  const std::int64_t tiles = ceil_div(product.n, plan.tile_cols);
  Grid best;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t rows = 1; rows <= std::min(tasks, strips); ++rows) {
    const std::int64_t cols = std::min(tasks / rows, tiles);
    const std::int64_t height = std::min(ceil_div(strips, rows) * kTileRows, product.m);
    const std::int64_t width = std::min(ceil_div(tiles, cols) * plan.tile_cols, product.n);
    const std::int64_t cost = height * (width + (cols > 1 ? seam : 0)) +
                              kPassCost * (2 * width + height * ceil_div(width, plan.width));
    if (cost < least) {
      least = cost;
      best = {.rows = rows, .cols = cols};
    }
  }
  return best;
}

// Where piece `i` of `pieces` starts, when `size` is cut at multiples of `unit`.
std::int64_t cut(std::int64_t size, std::int64_t unit, std::int64_t pieces, std::int64_t i) {
  return std::min(ceil_div(size, unit) * i / pieces * unit, size);
}

// Computes the whole products at positions [begin, end), a stretch of the last axis at a time.
void compute_positions(const Gemm& product, const Summation& sum, const Axes& repeated,
                       std::int64_t begin, std::int64_t end) {
  if (repeated.empty()) return sum.compute(product);
  BatchAxis stretch = repeated.back();
  for (std::int64_t i = begin; i < end; i += stretch.size) {
    stretch.size = std::min(repeated.back().size - i % repeated.back().size, end - i);
    sum.compute(at_position(product, repeated, i), stretch);
  }
}

// Part `i` of a rectangle that is cut along its longer side. Each part is smaller than the one
// before, so a thread that has run out of work waits only for a small one.
Rectangle tapered_part(Rectangle whole, const Plan& plan, std::int64_t parts, std::int64_t i) {
  const bool by_rows = whole.rows >= whole.cols;
  std::int64_t& size = by_rows ? whole.rows : whole.cols;
  const auto start = [&](std::int64_t part) {
    return cut(size, by_rows ? kTileRows : plan.tile_cols, parts * parts,
               part * (2 * parts - part));
  };
  (by_rows ? whole.row : whole.col) += start(i);
  size = start(i + 1) - start(i);
  return whole;
}

// How each thread's rectangle is cut into parts. Each cut across the rows of a tall one means
// packing those columns of `b` again. So its first parts are whole blocks of `b`, and only the last
// block is tapered.
struct Parts {
  Parts(const Plan& plan, std::int64_t rows, std::int64_t cols, std::int64_t most)
      : tapered(std::clamp<std::int64_t>(std::max(rows, cols) / kPartSide, 1, most)) {
    if (tapered == 1 || rows < kPartSide) return;
    whole = std::min(ceil_div(cols, plan.width) - 1, tapered);
    tapered = std::min<std::int64_t>(tapered, whole > 0 ? 2 : 3);
  }

  std::int64_t count() const { return whole + tapered; }

  Rectangle of(Rectangle all, const Plan& plan, std::int64_t i) const {
    if (whole == 0) return tapered_part(all, plan, tapered, i);
    const std::int64_t blocks = ceil_div(all.cols, plan.width);
    const auto start = [&, cols = all.cols](std::int64_t part) {
      const std::int64_t block = part > whole ? blocks : cut(blocks - 1, 1, whole, part);
      return cut(cols, plan.tile_cols, blocks, block);
    };
    const std::int64_t part = std::min(i, whole);
    all.col += start(part);
    all.cols = start(part + 1) - start(part);
    return i < whole ? all : tapered_part(all, plan, tapered, i - whole);
  }

  std::int64_t whole = 0;
  std::int64_t tapered;
};

// The most parts in a thread's share of `cost`.
std::int64_t count_parts(double cost, std::int64_t threads) {
  return count_pieces(cost / static_cast<double>(threads), kPartCost, kMaxParts);
}

// Calls `compute(position, rectangle)` on the threads, for rectangles that cover `c` at each
// position. `cost` is that of all positions.
template <typename Compute>
void for_each_rectangle(const Gemm& product, const Plan& plan, std::int64_t positions,
                        std::int64_t threads, double cost, const Compute& compute) {
  const Grid grid = choose_grid(product, plan, threads / std::gcd(threads, positions));
  // The other kernels stream a large matrix, which short rows would slow down.
  const bool has_tiles = plan.kernel == Kernel::kOuter || plan.kernel == Kernel::kPairs;
  const Parts parts(plan, product.m / grid.rows, product.n / grid.cols,
                    has_tiles ? count_parts(cost, threads) : 1);
  const std::int64_t tasks = positions * grid.cols * grid.rows * parts.count();
  parallel_for(tasks, 1, [&](std::int64_t task, std::int64_t) {
    const std::int64_t share = task / parts.count();
    const std::int64_t i = share % grid.rows;
    const std::int64_t j = share / grid.rows % grid.cols;
    const std::int64_t row = cut(product.m, kTileRows, grid.rows, i);
    const std::int64_t col = cut(product.n, plan.tile_cols, grid.cols, j);
    const Rectangle whole = {.row = row,
                             .rows = cut(product.m, kTileRows, grid.rows, i + 1) - row,
                             .col = col,
                             .cols = cut(product.n, plan.tile_cols, grid.cols, j + 1) - col};
    const Rectangle part = parts.of(whole, plan, task % parts.count());
    if (part.rows > 0 && part.cols > 0) compute(share / grid.rows / grid.cols, part);
  });
}

void compute_rectangle(const Gemm& product, const Plan& plan, const Summation& sum,
                       const Rectangle& rectangle) {
  Stretches(product, plan, rectangle).for_each([&](const Rectangle& stretch) {
    sum.compute(part_of(product, stretch));
  });
}

// `cost` is that of all positions.
void share_result(const Gemm& product, const Plan& plan, const Summation& sum, const Axes& repeated,
                  std::int64_t threads, double cost) {
  const std::int64_t positions = count_positions(repeated);
  const std::int64_t most_parts = count_parts(cost, threads);
  if (positions >= 4 * threads || (positions % threads == 0 && positions >= most_parts * threads)) {
    const std::int64_t grain = std::max<std::int64_t>(positions / (threads * most_parts), 1);
    parallel_for(positions, most_parts > 1 ? grain : ceil_div(positions, threads),
                 [&](std::int64_t begin, std::int64_t end) {
                   compute_positions(product, sum, repeated, begin, end);
                 });
    return;
  }
  for_each_rectangle(product, plan, positions, threads, cost,
                     [&](std::int64_t position, const Rectangle& rectangle) {
                       compute_rectangle(at_position(product, repeated, position), plan, sum,
                                         rectangle);
                     });
}

void share_sum(const Gemm& product, const Plan& plan, const Summation& sum, std::int64_t pieces) {
  const std::int64_t bytes = product.m * product.n * size_of(plan.dtype);
  const Scratch partial(pieces * bytes);
  parallel_for(pieces, 1, [&](std::int64_t i, std::int64_t) {
    // Each block of terms rewrites the sums, which must not share a cache line with other threads'.
    const Scratch own(bytes);
    sum.compute_runs(bare_product(product, own.as<void>(), plan.dtype),
                     cut(sum.runs(), 1, pieces, i), cut(sum.runs(), 1, pieces, i + 1));
    std::memcpy(partial.as<std::byte>() + i * bytes, own.as<void>(), bytes);
  });
  sum.add_up(product, partial.as<void>(), pieces);
}

void share_out(const Gemm& product, Plan& plan, const Summation& sum, const Batch& batch) {
  const std::int64_t positions = count_positions(batch.repeated);
  const double cost = (plan.cost + kCallCost) * static_cast<double>(count_positions(batch.summed));
  const double total = cost * static_cast<double>(positions);
  const std::int64_t threads = count_threads(total);
  plan.streams_b = must_stream_b(product, plan, positions == 1 ? threads : 1);

  const std::int64_t pieces =
      std::min(sum.runs(), static_cast<std::int64_t>(std::min(cost / kTaskCost, kMaxSumPieces)));
  if (pieces > 2 * positions && product.m * product.n <= kSmallResult) {
    for (std::int64_t i = 0; i < positions; ++i) {
      share_sum(at_position(product, batch.repeated, i), plan, sum, pieces);
    }
    return;
  }
  if (threads > 1) return share_result(product, plan, sum, batch.repeated, threads, total);
  if (plan.streams_b && batch.repeated.empty()) {
    return compute_rectangle(product, plan, sum, {.rows = product.m, .cols = product.n});
  }
  compute_positions(product, sum, batch.repeated, 0, positions);
}

// Returns whether it applied `activation`, which may be null.
bool multiply(const Gemm& whole, ListRef<BatchAxis> axes, const ProductActivation* activation) {
  if (whole.m == 0 || whole.n == 0) return false;
  Gemm product = whole;
  for (const BatchAxis& axis : axes) {
    if (axis.size == 0 && axis.c != 0) return false;
    if (axis.size == 0) product.k = 0;
  }
  Batch batch = fold_batch(product, axes);
  if (try_widened_batch(product, batch)) return false;
  Plan plan = make_plan(product);
  if (plan.transposed) transpose(batch);
  if (product.a.dtype == DType::kBFloat16 && !plan.halves_vectors &&
      suits_pairs(product, plan, batch)) {
    plan.kernel = Kernel::kPairs;
  }
  const Summation sum(plan, product.k, batch.summed);
  if (activation != nullptr && plan.kernel == Kernel::kOuter && sum.is_one_call(product)) {
    plan.activation = activation;
  }
  share_out(product, plan, sum, batch);
  return plan.activation != nullptr;
}

// Returns false, with nothing done, unless the two can take the same parts of `c` in turn.
bool multiply_together(Gemm first, Gemm second) {
  // The kernel for pairs is chosen from the elements, product by product.
  if (first.a.dtype == DType::kBFloat16 || second.a.dtype == DType::kBFloat16) return false;
  Plan plan = make_plan(first);
  Plan next_plan = make_plan(second);
  const Summation sum(plan, first.k, {});
  const Summation next_sum(next_plan, second.k, {});
  if (plan.kernel != next_plan.kernel || plan.transposed != next_plan.transposed ||
      plan.tile_cols != next_plan.tile_cols || first.c.dtype != plan.dtype || sum.runs() > 1 ||
      next_sum.runs() > 1) {
    return false;
  }
  const double cost = plan.cost + next_plan.cost + 2 * kCallCost;
  const std::int64_t threads = count_threads(cost);
  Gemm both = second;
  both.k += first.k;
  plan.streams_b = next_plan.streams_b = !plan.pack_b && must_stream_b(both, next_plan, threads);
  const auto compute = [&](std::int64_t, const Rectangle& rectangle) {
    Stretches(both, next_plan, rectangle).for_each([&](const Rectangle& stretch) {
      sum.compute_with(part_of(first, stretch), next_sum, part_of(second, stretch));
    });
  };
  if (threads > 1 || next_plan.streams_b) {
    for_each_rectangle(first, plan, 1, threads, cost, compute);
  } else {
    sum.compute_with(first, next_sum, second);
  }
  return true;
}

}  // namespace
}  // namespace matrix_product

void gemm(const Gemm& product) { gemm_batched(product, nullptr, 0); }

void gemm_of_two(const Gemm& first, const Gemm& second) {
  if (first.m == 0 || first.n == 0 || matrix_product::multiply_together(first, second)) return;
  gemm(first);
  gemm(second);
}

void gemm_batched(const Gemm& product, const BatchAxis* axes, std::int64_t rank) {
  matrix_product::multiply(product, ListRef<BatchAxis>(axes, rank), nullptr);
}

bool gemm_batched(const Gemm& product, const BatchAxis* axes, std::int64_t rank,
                  const ProductActivation& activation) {
  return matrix_product::multiply(product, ListRef<BatchAxis>(axes, rank), &activation);
}

}  // namespace tessera::internal
