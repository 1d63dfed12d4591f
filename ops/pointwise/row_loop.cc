// Operands that are laid out alike and need no conversion are one long row. So are small ones that
// have only tiny planes in common, once copied. Anything else goes tile by tile. An operand that
// the kernel cannot read where it lies is staged, a piece of the tile at a time, in a buffer that
// stays in the first-level cache.

#include "tessera/ops/pointwise/row_loop.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/ops/pointwise/fetching.h"

namespace tessera::internal {
namespace {

// Below this, starting each row costs more than packing the rows together.
constexpr std::int64_t kShortRow = 32;

// Starting a row costs at most as much as copying so many bytes.
constexpr std::int64_t kRowStartBytes = 512;
constexpr std::int64_t kLongestJoinedRow = 256;
constexpr std::int64_t kLongestJoinedVectors = 16;  // of bytes

constexpr std::int64_t kManyUses = 4;

// A broadcast tensor may be repeated to make rows of the first length, if the copy then has no more
// elements than the second, which stay in the second-level cache.
constexpr std::int64_t kLongRow = 128;
constexpr std::int64_t kMostRepeatedElements = 32 << 10;

// So many joined rows of any length are whole vectors of AVX2, which keeps the next ones aligned.
constexpr std::int64_t kAlignedRows = 8;

// A tile of whole rows is bounded only by the need to share the work.
constexpr std::int64_t kLargeTileElements = 16 * kTileElements;

// If no two dimensions make a plane of the first size, operands of up to the second are copied.
constexpr std::int64_t kTinyPlane = 128;
constexpr std::int64_t kMostCopiedElements = 256 << 10;

// A streamed chunk ends with a fence, which only a long one pays for.
constexpr std::int64_t kStreamingGrain = 8 * kGrainElements;

// How a kernel that reads `dtype` takes a repeated argument.
DType repeated_dtype(DType dtype) { return dtype == DType::kBFloat16 ? DType::kFloat32 : dtype; }

bool has_rows_in(const StridedLoop& loop, int operand, DType dtype) {
  const std::int64_t stride = loop.col_stride(operand);
  return stride == size_of(dtype) || (stride == 0 && operand > 0);
}

// The shape in which `tensor` has rows of kLongRow in common with `output`, if that takes repeating
// it along some of the output's fastest dimensions but not all. Otherwise it is empty.
DimVector shape_for_long_rows(const Tensor& output, const Tensor& tensor) {
  DimVector sizes(output.dim() - tensor.dim(), 1);
  sizes.insert(sizes.end(), tensor.sizes().begin(), tensor.sizes().end());
  bool repeats = false;
  bool varies = false;
  for (std::int64_t row = 1; row < kLongRow;) {
    std::int64_t d = 0;
    while (d < output.dim() && (output.stride(d) != row || output.size(d) == 1)) ++d;
    if (d == output.dim()) return {};
    (sizes[d] == 1 ? repeats : varies) = true;
    row *= sizes[d] = output.size(d);
  }
  return repeats && varies ? sizes : DimVector();
}

// Whether `tensor` would be transposed at each of its uses.
bool lies_against_grain(const Tensor& output, const Tensor& tensor) {
  const IntList order = output.strides().last(tensor.dim());
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    if (order[d] == 1 && tensor.size(d) > 1 && tensor.stride(d) > 1) return true;
  }
  return false;
}

// Returns a copy in the order of `output` for a small tensor that is broadcast, if that makes for
// longer or plainer rows, and otherwise nothing.
Tensor arranged_for(const Tensor& output, const Tensor& tensor) {
  if (output.numel() < kLargeTileElements || tensor.numel() > output.numel() / kManyUses) return {};
  DimVector sizes = shape_for_long_rows(output, tensor);
  const std::int64_t most = std::min(output.numel() / (2 * kManyUses), kMostRepeatedElements);
  if (sizes.empty() || checked_numel(sizes) > most) {
    if (!lies_against_grain(output, tensor)) return {};
    sizes = to_dims(tensor.sizes());
  }
  const IntList order = output.strides().last(sizes.size());
  Tensor copy = allocate_strided(sizes, dense_strides(sizes, order), tensor.options());
  copy_elements(copy, tensor);
  return copy;
}

// A tile costs several times as much to set up as a copy of one does.
bool has_tiny_planes(const StridedLoop& loop, const Tensor& output, DType written) {
  const std::int64_t plane = loop.rows() * loop.cols();
  return plane < kTinyPlane && output.numel() >= kManyUses * plane &&
         output.numel() <= kMostCopiedElements && output.dtype() == written &&
         is_dense(output.sizes(), output.strides());
}

// One operand of a tile, as the kernel sees it piece by piece.
class Feed {
 public:
  void locate(std::byte* origin, DType dtype, std::int64_t row_stride, std::int64_t col_stride,
              DType wanted) {
    origin_ = origin;
    dtype_ = dtype;
    wanted_ = wanted;
    row_stride_ = row_stride;
    col_stride_ = col_stride;
  }

  bool has_rows() const { return col_stride_ == 0 || is_contiguous(); }
  bool repeats_a_row() const { return row_stride_ == 0; }

  // Whether packing its rows into one takes a copy of each piece that is not made otherwise.
  bool is_copied_to_join(std::int64_t cols) const {
    const bool is_in_place = col_stride_ == 0 || (is_contiguous() && dtype_ == wanted_);
    return is_in_place && !repeats_a_row() && !rows_follow(cols);
  }

  // A piece has rows of at most `width`. A single element of the output has no stride either.
  void plan(bool is_output, bool as_one_row, std::int64_t width, void* buffer) {
    const bool fits = !as_one_row || rows_follow(width);
    repeats_ = col_stride_ == 0 && !is_output && fits;
    if (repeats_) wanted_ = repeated_dtype(wanted_);
    is_staged_ = dtype_ != wanted_ || !(repeats_ || (is_contiguous() && fits));
    seen_ = static_cast<std::byte*>(buffer);
    pitch_ = is_staged_ ? (repeats_ ? 1 : width) * size_of(wanted_) : row_stride_;
  }

  // Streaming part of a cache line would cost a trip to memory.
  bool lets_stream(bool is_output, std::int64_t cols) const {
    return !is_output || (!is_staged_ && cols * col_stride_ % kCacheLineBytes == 0);
  }

  bool is_staged() const { return is_staged_; }

  // Tells the kernel how to read this operand as the argument at `position`.
  void mark(Row& row, int position) const {
    if (repeats_) row.repeated |= 1U << position;
    if (is_staged_) row.fetched &= ~(1U << position);
  }

  void move_to(std::int64_t row, std::int64_t col) {
    piece_ = origin_ + row * row_stride_ + col * col_stride_;
    if (!is_staged_) seen_ = piece_;
  }

  void* first_row() const { return seen_; }
  std::int64_t pitch() const { return pitch_; }

  void read(std::int64_t rows, std::int64_t cols) const {
    if (is_packed(rows, cols)) return convert_row(seen_, wanted_, piece_, dtype_, rows * cols);
    copy_tile(in_buffer(), in_memory(), rows, repeats_ ? 1 : cols);
  }

  void write(std::int64_t rows, std::int64_t cols) const {
    if (is_packed(rows, cols)) return convert_row(piece_, dtype_, seen_, wanted_, rows * cols);
    copy_tile(in_memory(), in_buffer(), rows, cols);
  }

 private:
  bool is_contiguous() const { return col_stride_ == size_of(dtype_); }
  bool rows_follow(std::int64_t cols) const { return row_stride_ == cols * col_stride_; }
  bool is_packed(std::int64_t rows, std::int64_t cols) const {
    return is_contiguous() && (rows == 1 || rows_follow(cols));
  }
  TileView in_memory() const { return {piece_, dtype_, row_stride_, col_stride_}; }
  TileView in_buffer() const { return {seen_, wanted_, pitch_, size_of(wanted_)}; }

  std::byte* origin_;
  std::byte* piece_;
  std::byte* seen_;  // the piece, or its copy
  std::int64_t row_stride_;
  std::int64_t col_stride_;
  std::int64_t pitch_;  // of the rows that the kernel sees
  DType dtype_;
  DType wanted_;
  bool repeats_;
  bool is_staged_;
};

bool is_cheap(RowKernel kernel, DType dtype) { return kernel.cost <= (size_of(dtype) > 4 ? 2 : 1); }

// The bytes that could be copied in the time that it takes to start and end a row of `dtype`.
std::int64_t row_start_bytes(RowKernel kernel, std::int64_t tensors, DType dtype) {
  // Masked moves make the end of a row cheap, and more so without the work of 16-bit pairs.
  if (instruction_set() == InstructionSet::kAvx512) return size_of(dtype) < 4 ? 256 : 160;
  // So does the overlapping vector of a cheap functor, until the tensors' pointers and steps
  // outnumber the registers.
  return is_cheap(kernel, dtype) ? std::min(32 * tensors * tensors, kRowStartBytes)
                                 : kRowStartBytes;
}

// Whether rows are best joined into one, if that takes `copies` of each. It is nearly free
// for a repeated row, which is staged once.
bool joining_pays(std::int64_t cols, std::int64_t copies, DType dtype, bool has_bytes,
                  std::int64_t start_bytes) {
  if (has_bytes) {
    const bool is_long = cols > kLongestJoinedVectors * vector_bytes(instruction_set());
    return cols < kShortRow || (!is_long && copies * cols < kRowStartBytes);
  }
  const std::int64_t size = std::max(size_of(dtype), size_of(DType::kFloat32));
  return cols < kShortRow / 2 || (cols <= kLongestJoinedRow && copies * cols * size < start_bytes);
}

// Smaller elements leave room for more in a buffer.
std::int64_t piece_elements(std::int64_t widest) {
  if (widest == 1) return 4 * kTileElements;
  return widest <= 4 ? 2 * kTileElements : kTileElements;
}

// At most `rows`, such that the piece after them is aligned. Half as many do for wide elements.
std::int64_t aligned_height(std::int64_t rows) {
  const std::int64_t unit = rows < kAlignedRows ? kAlignedRows / 2 : kAlignedRows;
  return rows < unit ? rows : rows / unit * unit;
}

// Kernels leave the fence to their caller, since one for each short row would cost too much.
void finish(const Row& row) {
  if (row.streaming) with_isa([](auto isa) { end_streaming_cpu(isa); });
}

// `feeds` are the output and then the arguments at `positions`.
void run_rows(RowKernel kernel, Row row, const Feed* feeds, const int* positions, int operands,
              std::int64_t rows, std::int64_t cols) {
  std::int64_t pitches[kMaxPointwiseArguments + 1] = {feeds[0].pitch()};
  row.output = feeds[0].first_row();
  for (int i = 1; i < operands; ++i) {
    row.arguments[positions[i]] = feeds[i].first_row();
    pitches[positions[i] + 1] = feeds[i].pitch();
  }
  row.count = cols;
  row.further_rows = rows - 1;
  row.pitches = pitches;
  kernel.run(row);
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays fill up as arguments come.
RowLoop::RowLoop(const Tensor& output, DType write_as) {
  row_.repeated = 0;
  tensors_[0] = &output;
  kernel_dtypes_[0] = write_as;
}

void RowLoop::add_constant(Scalar value, DType read_as) {
  std::int64_t& place = constants_[arguments_];
  visit_dtype(repeated_dtype(read_as), [&]<typename T>(T) {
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
  if (repays_prefetching(tensor, tensor.data_ptr())) row_.fetched |= 1U << arguments_;
  row_.arguments[arguments_++] = tensor.data_ptr();
}

void RowLoop::run(RowKernel kernel, bool is_fresh) {
  const Tensor& output = *tensors_[0];
  row_.output = output.data_ptr();
  row_.count = output.numel();
  std::int64_t read = 0;  // by a kernel that is bound by it
  for (int i = 1; i < operands_ && is_cheap(kernel, kernel_dtypes_[i]); ++i) {
    read += tensors_[i]->numel() * tensors_[i]->element_size();
  }
  row_.streaming = is_fresh && is_streamed(output.numel() * output.element_size(), 0, read);
  if (!is_one_row()) {
    run_tiles(kernel);
  } else if (row_.count * kernel.cost <= kGrainElements) {
    kernel.run(row_);
  } else {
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
  const std::int64_t grain =
      ceil_div(even_grain(row_.count, wanted), kCacheLineBytes) * kCacheLineBytes;
  parallel_for(row_.count, grain, [&](std::int64_t begin, std::int64_t end) {
    const auto address = [&](int i) {
      return static_cast<std::byte*>(tensors_[i]->data_ptr()) + begin * size_of(kernel_dtypes_[i]);
    };
    Row row = row_;
    row.count = end - begin;
    row.output = address(0);
    for (int i = 1; i < operands_; ++i) row.arguments[positions_[i]] = address(i);
    kernel.run(row);
    finish(row);
  });
}

void RowLoop::run_tiles(RowKernel kernel) {
  Tensor copies[kMaxOperands];
  const Tensor* operands[kMaxOperands] = {tensors_[0]};
  for (int i = 1; i < operands_; ++i) {
    copies[i] = arranged_for(*tensors_[0], *tensors_[i]);
    operands[i] = copies[i].defined() ? &copies[i] : tensors_[i];
  }
  const StridedLoop loop(ListRef<const Tensor*>(operands, operands_));
  if (has_tiny_planes(loop, *tensors_[0], kernel_dtypes_[0])) return run_on_copies(kernel);
  bool has_rows = true;
  for (int i = 0; i < operands_; ++i) has_rows &= has_rows_in(loop, i, tensors_[i]->dtype());
  const std::int64_t widest = widest_element();
  const std::int64_t grain =
      grain_for(kernel.cost + (has_rows && loop.cols() >= kShortRow ? 0 : 1));
  // A transposed tile is a single piece, as large as the buffers and copy_tile allow.
  const std::int64_t elements = has_rows ? std::clamp(grain / kTileElements * kTileElements,
                                                      kTileElements, kLargeTileElements)
                                         : kTileElements * (widest <= 4 ? 2 : 1);
  loop.for_each_tile(elements, grain,
                     [&](const StridedLoop::Tile& tile) { run_tile(kernel, loop, tile, widest); });
}

std::int64_t RowLoop::widest_element() const {
  std::int64_t widest = 1;
  for (int i = 0; i < operands_; ++i) {
    if (tensors_[i]->dtype() != kernel_dtypes_[i]) return sizeof(double);
    widest = std::max<std::int64_t>(widest, size_of(kernel_dtypes_[i]));
  }
  return widest;
}

void RowLoop::run_on_copies(RowKernel kernel) {
  const Tensor& output = *tensors_[0];
  Tensor copies[kMaxOperands];
  for (int i = 1; i < operands_; ++i) {
    const Tensor& tensor = *tensors_[i];
    const bool is_alike = tensor.sizes() == output.sizes() && tensor.strides() == output.strides();
    if (is_alike && tensor.dtype() == kernel_dtypes_[i]) continue;
    copies[i] = allocate_strided(output.sizes(), output.strides(), {.dtype = kernel_dtypes_[i]});
    copy_elements(copies[i], tensor);
    tensors_[i] = &copies[i];
  }
  run_one_row(kernel);
}

void RowLoop::run_tile(RowKernel kernel, const StridedLoop& loop, const StridedLoop::Tile& tile,
                       std::int64_t widest) const {
  Feed feeds[kMaxOperands];
  bool has_rows = true;
  std::int64_t copies = 0;
  for (int i = 0; i < operands_; ++i) {
    feeds[i].locate(tile.data[i], tensors_[i]->dtype(), loop.row_stride(i), loop.col_stride(i),
                    kernel_dtypes_[i]);
    has_rows &= feeds[i].has_rows();
    copies += feeds[i].is_copied_to_join(tile.cols) ? 1 : 0;
  }
  const DType dtype = kernel_dtypes_[operands_ - 1];
  const bool as_one_row =
      tile.rows > 1 && joining_pays(tile.cols, copies, dtype, /*has_bytes=*/widest == 1,
                                    row_start_bytes(kernel, operands_ - 1, dtype));
  const std::int64_t piece = piece_elements(widest);
  std::int64_t width = has_rows ? std::min(tile.cols, piece) : tile.cols;
  std::int64_t height = has_rows ? aligned_height(piece / width) : tile.rows;

  alignas(kCacheLineBytes) double buffers[kMaxOperands][kTileElements];
  Row row = row_;
  row.streaming &= has_rows;
  bool staged = false;
  for (int i = 0; i < operands_; ++i) {
    feeds[i].plan(i == 0, as_one_row, width, buffers[i]);
    staged |= feeds[i].is_staged();
    row.streaming &= feeds[i].lets_stream(i == 0, tile.cols);
  }
  for (int i = 1; i < operands_; ++i) feeds[i].mark(row, positions_[i]);
  if (!staged) {
    width = tile.cols;
    height = tile.rows;
  }

  const auto run_piece = [&](std::int64_t top, std::int64_t left, std::int64_t rows,
                             std::int64_t cols) {
    for (int i = 0; i < operands_; ++i) {
      feeds[i].move_to(top, left);
      const bool is_there = top > 0 && width == tile.cols && feeds[i].repeats_a_row();
      if (i > 0 && feeds[i].is_staged() && !is_there) feeds[i].read(rows, cols);
    }
    run_rows(kernel, row, feeds, positions_, operands_, as_one_row ? 1 : rows,
             as_one_row ? rows * cols : cols);
    if (feeds[0].is_staged()) feeds[0].write(rows, cols);
  };
  for (std::int64_t top = 0; top < tile.rows; top += height) {
    for (std::int64_t left = 0; left < tile.cols; left += width) {
      run_piece(top, left, std::min(height, tile.rows - top), std::min(width, tile.cols - left));
    }
  }
  finish(row);
}

}  // namespace tessera::internal
