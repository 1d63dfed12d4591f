// Visits the lines along one dimension of several tensors, together, in blocks, on all threads.
//
//   const LineLoop loop({&output, &input}, dim);
//   loop.for_each_block(/*height=*/16, /*grain=*/4, [&](const LineLoop::Block& block) { ... });
//
// The other dimensions are put in memory order and merged where every operand allows. One of them
// then runs through the lines of a plane, and a block is some neighbouring lines of one plane.

#pragma once

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// The size along `dim`, which is wrapped. A 0-dimensional tensor is a line of one element.
inline std::int64_t line_length(const Tensor& tensor, std::int64_t dim) {
  return tensor.dim() == 0 ? 1 : tensor.size(dim);
}

// Whether neighbouring lines lie along another dimension than in a contiguous result. Tiles would
// then be gathered element by element, where a copy of the whole transposes in vectors.
bool has_crossed_lines(const Tensor& input, std::int64_t dim);

class LineLoop {
 public:
  static constexpr int kMaxOperands = 5;
  static constexpr std::int64_t kSmallPlane = 256;

  struct Block {
    std::int64_t index;  // in [0, blocks(height))
    std::int64_t lines;
    std::array<StridedMatrix, kMaxOperands> operands;  // a line in each row
  };

  // The operands have one shape, except along `dim`, which is wrapped. An undefined one gives
  // matrices without data. The first of the others leads: its layout decides the order.
  // A plane of under `small_plane` elements costs more to set up than to read with a stride.
  LineLoop(ListRef<const Tensor*> operands, std::int64_t dim,
           std::int64_t small_plane = kSmallPlane);

  // The strides and dtype that this operand has in every block.
  const StridedMatrix& layout(int operand) const { return first_[operand]; }

  std::int64_t lines_per_plane() const { return axes_[line_axis_].size; }

  // Whether neighbouring lines of the leading operand are closer than the elements of one line.
  bool side_by_side() const { return side_by_side_; }

  std::int64_t blocks(std::int64_t height) const;

  // Calls `visit` for blocks of at most `height` lines. Each thread takes `grain` blocks at a time.
  void for_each_block(std::int64_t height, std::int64_t grain,
                      absl::FunctionRef<void(const Block&)> visit) const;

 private:
  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, kMaxOperands> strides{};
  };

  void add_axis(const Axis& axis, int leader);
  void merge_axes();

  absl::InlinedVector<Axis, 4> axes_;  // fastest first; at least one
  std::size_t line_axis_ = 0;
  std::array<StridedMatrix, kMaxOperands> first_;
  bool side_by_side_ = false;
};

}  // namespace tessera::internal
