// How a loop's shape is dealt out to a GPU's threads. cuda/kernels/fused/walk.h follows it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tessera/cuda/kernels/fused/arguments.h"
#include "tessera/jit/internal/schedule.h"

namespace tessera::internal::jit {

namespace fused = cuda::fused;

// Something that has an offset at each position of a loop.
struct GpuOperand {
  enum class Role : std::uint8_t { kLoad, kStore, kSum, kCoins };

  bool is_elements() const { return role == Role::kLoad || role == Role::kStore; }

  Role role;
  int term;
  Region region;
  int element_size;
};

// First the stores and sums, in the step's order. An element that comes from the CPU is no operand.
std::vector<GpuOperand> operands_of(const Schedule& schedule, const Step& step);

struct Tiling {
  // Along the columns, the rows or the depth.
  struct Cut {
    std::int64_t size = 1;
    std::int64_t threads = 1;
    std::int64_t steps = 1;   // of a block
    std::int64_t chunks = 1;  // a block for each
  };

  // An operand. If a sum has several copies, the strides are those of its partial sums.
  struct Placed {
    Dims strides;
    std::int64_t copies = 1;
    fused::ChunkStrides chunk_strides = {};
  };

  fused::Access access_of(std::size_t operand) const;
  bool sums_cols(std::size_t operand) const { return operands[operand].strides[0] == 0; }
  bool sums_rows(std::size_t operand) const;

  Dims sizes;  // of the merged axes: the columns, `row_axes` for the rows, and then the depth
  std::size_t row_axes = 0;
  std::vector<Placed> operands;

  int lanes = 1;
  fused::Lanes layout = fused::Lanes::kInterleaved;
  bool needs_wide_indices = false;
  Cut cols;
  Cut rows;
  Cut depth;
};

// With `may_pack`, blocks of memory start at multiples of a pack's size. Nothing else decides the
// order of a sum.
Tiling choose_tiling(IntList shape, ListRef<GpuOperand> operands, bool may_pack,
                     int multiprocessors);

}  // namespace tessera::internal::jit
