// The iterator: visits tensors that broadcast to one shape, together, in 2-D tiles, on all threads.
//
// Dimensions are put in the memory order of the first operand and merged where every operand
// allows, so contiguous tensors are one long row. When an operand is transposed against the first,
// its fastest dimension becomes the rows and tiles are square, so that both use whole cache lines.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"

namespace tessera::internal {

class StridedLoop {
 public:
  static constexpr int kMaxOperands = 8;

  struct Tile {
    std::array<std::byte*, kMaxOperands> data;  // each operand's first element
    std::int64_t rows;
    std::int64_t cols;
  };

  // The other operands broadcast to the shape of the first.
  explicit StridedLoop(ListRef<const Tensor*> operands);

  // The length of a whole row, which a tile may hold only part of.
  std::int64_t cols() const { return axes_[0].size; }

  // The rows of a plane, likewise.
  std::int64_t rows() const { return axes_[1].size; }

  // In bytes.
  std::int64_t col_stride(int operand) const { return axes_[0].strides[operand]; }
  std::int64_t row_stride(int operand) const { return axes_[1].strides[operand]; }

  // Calls `visit` for tiles of at most `tile_elements` that cover the shape. Each thread takes
  // about `grain` elements at a time. The cuts may follow the number of threads.
  void for_each_tile(std::int64_t tile_elements, std::int64_t grain,
                     absl::FunctionRef<void(const Tile&)> visit) const;

 private:
  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, kMaxOperands> strides{};
  };

  void sort_axes();
  void merge_axes();
  void choose_rows();

  absl::InlinedVector<Axis, 6> axes_;  // fastest first; at least two
  std::array<std::byte*, kMaxOperands> data_{};
  int operands_;
  bool transposed_ = false;
};

}  // namespace tessera::internal
