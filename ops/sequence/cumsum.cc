// Each block of lines is scanned from end to end, a tile at a time. Too few blocks for the threads
// are cut into segments: one pass finds their totals, and a second scans each from what came
// before.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/lines/line_loop.h"
#include "tessera/ops/sequence/cumsum.gen.h"
#include "tessera/ops/sequence/cumsum_gpu.h"
#include "tessera/ops/sequence/scan_cpu.h"

namespace tessera::internal {
namespace {

// A tile that is copied stays in the first-level cache.
constexpr std::int64_t kScanTileElements = 2048;

// The lines that fill a vector of any width.
constexpr std::int64_t kLineGroup = 8;

// Lines that fill no vector are scanned side by side, even if that takes a transposition. Doubles
// are transposed in any case, and only whole squares of them in registers.
template <typename T>
constexpr std::int64_t kShortLine = std::is_same_v<T, double> ? 16 : 4;

// Lines that lie side by side are read in runs of this many bytes.
constexpr std::int64_t kRunBytes = 1024;

// A scan that copies nothing is cheap to set up, so it takes small planes as they lie.
std::int64_t small_plane_for(const Tensor& output, const Tensor& input) {
  const bool is_in_place = output.is_contiguous() && input.is_contiguous() &&
                           output.dtype() == input.dtype() && !is_16bit_float(input.dtype());
  return is_in_place ? LineLoop::kSmallPlane / 4 : LineLoop::kSmallPlane;
}

// With this many blocks, more threads are not worth reading everything twice.
constexpr std::int64_t kEnoughBlocks = 4;
constexpr std::int64_t kSegmentElements = 4 * kGrainElements;

template <typename T>
class Scan {
 public:
  Scan(const Tensor& output, const Tensor& input, std::int64_t dim, bool reverse)
      : loop_({&output, &input}, dim, small_plane_for(output, input)),
        length_(line_length(input, dim)),
        reverse_(reverse) {
    const std::int64_t lines = loop_.lines_per_plane();
    side_by_side_ = lines >= kLineGroup && (loop_.side_by_side() || length_ < kShortLine<T>);
    std::int64_t height = kScanTileElements / length_ / kLineGroup * kLineGroup;
    if (side_by_side_) {
      height = std::max<std::int64_t>(height, kRunBytes / sizeof(T));
    } else if ((std::is_same_v<T, double> && lines >= kLineGroup) ||
               loop_.layout(0).col_stride > 1 || loop_.layout(1).col_stride > 1) {
      height = std::max(height, kLineGroup);  // these are transposed
    }
    height_ = std::clamp<std::int64_t>(height, 1, std::min(lines, kMaxScanLines));
    blocks_ = loop_.blocks(height_);
  }

  void run() const {
    if (blocks_ < kEnoughBlocks && height_ * length_ >= 4 * kSegmentElements) {
      loop_.for_each_block(height_, blocks_, [&](const Block& block) {
        scan_in_segments(block, kSegmentElements / height_);
      });
    } else {
      loop_.for_each_block(height_, grain_for(height_ * length_),
                           [&](const Block& block) { scan_whole(block); });
    }
  }

 private:
  using Block = LineLoop::Block;

  static void clear(Carries<T>& carries, std::int64_t lines) {
    std::fill_n(carries.sums, lines, 0);
    std::fill_n(carries.errors, lines, 0);
  }

  void scan_whole(const Block& block) const {
    Carries<T> carries;
    clear(carries, block.lines);
    scan_range(block, 0, length_, carries, /*write=*/true);
  }

  void scan_in_segments(const Block& block, std::int64_t segment) const {
    const std::int64_t lines = block.lines;
    // First the total of each segment and line, and then the total of the segments before it.
    std::vector<ScanState<T>> states(ceil_div(length_, segment) * lines);
    const auto scan_segment = [&](std::int64_t begin, bool write) {
      ScanState<T>* const own = &states[begin / segment * lines];
      Carries<T> carries;
      for (std::int64_t i = 0; i < lines; ++i) carries.set(i, own[i]);
      scan_range(block, begin, std::min(begin + segment, length_), carries, write);
      for (std::int64_t i = 0; i < lines; ++i) own[i] = carries.get(i);
    };
    parallel_for(length_, segment,
                 [&](std::int64_t begin, std::int64_t) { scan_segment(begin, /*write=*/false); });
    for (std::int64_t line = 0; line < lines; ++line) {
      ScanState<T> before;
      for (std::int64_t i = line; i < std::ssize(states); i += lines) {
        const ScanState<T> total = std::exchange(states[i], before);
        before.add(total.sum);
        before.error += total.error;
      }
      // A segment's total may overflow although no running sum does.
      if (std::is_same_v<T, double> && !std::isfinite(before.sum)) return scan_whole(block);
    }
    parallel_for(length_, segment,
                 [&](std::int64_t begin, std::int64_t) { scan_segment(begin, /*write=*/true); });
  }

  // `begin` and `end` count in the direction of the scan.
  void scan_range(const Block& block, std::int64_t begin, std::int64_t end, Carries<T>& carries,
                  bool write) const {
    const bool copies_output = write && !in_rows(block.operands[0]).has_rows_of(dtype_of<T>());
    const bool copies_input = !in_rows(block.operands[1]).has_rows_of(dtype_of<T>());
    const std::int64_t step = copies_output || copies_input
                                  ? std::max(kScanTileElements / block.lines, kLineGroup)
                                  : end - begin;
    // The last block may be short.
    const bool is_followed = !copies_output && !copies_input && block.index + 2 < blocks_;
    alignas(kCacheLineBytes) T buffer[std::max(kScanTileElements, kMaxScanLines * kLineGroup)];
    for (std::int64_t done = begin; done < end; done += step) {
      const std::int64_t length = std::min(step, end - done);
      const std::int64_t start = reverse_ ? length_ - done - length : done;
      const StridedMatrix to = block.operands[0].from(0, start);
      const StridedMatrix from = block.operands[1].from(0, start);
      const StridedMatrix copy =
          in_rows(row_major(buffer, dtype_of<T>(), side_by_side_ ? block.lines : length));
      if (copies_input) copy_matrix(copy, from, block.lines, length);
      const StridedMatrix input = in_rows(copies_input ? copy : from);
      const StridedMatrix output = in_rows(copies_output ? copy : to);
      const ScanTile<T> tile = {.side_by_side = side_by_side_,
                                .reverse = reverse_,
                                .lines = block.lines,
                                .length = length,
                                .input = static_cast<const T*>(input.data),
                                .input_stride = input.row_stride,
                                .output = write ? static_cast<T*>(output.data) : nullptr,
                                .output_stride = output.row_stride,
                                .is_followed = is_followed};
      with_isa([&](auto isa) { scan_cpu(isa, tile, carries); });
      if (copies_output) copy_matrix(to, copy, block.lines, length);
    }
  }

  // Turns a matrix with a line in each row into the layout of a tile, and back.
  StridedMatrix in_rows(const StridedMatrix& matrix) const {
    return side_by_side_ ? matrix.transposed() : matrix;
  }

  LineLoop loop_;
  std::int64_t length_;
  bool reverse_;
  bool side_by_side_;
  std::int64_t height_;  // the lines of a block
  std::int64_t blocks_;
};

// `output` is `input`, or apart from it.
void scan_into(const Tensor& output, const Tensor& input, std::int64_t dim, bool reverse) {
  dim = wrap_dim(dim, input.dim());
  if (input.numel() == 0) return;
  if (input.is_cuda()) return cuda::scan_lines(output, input, dim, reverse);
  if (output.dtype() == DType::kFloat64) return Scan<double>(output, input, dim, reverse).run();
  if (output.is_floating_point()) return Scan<float>(output, input, dim, reverse).run();
  Scan<std::int64_t>(output, input, dim, reverse).run();
}

Tensor scanned(const Tensor& input, std::int64_t dim, DType dtype, bool reverse) {
  check(dtype != DType::kBool, "dtype must be a type of number, got bool");
  Tensor result = allocate(input.sizes(), {.dtype = dtype, .device = input.device()});
  // A scan converts to the type of its arithmetic, but does not round to 16 bits on the way.
  const bool rounds = is_16bit_float(dtype) && input.dtype() != dtype;
  const bool copies = rounds || (input.dtype() == dtype && has_crossed_lines(input, dim));
  if (copies) copy_elements(result, input);
  scan_into(result, copies ? result : input, dim, reverse);
  return result;
}

}  // namespace

Tensor cumsum_kernel(const Tensor& input, std::int64_t dim, std::optional<DType> dtype) {
  const DType widened = input.is_floating_point() ? input.dtype() : DType::kInt64;
  return scanned(input, dim, dtype.value_or(widened), /*reverse=*/false);
}

void cumsum_inplace_kernel(const Tensor& input, std::int64_t dim, std::optional<DType> dtype) {
  check(input.dtype() != DType::kBool, "input must have a type of number, got bool");
  check(dtype.value_or(input.dtype()) == input.dtype(), "dtype must be that of input, ",
        input.dtype(), ", got ", dtype.value_or(input.dtype()));
  scan_into(input, input, dim, /*reverse=*/false);
}

Tensor reverse_cumsum_kernel(const Tensor& input, std::int64_t dim) {
  return scanned(input, dim, input.dtype(), /*reverse=*/true);
}

}  // namespace tessera::internal
