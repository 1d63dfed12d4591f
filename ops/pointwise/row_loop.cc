// Operands that are laid out alike and need no conversion are one long row. Anything else goes tile
// by tile, and an operand that the kernel cannot read where it lies is staged in a buffer that
// stays in the first-level cache.

#include "tessera/ops/pointwise/row_loop.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"

namespace tessera::internal {
namespace {

// Below this, calling the kernel for each row costs more than packing the rows together.
constexpr std::int64_t kShortRow = 32;

// Without staging, a tile is bounded only by the need to share the work.
constexpr std::int64_t kUnstagedTileElements = 8 * kTileElements;

// A streamed row ends with a fence, which only a long row pays for.
constexpr std::int64_t kStreamingGrain = 8 * kGrainElements;

bool is_readable_in_rows(const StridedLoop& loop, int operand, DType dtype, DType wanted) {
  const std::int64_t stride = loop.col_stride(operand);
  return dtype == wanted && (stride == size_of(dtype) || (stride == 0 && operand > 0));
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays fill up as arguments come.
RowLoop::RowLoop(const Tensor& output, DType compute, bool returns_bool) : compute_(compute) {
  row_.repeated = 0;
  tensors_[0] = &output;
  kernel_dtypes_[0] = returns_bool ? DType::kBool : compute;
}

void RowLoop::add_constant(Scalar value, DType read_as) {
  std::int64_t& place = constants_[arguments_];
  visit_dtype(read_as, [&]<typename T>(T) {
    const T converted = value.to<T>();
    std::memcpy(&place, &converted, sizeof(T));
  });
  row_.repeated |= 1U << arguments_;
  row_.arguments[arguments_++] = &place;
}

void RowLoop::add_tensor(const Tensor& tensor, DType read_as) {
  if (repeats_one_element(tensor)) {
    visit_dtype(tensor.dtype(), [&]<typename T>(T) { add_constant(*tensor.data<T>(), read_as); });
    return;
  }
  tensors_[operands_] = &tensor;
  kernel_dtypes_[operands_] = read_as;
  positions_[operands_++] = arguments_;
  row_.arguments[arguments_++] = tensor.data_ptr();
}

void RowLoop::run(RowKernel kernel, bool is_fresh) {
  const Tensor& output = *tensors_[0];
  row_.output = output.data_ptr();
  row_.count = output.numel();
  row_.streaming = false;
  if (!is_one_row()) {
    run_tiles(kernel);
  } else if (row_.count * kernel.cost <= kGrainElements) {
    kernel.run(row_);
  } else {
    row_.streaming = is_fresh && output.numel() * output.element_size() >= kStreamingBytes;
    run_one_row(kernel);
  }
}

bool RowLoop::is_one_row() const {
  const Tensor& output = *tensors_[0];
  for (int i = 0; i < operands_; ++i) {
    const Tensor& tensor = *tensors_[i];
    if (tensor.dtype() != kernel_dtypes_[i] || tensor.numel() != output.numel()) return false;
    if (output.is_contiguous() ? !tensor.is_contiguous() : tensor.strides() != output.strides()) {
      return false;
    }
  }
  return output.is_contiguous() || is_dense(output.sizes(), output.strides());
}

void RowLoop::run_one_row(RowKernel kernel) const {
  // Chunks are equal, and start on cache lines of their own.
  const std::int64_t wanted = row_.streaming ? kStreamingGrain : grain_for(kernel.cost);
  const std::int64_t chunks = ceil_div(row_.count, wanted);
  const std::int64_t grain = ceil_div(row_.count, chunks * kCacheLineBytes) * kCacheLineBytes;
  parallel_for(row_.count, grain, [&](std::int64_t begin, std::int64_t end) {
    const auto address = [&](int i) {
      return static_cast<std::byte*>(tensors_[i]->data_ptr()) + begin * size_of(kernel_dtypes_[i]);
    };
    Row row = row_;
    row.count = end - begin;
    row.output = address(0);
    for (int i = 1; i < operands_; ++i) row.arguments[positions_[i]] = address(i);
    kernel.run(row);
  });
}

void RowLoop::run_tiles(RowKernel kernel) const {
  const StridedLoop loop(ListRef<const Tensor*>(tensors_, operands_));
  bool staged = loop.cols() < kShortRow;
  for (int i = 0; i < operands_; ++i) {
    staged |= !is_readable_in_rows(loop, i, tensors_[i]->dtype(), kernel_dtypes_[i]);
  }
  const std::int64_t grain = grain_for(kernel.cost + (staged ? 1 : 0));
  loop.for_each_tile(staged ? kTileElements : kUnstagedTileElements, grain,
                     [&](const StridedLoop::Tile& tile) { run_tile(kernel, loop, tile); });
}

void RowLoop::run_tile(RowKernel kernel, const StridedLoop& loop,
                       const StridedLoop::Tile& tile) const {
  alignas(kCacheLineBytes) double buffers[kMaxOperands][kTileElements];
  const bool as_one_row = loop.cols() < kShortRow;
  const auto in_place = [&](int i) {
    return TileView{.data = tile.data[i],
                    .dtype = tensors_[i]->dtype(),
                    .row_stride = loop.row_stride(i),
                    .col_stride = loop.col_stride(i)};
  };

  Row row = row_;
  TileView views[kMaxOperands];  // as the kernel sees the operands
  for (int i = 0; i < operands_; ++i) {
    views[i] = in_place(i);
    const bool rows_follow = views[i].row_stride == tile.cols * views[i].col_stride;
    if (!is_readable_in_rows(loop, i, views[i].dtype, kernel_dtypes_[i]) ||
        (as_one_row && tile.rows > 1 && !rows_follow)) {
      const std::int64_t size = size_of(kernel_dtypes_[i]);
      views[i] = {.data = buffers[i],
                  .dtype = kernel_dtypes_[i],
                  .row_stride = tile.cols * size,
                  .col_stride = size};
      if (i > 0) copy_tile(views[i], in_place(i), tile.rows, tile.cols);
    } else if (views[i].col_stride == 0) {
      row.repeated |= 1U << positions_[i];
    }
  }

  row.count = as_one_row ? tile.rows * tile.cols : tile.cols;
  for (std::int64_t r = 0; r < (as_one_row ? 1 : tile.rows); ++r) {
    const auto address = [&](int i) {
      return static_cast<std::byte*>(views[i].data) + r * views[i].row_stride;
    };
    row.output = address(0);
    for (int i = 1; i < operands_; ++i) row.arguments[positions_[i]] = address(i);
    kernel.run(row);
  }
  if (views[0].data == buffers[0]) copy_tile(in_place(0), views[0], tile.rows, tile.cols);
}

}  // namespace tessera::internal
