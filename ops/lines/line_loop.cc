#include "tessera/ops/lines/line_loop.h"

#include <algorithm>

#include "tessera/core/internal/join_axes.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {

bool has_crossed_lines(const Tensor& input, std::int64_t dim) {
  if (input.is_contiguous() || input.is_cuda() || !is_dense(input.sizes(), input.strides()))
    return false;
  dim = wrap_dim(dim, input.dim());
  std::int64_t last = input.dim() - 1;
  while (last > 0 && (last == dim || input.size(last) == 1)) --last;
  return last != dim && input.stride(dim) != 1 && input.stride(last) != 1;
}

LineLoop::LineLoop(ListRef<const Tensor*> operands, std::int64_t dim, std::int64_t small_plane) {
  const auto leader =
      static_cast<int>(std::ranges::find_if(operands, &Tensor::defined) - operands.begin());
  const IntList shape = operands[leader]->sizes();
  for (std::int64_t d = std::ssize(shape) - 1; d >= 0; --d) {
    if (d == dim || shape[d] == 1) continue;
    Axis axis = {.size = shape[d]};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (operands[k]->defined()) axis.strides[k] = operands[k]->strides()[d];
    }
    add_axis(axis, leader);
  }
  merge_axes();

  const std::int64_t length = line_length(*operands[leader], dim);
  if (axes_[0].size * length < small_plane) {
    line_axis_ = std::ranges::max_element(axes_, {}, &Axis::size) - axes_.begin();
  }
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Tensor& operand = *operands[k];
    if (!operand.defined()) continue;
    first_[k] = {.data = operand.data_ptr(),
                 .dtype = operand.dtype(),
                 .row_stride = axes_[line_axis_].strides[k],
                 .col_stride = line_length(operand, dim) == 1 ? 1 : operand.stride(dim)};
  }
  side_by_side_ = lines_per_plane() > 1 && first_[leader].row_stride < first_[leader].col_stride;
}

void LineLoop::add_axis(const Axis& axis, int leader) {
  axes_.push_back(axis);
  for (auto* at = &axes_.back(); at != axes_.data(); --at) {
    if (at[-1].strides[leader] <= at->strides[leader]) break;
    std::swap(at[-1], *at);
  }
}

void LineLoop::merge_axes() {
  join_axes(axes_);
  if (axes_.empty()) axes_.push_back({});
}

std::int64_t LineLoop::blocks(std::int64_t height) const {
  std::int64_t count = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    count *= i == line_axis_ ? ceil_div(axes_[i].size, height) : axes_[i].size;
  }
  return count;
}

void LineLoop::for_each_block(std::int64_t height, std::int64_t grain,
                              absl::FunctionRef<void(const Block&)> visit) const {
  const std::int64_t per_plane = ceil_div(lines_per_plane(), height);
  // Blocks that are neighbours along a faster axis share their cache lines, and so their thread.
  if (line_axis_ > 0) grain = ceil_div(grain, axes_[0].size) * axes_[0].size;
  parallel_for(blocks(height), grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      Block block = {.index = index, .lines = 0, .operands = first_};
      std::int64_t rest = index;
      for (std::size_t i = 0; i < axes_.size(); ++i) {
        const std::int64_t steps = i == line_axis_ ? per_plane : axes_[i].size;
        std::int64_t position = rest % steps;
        rest /= steps;
        if (i == line_axis_) {
          position *= height;
          block.lines = std::min(height, axes_[i].size - position);
        }
        for (int k = 0; k < kMaxOperands; ++k) {
          block.operands[k] = block.operands[k].moved(position * axes_[i].strides[k]);
        }
      }
      visit(block);
    }
  });
}

}  // namespace tessera::internal
