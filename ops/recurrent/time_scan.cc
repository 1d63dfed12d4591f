// Every operand is seen as [times, rows, cols]. A task takes a stretch of one row through all
// times, with its state in the first-level cache. An operand of another dtype or layout passes
// through scratch space, a block of times at once.

#include "tessera/ops/recurrent/time_scan.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/view/flat_stride.h"

namespace tessera::internal {
namespace {

// A stretch is long enough for the prefetcher, and shorter if blocks of it are staged.
constexpr std::int64_t kMaxWidth = 2048;
constexpr std::int64_t kMaxStagedWidth = 256;

// Stretches start at multiples of this, so that two threads seldom write to one cache line. Rows
// shorter than it are joined, even if that takes a copy.
constexpr std::int64_t kWidthUnit = 16;

// The elements of one operand's staged block.
constexpr std::int64_t kBlockElements = 4096;

// Whether the elements of one time are evenly spaced.
bool is_flat(const Tensor& series) {
  return flat_stride(series.sizes().drop_first(1), series.strides().drop_first(1)).has_value();
}

class Scan {
 public:
  Scan(ScanStep step, TensorList inputs, TensorList outputs, const Tensor& state, bool reverse)
      : step_(step),
        state_(state),
        reverse_(reverse),
        inputs_(inputs.size()),
        times_(inputs[0].size(0)),
        cols_(std::ranges::all_of(inputs, is_flat) || inputs[0].size(-1) < kWidthUnit
                  ? state.numel()
                  : inputs[0].size(-1)) {
    for (std::size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
      const Tensor& given = i < inputs_ ? inputs[i] : outputs[i - inputs_];
      if (!given.defined()) continue;
      operands_[i] = reshape(given, {times_, state.numel() / cols_, cols_});
      staged_[i] = given.dtype() != state.dtype() || (cols_ > 1 && operands_[i].stride(2) != 1);
    }
  }

  // No position's arithmetic depends on the cut, which can therefore follow the number of threads.
  void run() const {
    const std::int64_t rows = state_.numel() / cols_;
    const std::int64_t threads =
        std::clamp<std::int64_t>(times_ * state_.numel() / kGrainElements, 1, get_num_threads());
    const std::int64_t needed = ceil_div(cols_, stages() ? kMaxStagedWidth : kMaxWidth);
    const std::int64_t shares = ceil_div(threads, rows);
    const std::int64_t width =
        ceil_div(ceil_div(cols_, ceil_div(needed, shares) * shares), kWidthUnit) * kWidthUnit;
    const std::int64_t pieces = ceil_div(cols_, width);
    parallel_for(
        rows * pieces, grain_for(times_ * width), [&](std::int64_t begin, std::int64_t end) {
          const Scratch staging(stages() ? kMaxScanOperands * kBlockElements * state_.element_size()
                                         : 0);
          for (std::int64_t task = begin; task < end; ++task) {
            const std::int64_t col = task % pieces * width;
            run_stretch(task / pieces, col, std::min(width, cols_ - col), staging.as<void>());
          }
        });
  }

 private:
  bool stages() const { return std::ranges::count(staged_, true) > 0; }

  // Operand `i` from this place on, with a row per time.
  StridedMatrix part(std::size_t i, std::int64_t time, std::int64_t row, std::int64_t col) const {
    const Tensor& operand = operands_[i];
    const StridedMatrix first = {operand.data_ptr(), operand.dtype(), operand.stride(0),
                                 operand.stride(2)};
    return first.moved(row * operand.stride(1)).from(time, col);
  }

  void run_stretch(std::int64_t row, std::int64_t col, std::int64_t width, void* staging) const {
    alignas(kCacheLineBytes) std::array<std::byte, kMaxWidth * sizeof(double)> state;
    const std::int64_t size = state_.element_size();
    void* const home = static_cast<std::byte*>(state_.data_ptr()) + (row * cols_ + col) * size;
    std::memset(state.data(), 0, ceil_div(width, kWidthUnit) * kWidthUnit * size);
    std::memcpy(state.data(), home, width * size);

    const std::int64_t most = stages() ? kBlockElements / width : times_;
    for (std::int64_t done = 0; done < times_; done += most) {
      const std::int64_t times = std::min(most, times_ - done);
      run_block({step_, state_.dtype(), times, width, state.data(), {}},
                reverse_ ? times_ - done - times : done, row, col, staging);
    }
    std::memcpy(home, state.data(), width * size);
  }

  void run_block(ScanBlock block, std::int64_t time, std::int64_t row, std::int64_t col,
                 void* staging) const {
    const auto slot = [&](std::size_t i) {
      return row_major(staging, block.dtype, block.width).moved(i * kBlockElements);
    };
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (!operands_[i].defined()) continue;
      StridedMatrix& rows = block.operands[i];
      rows = staged_[i] ? slot(i) : part(i, time, row, col);
      if (staged_[i] && i < inputs_) {
        copy_matrix(rows, part(i, time, row, col), block.times, block.width);
      }
      if (reverse_) {
        rows = rows.from(block.times - 1, 0);
        rows.row_stride = -rows.row_stride;
      }
    }
    with_isa([&](auto isa) { scan_block_cpu(isa, block); });
    for (std::size_t i = inputs_; i < operands_.size(); ++i) {
      if (staged_[i]) copy_matrix(part(i, time, row, col), slot(i), block.times, block.width);
    }
  }

  ScanStep step_;
  const Tensor& state_;
  bool reverse_;
  std::size_t inputs_;
  std::int64_t times_;
  std::int64_t cols_;
  std::array<Tensor, kMaxScanOperands> operands_;
  std::array<bool, kMaxScanOperands> staged_ = {};
};

}  // namespace

void scan_in_time(ScanStep step, TensorList inputs, TensorList outputs, const Tensor& state,
                  bool reverse) {
  if (inputs[0].numel() > 0) Scan(step, inputs, outputs, state, reverse).run();
}

Tensor time_range(const Tensor& series, std::int64_t first, std::int64_t count) {
  if (!series.defined()) return series;
  DimVector sizes = to_dims(series.sizes());
  sizes[0] = count;
  return make_alias(series, sizes, series.strides(),
                    series.storage_offset() + (count > 0 ? first * series.stride(0) : 0));
}

}  // namespace tessera::internal
