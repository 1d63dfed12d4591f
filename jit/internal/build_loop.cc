#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/tile.h"
#include "tessera/jit/internal/loop.h"
#include "tessera/jit/internal/merge_arithmetic.h"

namespace tessera::internal::jit {
namespace {

using Stream = Loop::Stream;
using Instruction = Loop::Instruction;

// A kernel's call costs as much as some dozens of elements. Shorter rows are packed together.
constexpr std::int64_t kShortRow = 32;

// With a transposed operand, a tile uses whole cache lines along both axes.
constexpr std::int64_t kTransposedCols = 64;

// What the registers should take, to leave the first-level cache room for the streams.
constexpr std::int64_t kRegisterBytes = 20 << 10;
constexpr std::int64_t kSmallestTile = 256;

// Costs count copies through memory, and an operator on registers is several times cheaper.
constexpr std::int64_t kChunkCost = 4 * kGrainElements;

// Each total that a chunk has a copy of should get this many terms.
constexpr std::int64_t kTermsPerCopy = 16;

class Builder {
 public:
  Builder(const Schedule& schedule, const Step& step)
      : schedule_(schedule), terms_(schedule.terms), step_(step), order_(schedule.terms_of(step)) {}

  Loop build() {
    choose_axes();
    for (const int number : order_) {
      evaluate(number);
      for (const Store& store : step_.stores) {
        if (store.term == number) emit_store(store);
      }
    }
    const auto unmerged = std::ssize(loop_.instructions);
    merge_arithmetic(loop_);
    cost_ -= (unmerged - std::ssize(loop_.instructions)) * 2 / 3;  // a third is the arithmetic
    choose_tile(assign_registers());
    choose_chunks();
    return std::move(loop_);
  }

 private:
  // The strides of everything in memory. The first decides the order of the axes.
  std::vector<Dims> all_strides() const {
    std::vector<Layout> layouts;
    layouts.reserve(step_.stores.size());
    for (const Store& store : step_.stores) layouts.push_back(store.region.layout);
    for (const int number : order_) {
      if (terms_[number].block != kNone)
        layouts.push_back(terms_[number].layout_over(step_.shape()));
    }
    const Dims& shape = step_.shape();
    const auto full = std::ranges::find_if_not(layouts, &Layout::repeats);
    std::vector<Dims> strides = {full != layouts.end() ? full->strides
                                                       : dims_of(contiguous_strides(shape))};
    for (const Layout& layout : layouts) strides.push_back(layout.strides);
    return strides;
  }

  void choose_axes() {
    const Dims& shape = step_.shape();
    const std::vector<Dims> strides = all_strides();
    std::vector<std::size_t> sorted(shape.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::erase_if(sorted, [&](std::size_t axis) { return shape[axis] == 1; });
    std::ranges::stable_sort(sorted, {}, [&](std::size_t axis) { return strides[0][axis]; });

    Dims sizes;
    for (const std::size_t axis : sorted) {
      const auto continues = [&](const Dims& one) {
        return one[axis] == sizes.back() * one[axes_.back()];
      };
      if (!sizes.empty() && std::ranges::all_of(strides, continues)) {
        sizes.back() *= shape[axis];
      } else {
        axes_.push_back(axis);
        sizes.push_back(shape[axis]);
      }
    }
    if (!sizes.empty()) loop_.cols = sizes[0];
    if (sizes.size() > 1) loop_.rows = sizes[1];
    if (sizes.size() > 2) loop_.outer_sizes.assign(sizes.begin() + 2, sizes.end());
    is_transposed_ = sizes.size() > 1 && std::ranges::any_of(strides, [&](const Dims& one) {
                       return one[axes_[0]] > 1 && one[axes_[1]] == 1;
                     });
  }

  int add(Stream stream) {
    loop_.streams.push_back(std::move(stream));
    return static_cast<int>(loop_.streams.size()) - 1;
  }

  int add_strided(Stream stream, const Layout& layout, std::int64_t unit) {
    stream.offset = layout.offset * unit;
    if (!axes_.empty()) stream.col_stride = layout.strides[axes_[0]] * unit;
    if (axes_.size() > 1) stream.row_stride = layout.strides[axes_[1]] * unit;
    for (std::size_t i = 2; i < axes_.size(); ++i) {
      stream.outer_strides.push_back(layout.strides[axes_[i]] * unit);
    }
    return add(std::move(stream));
  }

  int add_block(int block, const Layout& layout) {
    const DType dtype = schedule_.blocks[block].options.dtype;
    return add_strided({Stream::Kind::kBlock, block, dtype}, layout, size_of(dtype));
  }

  // Its place comes later, and so do its strides if a tile turns out to have several rows.
  int add_register(DType dtype) {
    return add({.kind = Stream::Kind::kRegister,
                .number = kNone,
                .dtype = dtype,
                .col_stride = size_of(dtype)});
  }

  bool rows_follow(const Stream& stream) const {
    return stream.kind == Stream::Kind::kRegister ||
           stream.row_stride == loop_.cols * stream.col_stride;
  }

  // Whether a kernel can work on the stream where it lies.
  bool suits_kernel(int number, bool may_repeat) const {
    const Stream& stream = loop_.streams[number];
    const bool is_row = stream.col_stride == size_of(stream.dtype) || loop_.cols == 1 ||
                        (may_repeat && stream.col_stride == 0);
    return is_row && (loop_.cols >= kShortRow || loop_.rows == 1 || rows_follow(stream));
  }

  void emit(Instruction::Kind kind, int output, int input) {
    loop_.instructions.push_back({.kind = kind, .outputs = {output}, .inputs = {input}});
  }

  int operand(int term, bool may_repeat) {
    int& stream = stream_of_[term];
    if (!suits_kernel(stream, may_repeat)) {
      const int staged = add_register(terms_[term].dtype);
      emit(Instruction::Kind::kCopy, staged, stream);
      stream = staged;
    }
    return stream;
  }

  // A term goes straight to the first store of it, if it can.
  int output_for(int term) {
    const auto store = std::ranges::find_if(
        step_.stores, [&](const Store& one) { return one.term == term && !one.is_sum; });
    if (store != step_.stores.end()) {
      const int stream = add_block(store->region.block, store->region.layout);
      if (suits_kernel(stream, /*may_repeat=*/false)) {
        direct_ = &*store;
        return stream;
      }
      loop_.streams.pop_back();
    }
    return add_register(terms_[term].dtype);
  }

  void evaluate(int number) {
    const Term& term = terms_[number];
    if (term.kind == Term::Kind::kConstant) {
      loop_.constants.push_back(term.bits);
      stream_of_[number] =
          add({Stream::Kind::kConstant, static_cast<int>(loop_.constants.size()) - 1, term.dtype});
      return;
    }
    if (term.kind == Term::Kind::kLoad) {
      stream_of_[number] = add_block(term.block, term.layout_over(step_.shape()));
      return;
    }
    Instruction instruction = {.kind = Instruction::Kind::kCopy, .outputs = {}, .inputs = {}};
    if (term.kind == Term::Kind::kCast) {
      instruction.inputs = {stream_of_[term.operands[0]]};
    } else if (term.kind == Term::Kind::kDropout) {
      instruction.kind = Instruction::Kind::kDropout;
      instruction.inputs = {operand(term.operands[0], /*may_repeat=*/false),
                            add_strided({Stream::Kind::kCoins, kNone, DType::kBool},
                                        term.layout_over(step_.shape()), 1)};
      instruction.probability = std::bit_cast<double>(term.bits);
      instruction.key = term.block;
    } else {
      instruction.kind = Instruction::Kind::kApply;
      instruction.name = term.name();
      instruction.kernel = term.op->pointwise->kernel(term.compute).run;
      for (const int input : term.operands) {
        const int stream = operand(input, /*may_repeat=*/true);
        if (loop_.streams[stream].col_stride == 0) {
          instruction.repeated |= 1U << instruction.inputs.size();
        }
        instruction.inputs.push_back(stream);
      }
    }
    cost_ += term.cost();
    instruction.outputs = {stream_of_[number] = output_for(number)};
    loop_.instructions.push_back(std::move(instruction));
  }

  void emit_store(const Store& store) {
    ++cost_;
    if (&store == direct_) return;
    const auto& [block, layout, is_number] = store.region;
    if (!store.is_sum) {
      return emit(Instruction::Kind::kCopy, add_block(block, layout), stream_of_[store.term]);
    }
    const int input = operand(store.term, /*may_repeat=*/false);
    const Stream totals = {Stream::Kind::kTotals, static_cast<int>(loop_.sums.size()),
                           DType::kFloat64};
    loop_.sums.push_back({.block = block, .count = schedule_.blocks[block].layout.numel()});
    emit(Instruction::Kind::kSum, add_strided(totals, layout, sizeof(double)), input);
  }

  // Returns how many there are. One is used again once its last reader has run.
  int assign_registers() {
    std::vector<const Instruction*> last_reader(loop_.streams.size());
    for (const Instruction& instruction : loop_.instructions) {
      for (const int input : instruction.inputs) last_reader[input] = &instruction;
    }
    int count = 0;
    std::vector<int> free;
    for (const Instruction& instruction : loop_.instructions) {
      for (const int number : instruction.outputs) {
        Stream& output = loop_.streams[number];
        if (output.kind != Stream::Kind::kRegister) continue;
        if (free.empty()) free.push_back(count++);
        output.number = free.back();
        free.pop_back();
      }
      for (const int input : instruction.inputs) {
        const Stream& stream = loop_.streams[input];
        if (stream.kind != Stream::Kind::kRegister || last_reader[input] != &instruction) continue;
        last_reader[input] = nullptr;
        free.push_back(stream.number);
      }
    }
    return count;
  }

  void choose_tile(int registers) {
    std::int64_t widest = 1;
    for (const Stream& stream : loop_.streams) {
      if (stream.kind == Stream::Kind::kRegister)
        widest = std::max<std::int64_t>(widest, size_of(stream.dtype));
    }
    const std::int64_t bytes = std::max(registers, 1) * widest;
    const std::int64_t wanted = std::clamp(kRegisterBytes / bytes, kSmallestTile, kTileElements);
    // Whole cache lines of any dtype, and so whole vectors.
    const std::int64_t elements =
        std::min(wanted, Loop::kScratchBytes / bytes) / kCacheLineBytes * kCacheLineBytes;
    check(elements > 0, "a fused loop would hold ", registers, " values at once");

    const std::int64_t most_cols = is_transposed_ ? std::min(elements, kTransposedCols) : elements;
    const std::int64_t even_cols = ceil_div(loop_.cols, ceil_div(loop_.cols, most_cols));
    loop_.tile_cols = std::min(loop_.cols, ceil_div(even_cols, kCacheLineBytes) * kCacheLineBytes);
    loop_.tile_rows = std::min(loop_.rows, elements / loop_.tile_cols);

    for (Stream& stream : loop_.streams) {
      if (stream.kind != Stream::Kind::kRegister) continue;
      stream.offset = stream.number * elements * widest;
      stream.row_stride = loop_.tile_cols * stream.col_stride;
    }
    for (Instruction& instruction : loop_.instructions) {
      const auto follows = [&](int stream) { return rows_follow(loop_.streams[stream]); };
      instruction.is_flat = loop_.tile_cols == loop_.cols &&
                            std::ranges::all_of(instruction.outputs, follows) &&
                            std::ranges::all_of(instruction.inputs, follows);
    }
  }

  // Chunks depend on the shape alone, so sums have the same bits on any number of threads.
  void choose_chunks() {
    const std::int64_t per_row = ceil_div(loop_.cols, loop_.tile_cols);
    const std::int64_t outer = checked_numel(loop_.outer_sizes);
    loop_.tiles = outer * ceil_div(loop_.rows, loop_.tile_rows) * per_row;
    const std::int64_t numel = outer * loop_.rows * loop_.cols;
    std::int64_t chunks = std::clamp<std::int64_t>(numel * cost_ / kChunkCost, 1, loop_.tiles);

    // Chunks of whole rows share no total that belongs to one row.
    const bool has_rows = loop_.tiles > per_row;
    std::vector<Loop::Sum*> copied;
    std::int64_t copied_totals = 0;
    for (const Stream& stream : loop_.streams) {
      if (stream.kind != Stream::Kind::kTotals) continue;
      if (has_rows && stream.row_stride != 0 && std::ranges::count(stream.outer_strides, 0) == 0) {
        continue;
      }
      copied.push_back(&loop_.sums[stream.number]);
      copied_totals += copied.back()->count;
    }
    if (copied_totals > 0) {
      chunks = std::clamp<std::int64_t>(numel / (kTermsPerCopy * copied_totals), 1, chunks);
    }
    const std::int64_t unit = has_rows && !loop_.sums.empty() ? per_row : 1;
    loop_.tiles_per_chunk = ceil_div(loop_.tiles, chunks * unit) * unit;
    for (Loop::Sum* const sum : copied) sum->copies = ceil_div(loop_.tiles, loop_.tiles_per_chunk);
    for (Loop::Sum& sum : loop_.sums) {
      sum.start = std::exchange(loop_.totals, loop_.totals + sum.copies * sum.count);
    }
  }

  const Schedule& schedule_;
  const Terms& terms_;
  const Step& step_;
  std::vector<int> order_;
  std::vector<std::size_t> axes_;  // of the step's shape, for the columns, the rows and the rest
  bool is_transposed_ = false;
  std::unordered_map<int, int> stream_of_;
  const Store* direct_ = nullptr;  // the last that a term was computed straight into
  std::int64_t cost_ = 0;
  Loop loop_;
};

}  // namespace

Loop build_loop(const Schedule& schedule, const Step& step) {
  return Builder(schedule, step).build();
}

}  // namespace tessera::internal::jit
