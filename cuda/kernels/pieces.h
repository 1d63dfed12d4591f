// The iterator for a GPU: cuts tensors that broadcast to one shape into pieces that a kernel can
// walk with 32-bit arithmetic. Nearly always there is one.
//
//   for_each_piece({&output, &input}, [&](const Piece& piece) {
//     const Runs<2> runs = piece.runs<2>(kLanes);
//     launch(kernel, one_thread_each(runs, device), runs, piece.data<T>(0), piece.data<T>(1));
//   });

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/offsets.h"

namespace tessera::internal::cuda {

struct Piece {
  static constexpr int kMaxOperands = 8;

  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, kMaxOperands> strides = {};  // in elements
  };

  template <typename T>
  T* data(int operand) const {
    return reinterpret_cast<T*>(first[operand]);
  }

  std::int64_t numel() const;

  // Whether every row of the operand is contiguous, and starts where a pack of `lanes` may.
  bool is_packed(int operand, int lanes) const;

  // For the first N operands, and the axes from `first_axis` on.
  template <int N>
  Offsets<N> offsets(std::size_t first_axis = 0) const {
    Offsets<N> result;
    for (std::size_t axis = first_axis; axis < axes.size(); ++axis, ++result.rank) {
      result.sizes[result.rank] = Divider(axes[axis].size);
      for (int k = 0; k < N; ++k) {
        result.strides[result.rank][k] = static_cast<int>(axes[axis].strides[k]);
      }
    }
    return result;
  }

  // Of up to `lanes` neighbours.
  template <int N>
  Runs<N> runs(int lanes) const {
    const std::int64_t per_row = blocks_for(axes[0].size, lanes);
    Runs<N> result = {.count = static_cast<int>(numel() / axes[0].size * per_row),
                      .per_row = Divider(per_row),
                      .long_runs = static_cast<int>(axes[0].size / lanes),
                      .long_length = lanes,
                      .short_length = static_cast<int>(axes[0].size % lanes),
                      .rows = offsets<N>(1)};
    for (int k = 0; k < N; ++k) {
      result.hops[k] = per_row > 1 ? static_cast<int>(axes[0].strides[k] * lanes) : 0;
      result.steps[k] = static_cast<int>(axes[0].strides[k]);
      result.packed[k] = is_packed(k, lanes);
    }
    return result;
  }

  // The same if the first operand is packed. Otherwise the runs of a row interleave, so that each
  // access of a warp is to neighbours, and fills its sectors.
  template <int N>
  Runs<N> coalesced_runs(int lanes) const {
    Runs<N> result = runs<N>(lanes);
    const int per_row = result.per_row.divisor();
    if (result.packed[0] || per_row == 1) return result;
    result.long_runs = static_cast<int>(axes[0].size % per_row);
    result.short_length = static_cast<int>(axes[0].size / per_row);
    result.long_length = result.short_length + 1;
    for (int k = 0; k < N; ++k) {
      result.hops[k] = result.steps[k];
      result.steps[k] *= per_row;
      result.packed[k] = false;
    }
    return result;
  }

  // In the memory order of the first operand, fastest first, and merged where all operands allow.
  // There are 1 to kMaxAxes. Only a lone one can have size 1.
  absl::InlinedVector<Axis, kMaxAxes> axes;
  std::array<std::byte*, kMaxOperands> first = {};  // each operand's first element
  std::array<int, kMaxOperands> element_sizes = {};
};

// No piece has more elements, or a larger offset. A grid may round it up and still fit an int.
inline constexpr std::int64_t kPieceLimit = (std::int64_t{1} << 31) - (1 << 16);

// The other operands broadcast to the shape of the first. One that is null has no elements, and
// strides of 0. An empty shape has no pieces.
void for_each_piece(ListRef<const Tensor*> operands, absl::FunctionRef<void(const Piece&)> visit,
                    std::int64_t limit = kPieceLimit);

template <int N>
LaunchConfig one_thread_each(const Runs<N>& runs, Device device) {
  return {.device = device, .blocks = blocks_for(runs.count, kRunThreads), .threads = kRunThreads};
}

}  // namespace tessera::internal::cuda
