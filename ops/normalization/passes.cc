#include "tessera/ops/normalization/passes.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"

namespace tessera::internal::normalization {
namespace {

// Half of a first-level cache.
constexpr std::int64_t kTileBytes = 16384;

// A large block is summed in slices, each with sums of its own. These bound their memory.
constexpr std::int64_t kMostSlices = 128;
constexpr std::int64_t kSliceElementsPerLine = 128;

void convert_tile(const StridedMatrix& to, const StridedMatrix& from, std::int64_t rows,
                  std::int64_t cols) {
  if (rows == 1 || (to.row_stride == cols && from.row_stride == cols)) {
    convert_row(to.data, to.dtype, from.data, from.dtype, rows * cols);
  } else {
    copy_matrix(to, from, rows, cols);
  }
}

}  // namespace

// A block as matrices, one per repeat if the lines are rows, and how each is cut.
template <typename T>
class Passes<T>::Tiling {
 public:
  static constexpr std::int64_t kElements = kTileBytes / sizeof(T);

  Tiling(const Plan& plan, const Block& of) : block(of) {
    const bool by_column = plan.kind == Lines::kColumns;
    rows = by_column ? block.repeats : block.lines;
    cols = by_column ? block.lines : block.length;
    stride = by_column ? block.repeat_stride : block.length;
    tile_rows = rows;
    tile_cols = cols;
    if (rows * cols > kElements) {
      tile_cols = std::min(cols, kElements);
      tile_rows = kElements / tile_cols;
      across = ceil_div(cols, tile_cols);
      down = ceil_div(rows, tile_rows);
    }
    count = (by_column ? 1 : block.repeats) * down * across;
  }

  std::int64_t tiles_for(std::int64_t elements) const {
    return ceil_div(elements, tile_rows * tile_cols);
  }

  const Block& block;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;
  std::int64_t tile_rows;
  std::int64_t tile_cols;
  std::int64_t across = 1;
  std::int64_t down = 1;
  std::int64_t count;
};

template <typename T>
Passes<T>::Passes(const Plan& plan, const Operands& operands)
    : plan_(plan), operands_(operands), kernels_(with_isa([&](auto isa) {
        return tile_kernels_cpu<T>(isa, plan.kind, operands.dtype);
      })) {
  const auto is_whole_lines = [](std::int64_t count) {
    return count * sizeof(T) % kCacheLineBytes == 0;
  };
  const std::int64_t bytes = operands.numel * size_of(operands.dtype);
  streams_ = is_streamed(bytes, operands.grad == nullptr ? bytes : 2 * bytes) &&
             operands.dtype == dtype_of<T>() && operands.output != operands.input &&
             operands.output != operands.grad &&
             (plan.kind == Lines::kColumns
                  ? is_whole_lines(plan.lines_per_block()) &&
                        is_whole_lines(plan.copies * plan.sets * plan.lines_per_set())
                  : is_whole_lines(plan.length));
}

template <typename T>
TileWork<T> Passes<T>::work_for(const Block& block) const {
  TileWork<T> work = {};
  work.streams = streams_;
  work.period = plan_.period;
  work.phase = plan_.period == 1 ? 0 : block.first_set % plan_.period;
  work.length = plan_.length;
  return work;
}

template <typename T>
void Passes<T>::sum(TileKernel<T> kernel, const Block& block, const TileWork<T>& work) const {
  const Tiling tiling(plan_, block);
  const std::int64_t lines = block.lines;
  std::fill_n(work.sums, lines, 0);
  std::fill_n(work.products, lines, 0);
  const std::int64_t slice_elements = std::max(kGrainElements, kSliceElementsPerLine * lines);
  if (block.repeats * lines * block.length <= slice_elements) {
    return run(kernel, tiling, 0, tiling.count, work, /*writes=*/false);
  }

  const std::int64_t grain =
      std::max(tiling.tiles_for(slice_elements), ceil_div(tiling.count, kMostSlices));
  const std::int64_t slices = ceil_div(tiling.count, grain);
  const std::int64_t pitch = ceil_div(2 * lines * sizeof(double), kCacheLineBytes) *
                             (kCacheLineBytes / std::int64_t{sizeof(double)});
  const Scratch partial(slices * pitch * sizeof(double));
  parallel_for(tiling.count, grain, [&](std::int64_t begin, std::int64_t end) {
    TileWork<T> own = work;
    own.sums = partial.as<double>() + begin / grain * pitch;
    own.products = own.sums + lines;
    std::fill_n(own.sums, 2 * lines, 0);
    run(kernel, tiling, begin, end, own, /*writes=*/false);
  });
  for (std::int64_t slice = 0; slice < slices; ++slice) {
    const double* const sums = partial.as<double>() + slice * pitch;
    for (std::int64_t line = 0; line < lines; ++line) {
      work.sums[line] += sums[line];
      work.products[line] += sums[lines + line];
    }
  }
}

template <typename T>
void Passes<T>::write(TileKernel<T> kernel, const Block& block, const TileWork<T>& work) const {
  const Tiling tiling(plan_, block);
  if (!plan_.shares_blocks || tiling.count == 1) {
    return run(kernel, tiling, 0, tiling.count, work, /*writes=*/true);
  }
  const std::int64_t grain =
      std::max(tiling.tiles_for(kGrainElements), ceil_div(tiling.count, kMostSlices));
  parallel_for_evenly(tiling.count, grain, [&](std::int64_t begin, std::int64_t end) {
    run(kernel, tiling, begin, end, work, /*writes=*/true);
    end_writes();
  });
}

template <typename T>
void Passes<T>::end_writes() const {
  if (streams_) with_isa([](auto isa) { end_streaming_cpu(isa); });
}

template <typename T>
void Passes<T>::run(TileKernel<T> kernel, const Tiling& tiling, std::int64_t begin,
                    std::int64_t end, TileWork<T> work, bool writes) const {
  const Block& block = tiling.block;
  std::int64_t across = 0;
  std::int64_t down = 0;
  std::int64_t repeat = 0;
  if (begin > 0) {
    across = begin % tiling.across;
    down = begin / tiling.across % tiling.down;
    repeat = begin / tiling.across / tiling.down;
  }
  for (std::int64_t tile = begin; tile < end; ++tile) {
    work.first_row = down * tiling.tile_rows;
    work.first_col = across * tiling.tile_cols;
    work.rows = std::min(tiling.tile_rows, tiling.rows - work.first_row);
    work.cols = std::min(tiling.tile_cols, tiling.cols - work.first_col);
    const std::int64_t offset = block.offset + repeat * block.repeat_stride +
                                work.first_row * tiling.stride + work.first_col;
    if (operands_.dtype == kernels_.dtype) {
      // Memory is kept busy in both directions: the first pass fetches what the second writes, and
      // the second what the next block reads. Sums of columns do not read in order, and so fetch
      // their own next tile.
      std::int64_t ahead = writes ? block.ahead : 0;
      if (!writes && plan_.kind == Lines::kColumns && down + 2 < tiling.down) {
        ahead = tiling.tile_rows * tiling.stride;
      }
      const auto at = [&](void* data) -> void* {
        return static_cast<std::byte*>(data) + offset * size_of(operands_.dtype);
      };
      work.input = {at(operands_.input), tiling.stride, ahead};
      if (operands_.grad != nullptr) work.grad = {at(operands_.grad), tiling.stride, ahead};
      const bool has_output =
          writes || (operands_.output != nullptr && !streams_ && block.ahead != 0);
      work.output = {at(has_output ? operands_.output : operands_.input), tiling.stride, 0};
      kernel(work);
    } else {
      run_staged(kernel, work, offset, tiling.stride, writes);
    }
    if (++across < tiling.across) continue;
    across = 0;
    if (++down < tiling.down) continue;
    down = 0;
    ++repeat;
  }
}

template <typename T>
[[gnu::noinline]] void Passes<T>::run_staged(TileKernel<T> kernel, TileWork<T>& work,
                                             std::int64_t offset, std::int64_t stride,
                                             bool writes) const {
  alignas(kCacheLineBytes) T input[Tiling::kElements];
  alignas(kCacheLineBytes) T grad[Tiling::kElements];
  const auto stored = [&](void* data) {
    return row_major(data, operands_.dtype, stride).moved(offset);
  };
  const auto staged = [&](T* data) { return row_major(data, dtype_of<T>(), work.cols); };
  convert_tile(staged(input), stored(operands_.input), work.rows, work.cols);
  if (operands_.grad != nullptr) {
    convert_tile(staged(grad), stored(operands_.grad), work.rows, work.cols);
  }
  work.input = {input, work.cols, 0};
  work.grad = {grad, work.cols, 0};
  work.output = {input, work.cols, 0};
  kernel(work);
  if (writes) convert_tile(stored(operands_.output), staged(input), work.rows, work.cols);
}

template class Passes<float>;
template class Passes<double>;

}  // namespace tessera::internal::normalization
