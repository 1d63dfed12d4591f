#include "tessera/jit/internal/loop.h"

#include <algorithm>
#include <cstddef>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/tile.h"
#include "tessera/jit/internal/totals_cpu.h"
#include "tessera/ops/pointwise/fetching.h"
#include "tessera/ops/random/coins.h"
#include "tessera/ops/random/coins_cpu.h"

namespace tessera::internal::jit {
namespace {

using Stream = Loop::Stream;
using Instruction = Loop::Instruction;

// One thread's run of tiles.
class Chunk {
 public:
  Chunk(const Loop& loop, TensorList blocks, double* totals, std::int64_t number)
      : loop_(loop), blocks_(blocks), places_(loop.streams.size()) {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Stream& stream = loop.streams[i];
      places_[i] = {.base = base_of(stream, totals, number), .offset = stream.offset};
      places_[i].is_fetched = stream.kind == Stream::Kind::kBlock &&
                              repays_prefetching(blocks[stream.number], places_[i].base);
    }
  }

  void run(std::int64_t begin, std::int64_t end) {
    const std::int64_t across = ceil_div(loop_.cols, loop_.tile_cols);
    const std::int64_t down = ceil_div(loop_.rows, loop_.tile_rows);
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const std::int64_t col = tile % across * loop_.tile_cols;
      const std::int64_t row = tile / across % down * loop_.tile_rows;
      move_to(tile / across / down, row, col);
      rows_ = std::min(loop_.tile_rows, loop_.rows - row);
      cols_ = std::min(loop_.tile_cols, loop_.cols - col);
      for (const Instruction& instruction : loop_.instructions) execute(instruction);
    }
  }

 private:
  struct Place {
    std::byte* base;
    std::int64_t offset;
    bool is_fetched = false;
  };

  std::byte* base_of(const Stream& stream, double* totals, std::int64_t chunk) {
    switch (stream.kind) {
      case Stream::Kind::kBlock:
        return impl_of(blocks_[stream.number]).data;
      case Stream::Kind::kRegister:
        return scratch_;
      case Stream::Kind::kConstant:
        return reinterpret_cast<std::byte*>(
            const_cast<std::uint64_t*>(&loop_.constants[stream.number]));
      case Stream::Kind::kTotals: {
        const Loop::Sum& sum = loop_.sums[stream.number];
        return reinterpret_cast<std::byte*>(totals + sum.start + chunk % sum.copies * sum.count);
      }
      default:
        return nullptr;
    }
  }

  void move_to(std::int64_t outer, std::int64_t row, std::int64_t col) {
    DimVector index;
    for (const std::int64_t size : loop_.outer_sizes) {
      index.push_back(outer % size);
      outer /= size;
    }
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Stream& stream = loop_.streams[i];
      if (stream.kind == Stream::Kind::kRegister || stream.kind == Stream::Kind::kConstant)
        continue;
      std::int64_t offset = stream.offset + row * stream.row_stride + col * stream.col_stride;
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        offset += index[axis] * stream.outer_strides[axis];
      }
      places_[i].offset = offset;
    }
  }

  std::int64_t offset_of(int stream, std::int64_t row) const {
    return places_[stream].offset + row * loop_.streams[stream].row_stride;
  }

  std::byte* address_of(int stream, std::int64_t row) const {
    return places_[stream].base + offset_of(stream, row);
  }

  TileView tile_of(int number) const {
    const Stream& stream = loop_.streams[number];
    return {address_of(number, 0), stream.dtype, stream.row_stride, stream.col_stride};
  }

  void execute(const Instruction& instruction) {
    const std::int64_t rows = instruction.is_flat ? 1 : rows_;
    const std::int64_t cols = instruction.is_flat ? rows_ * cols_ : cols_;
    switch (instruction.kind) {
      case Instruction::Kind::kApply:
        return apply(instruction, rows, cols);
      case Instruction::Kind::kMachineCode:
        return run_code(instruction, rows, cols);
      case Instruction::Kind::kCopy:
        return copy_tile(tile_of(instruction.outputs[0]), tile_of(instruction.inputs[0]), rows,
                         cols);
      case Instruction::Kind::kDropout:
        return loop_.streams[instruction.outputs[0]].dtype == DType::kFloat32
                   ? drop<float>(instruction, rows, cols)
                   : drop<double>(instruction, rows, cols);
      case Instruction::Kind::kSum:
        return with_isa([&](auto isa) {
          add_to_totals_cpu(isa, tile_of(instruction.outputs[0]), tile_of(instruction.inputs[0]),
                            rows, cols);
        });
    }
  }

  void apply(const Instruction& instruction, std::int64_t rows, std::int64_t cols) const {
    Row call;
    call.count = cols;
    call.repeated = instruction.repeated;
    call.streaming = false;
    for (std::size_t k = 0; k < instruction.inputs.size(); ++k) {
      if (places_[instruction.inputs[k]].is_fetched) call.fetched |= 1U << k;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      call.output = address_of(instruction.outputs[0], row);
      const void** argument = call.arguments;
      for (const int input : instruction.inputs) *argument++ = address_of(input, row);
      instruction.kernel(call);
    }
  }

  void run_code(const Instruction& instruction, std::int64_t rows, std::int64_t cols) const {
    const std::int64_t bytes = cols * size_of(loop_.streams[instruction.outputs[0]].dtype);
    void* addresses[Assembler::kMostRows + Assembler::kRegisters];
    for (std::int64_t row = 0; row < rows; ++row) {
      void** next = addresses;
      for (const int output : instruction.outputs) *next++ = address_of(output, row);
      for (const int input : instruction.inputs) *next++ = address_of(input, row);
      instruction.code->run(addresses, bytes);
    }
  }

  template <typename T>
  void drop(const Instruction& instruction, std::int64_t rows, std::int64_t cols) const {
    const GeneratorState start = state_of(blocks_[instruction.key]);
    const int coins = instruction.inputs[1];
    const std::int64_t step = loop_.streams[coins].col_stride;
    const std::int64_t run = step == 1 ? cols : 1;  // of neighbouring coins
    with_isa([&](auto isa) {
      for (std::int64_t row = 0; row < rows; ++row) {
        const auto* const from = reinterpret_cast<const T*>(address_of(instruction.inputs[0], row));
        auto* const to = reinterpret_cast<T*>(address_of(instruction.outputs[0], row));
        for (std::int64_t col = 0; col < cols; col += run) {
          dropout_cpu(isa, start, instruction.probability, offset_of(coins, row) + col * step,
                      from + col, to + col, run);
        }
      }
    });
  }

  const Loop& loop_;
  TensorList blocks_;
  absl::InlinedVector<Place, 64> places_;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  alignas(kCacheLineBytes) std::byte scratch_[Loop::kScratchBytes];
};

// Adds the other copies of a sum's totals to the first, in order, and rounds that to the result.
void finish(const Loop::Sum& sum, double* totals, const Tensor& result) {
  constexpr std::int64_t kSize = sizeof(double);
  double* const first = totals + sum.start;
  with_isa([&](auto isa) {
    add_to_totals_cpu(isa, {first, DType::kFloat64, 0, kSize},
                      {first + sum.count, DType::kFloat64, sum.count * kSize, kSize},
                      sum.copies - 1, sum.count);
  });
  convert_row(result.data_ptr(), result.dtype(), first, DType::kFloat64, sum.count);
}

}  // namespace

void Loop::run(TensorList blocks) const {
  const Tensor zeros = totals > 0 ? allocate_zeros(totals, {.dtype = DType::kFloat64}) : Tensor();
  double* const all_totals = totals > 0 ? zeros.data<double>() : nullptr;
  parallel_for(tiles, tiles_per_chunk, [&](std::int64_t begin, std::int64_t end) {
    Chunk(*this, blocks, all_totals, begin / tiles_per_chunk).run(begin, end);
  });
  for (const Sum& sum : sums) finish(sum, all_totals, blocks[sum.block]);
}

}  // namespace tessera::internal::jit
