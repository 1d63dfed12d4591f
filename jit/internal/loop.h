// A fused loop for the CPU. It takes its shape a tile at a time, and runs each operator's own row
// kernel on the tile. Intermediate values stay in registers: scratch tiles in the first-level
// cache. Plain arithmetic is merged into machine code (merge_arithmetic.h).

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tessera/jit/internal/schedule.h"
#include "tessera/jit/internal/x86.h"

namespace tessera::internal::jit {

struct Loop {
  // For all registers, on each thread's stack.
  static constexpr std::int64_t kScratchBytes = 48 << 10;

  // Something that has an address for each tile.
  struct Stream {
    enum class Kind : std::uint8_t { kBlock, kRegister, kConstant, kTotals, kCoins };

    Kind kind;
    int number;  // of the block, register, constant or sum
    DType dtype;
    // In bytes; for coins, in coins.
    std::int64_t offset = 0;
    Dims outer_strides = {};
    std::int64_t row_stride = 0;
    std::int64_t col_stride = 0;
  };

  struct Instruction {
    enum class Kind : std::uint8_t { kApply, kMachineCode, kCopy, kDropout, kSum };

    Kind kind;
    std::vector<int> outputs;  // streams, like the inputs; only machine code has several
    std::vector<int> inputs;
    bool is_flat = false;  // all rows follow each other, so one call does the tile

    std::string_view name = {};
    void (*kernel)(const Row& row) = nullptr;
    std::uint32_t repeated = 0;

    // Its rows are the outputs and then the inputs.
    std::shared_ptr<const MachineCode> code = nullptr;

    double probability = 0;
    int key = kNone;  // a block
  };

  // Chunks that add to the same totals each have a copy of them.
  struct Sum {
    int block;
    std::int64_t count;
    std::int64_t copies = 1;
    std::int64_t start = 0;  // among the totals of all sums
  };

  // `blocks` has a tensor for each block that the loop reads or writes.
  void run(TensorList blocks) const;

  // The shape, with its axes sorted and merged.
  Dims outer_sizes;
  std::int64_t rows = 1;
  std::int64_t cols = 1;

  std::int64_t tile_rows = 1;
  std::int64_t tile_cols = 1;
  std::int64_t tiles = 1;
  std::int64_t tiles_per_chunk = 1;

  std::vector<Stream> streams;
  std::vector<Instruction> instructions;
  std::vector<std::uint64_t> constants;
  std::vector<Sum> sums;
  std::int64_t totals = 0;
};

Loop build_loop(const Schedule& schedule, const Step& step);

}  // namespace tessera::internal::jit
