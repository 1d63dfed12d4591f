#include "tessera/jit/internal/gpu_tiling.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/launch.h"

namespace tessera::internal::jit {
namespace {

using Role = GpuOperand::Role;

// The widest access that a thread can make. More than 8 copies of the arithmetic cost more code
// than they gain, and a pack of under 8 bytes keeps fewer loads in flight than interleaved lanes.
constexpr int kPackBytes = 16;
constexpr int kMaxLanes = 8;
constexpr int kSmallestPackBytes = 8;
constexpr int kInterleavedLanes = 4;

// For the values of a run's operands. A thread has 255 at most, and the arithmetic needs some.
constexpr int kOperandRegisters = 96;

// Eight neighbouring threads use whole sectors of memory, even with single accesses. So do four
// with packs, which leaves a warp 8 rows, and so whole sectors of a transposed operand.
constexpr std::int64_t kSectorThreads = 8;
constexpr std::int64_t kSectorPacks = 4;

// A block is narrowed until at most this share of a row's threads has nothing to do.
constexpr std::int64_t kIdleShare = 8;

// A small loop takes blocks down to this size, so that it reaches more multiprocessors.
constexpr std::int64_t kSmallestBlock = 64;

constexpr std::int64_t kMaxBlockDepth = 64;  // CUDA's

// A grid with sums fills the device about once, so that it has few partial sums. A block rather
// takes kFewSteps than leave any, and takes kLeastSteps before it pays for adding its threads up.
constexpr std::int64_t kBlocksPerMultiprocessor = 8;
constexpr std::int64_t kFewSteps = 16;
constexpr std::int64_t kLeastSteps = 4;

// Below this an index has room for the idle threads of a last chunk, which is at most half idle.
constexpr std::int64_t kNarrowSize = std::int64_t{1} << 29;
constexpr std::int64_t kNarrowOffset = std::int64_t{1} << 31;

std::int64_t power_above(std::int64_t number) {
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(number));
}

std::int64_t product(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

class Tiler {
 public:
  explicit Tiler(ListRef<GpuOperand> operands) : operands_(operands) {
    tiling_.operands.resize(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].role == Role::kSum) sums_.push_back(i);
    }
  }

  Tiling choose(IntList shape, bool may_pack, int multiprocessors) && {
    merge_axes(shape);
    choose_rows();
    choose_lanes(may_pack);
    choose_block(multiprocessors);
    choose_steps(multiprocessors);
    for (const std::size_t sum : sums_) place_partial_sums(sum);
    choose_indices();
    return std::move(tiling_);
  }

 private:
  Dims& strides_of(std::size_t operand) { return tiling_.operands[operand].strides; }

  // Axes go in the memory order of the first operand that has them all.
  void merge_axes(IntList shape) {
    const auto* const full = std::ranges::find_if(operands_, [](const GpuOperand& operand) {
      return operand.is_elements() && !operand.region.layout.repeats();
    });
    const Dims order =
        full != operands_.end() ? full->region.layout.strides : dims_of(contiguous_strides(shape));
    std::vector<std::size_t> sorted(shape.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::erase_if(sorted, [&](std::size_t axis) { return shape[axis] == 1; });
    std::ranges::stable_sort(sorted, {}, [&](std::size_t axis) { return order[axis]; });

    Dims& sizes = tiling_.sizes;
    for (const std::size_t axis : sorted) {
      bool continues = !sizes.empty();
      for (std::size_t i = 0; continues && i < operands_.size(); ++i) {
        continues = operands_[i].region.layout.strides[axis] == sizes.back() * strides_of(i).back();
      }
      if (continues) {
        sizes.back() *= shape[axis];
        continue;
      }
      sizes.push_back(shape[axis]);
      for (std::size_t i = 0; i < operands_.size(); ++i) {
        strides_of(i).push_back(operands_[i].region.layout.strides[axis]);
      }
    }
    if (!sizes.empty()) return;
    sizes = {1};
    for (Tiling::Placed& placed : tiling_.operands) placed.strides = {0};
  }

  // The rows are axes that all sums treat alike: those that leave the fewest partial sums.
  std::vector<std::size_t> row_axes() {
    std::map<std::vector<bool>, std::vector<std::size_t>> kinds;
    for (std::size_t axis = 1; axis < tiling_.sizes.size(); ++axis) {
      std::vector<bool> is_summed;
      is_summed.reserve(sums_.size());
      for (const std::size_t sum : sums_) is_summed.push_back(strides_of(sum)[axis] == 0);
      kinds[is_summed].push_back(axis);
    }
    if (kinds.empty()) return {};
    const auto partials_per_element = [&](const auto& kind) {
      double rows = 1;
      for (const std::size_t axis : kind.second) rows *= static_cast<double>(tiling_.sizes[axis]);
      const auto cols = static_cast<double>(std::min<std::int64_t>(tiling_.sizes[0], 128));
      double partials = 0;
      for (std::size_t i = 0; i < sums_.size(); ++i) {
        partials += 1 / ((kind.first[i] ? rows : 1) * (tiling_.sums_cols(sums_[i]) ? cols : 1));
      }
      return partials;
    };
    return std::ranges::min_element(kinds, {}, partials_per_element)->second;
  }

  bool is_transposed_along(std::size_t axis) {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (operands_[i].is_elements() && strides_of(i)[0] > 1 && strides_of(i)[axis] == 1) {
        return tiling_.sizes[axis] >= kSectorThreads;
      }
    }
    return false;
  }

  void choose_rows() {
    std::vector<std::size_t> order = row_axes();
    tiling_.row_axes = order.size();
    const auto transposed =
        std::ranges::find_if(order, [&](std::size_t axis) { return is_transposed_along(axis); });
    is_transposed_ = transposed != order.end();
    if (is_transposed_) std::rotate(order.begin(), transposed, transposed + 1);
    order.insert(order.begin(), 0);
    for (std::size_t axis = 1; axis < tiling_.sizes.size(); ++axis) {
      if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
    const auto reorder = [&](Dims& dims) {
      const Dims before = dims;
      for (std::size_t i = 0; i < order.size(); ++i) dims[i] = before[order[i]];
    };
    reorder(tiling_.sizes);
    for (Tiling::Placed& placed : tiling_.operands) reorder(placed.strides);

    const std::span<const std::int64_t> sizes = tiling_.sizes;
    tiling_.cols.size = sizes[0];
    tiling_.rows.size = product(sizes.subspan(1, tiling_.row_axes));
    tiling_.depth.size = product(sizes.subspan(1 + tiling_.row_axes));
  }

  int lanes_that_fit() {
    int registers = 1;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (strides_of(i)[0] == 0 || operands_[i].role == Role::kCoins) continue;
      registers += operands_[i].role == Role::kSum || operands_[i].element_size == 8 ? 2 : 1;
    }
    const int lanes = std::clamp(kOperandRegisters / registers, 1, kMaxLanes);
    return static_cast<int>(std::bit_floor<unsigned>(lanes));
  }

  // Packs, if every operand that has neighbouring elements has them aligned.
  void choose_lanes(bool may_pack) {
    const std::int64_t cols = tiling_.cols.size;
    const int fitting = lanes_that_fit();
    std::int64_t aligned = std::min<std::int64_t>(fitting, power_above(cols + 1) / 2);
    int widest = 0;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Dims& strides = strides_of(i);
      if (operands_[i].role == Role::kSum || strides[0] != 1) continue;
      if (operands_[i].is_elements()) widest = std::max(widest, operands_[i].element_size);
      aligned = std::gcd(aligned, operands_[i].region.layout.offset);
      for (std::size_t axis = 1; axis < strides.size(); ++axis) {
        aligned = std::gcd(aligned, strides[axis]);
      }
    }
    if (may_pack && aligned > 1 && aligned * widest >= kSmallestPackBytes) {
      tiling_.lanes = std::min(static_cast<int>(aligned), kPackBytes / widest);
      tiling_.layout =
          cols % tiling_.lanes == 0 ? fused::Lanes::kPacked : fused::Lanes::kPackedWithTail;
    } else if (cols >= kInterleavedLanes * kSectorThreads) {
      tiling_.lanes = std::min(fitting, kInterleavedLanes);
    }
  }

  std::int64_t runs_per_row() const { return ceil_div(tiling_.cols.size, tiling_.lanes); }

  std::int64_t widest_block() const {
    if (is_transposed_) {
      return tiling_.layout == fused::Lanes::kInterleaved ? kSectorThreads : kSectorPacks;
    }
    if (sums_.empty()) return fused::kThreads;
    // A sum for each row stays within a warp, and the others gain from many rows in a block.
    const bool has_row_sums = std::ranges::any_of(
        sums_, [&](std::size_t sum) { return tiling_.sums_cols(sum) && !tiling_.sums_rows(sum); });
    const std::int64_t spare = fused::kThreads / power_above(tiling_.rows.size);
    return has_row_sums ? cuda::kWarpSize : std::max<std::int64_t>(cuda::kWarpSize, spare);
  }

  void choose_block(int multiprocessors) {
    const std::int64_t runs = runs_per_row();
    const std::int64_t share = runs * tiling_.rows.size * tiling_.depth.size / multiprocessors;
    std::int64_t threads = fused::kThreads;
    while (sums_.empty() && threads > std::max(kSmallestBlock, share)) threads /= 2;

    std::int64_t width = std::min({power_above(runs), widest_block(), threads});
    const bool has_many_rows = tiling_.rows.size >= threads / kSectorThreads;
    const auto idle = [&](std::int64_t across) { return ceil_div(runs, across) * across - runs; };
    while (has_many_rows && width > kSectorThreads && idle(width) > runs / kIdleShare &&
           idle(width) > idle(kSectorThreads)) {
      width /= 2;
    }
    const std::int64_t height = std::min(threads / width, power_above(tiling_.rows.size));
    const std::int64_t depth =
        std::min({threads / (width * height), power_above(tiling_.depth.size), kMaxBlockDepth});
    tiling_.cols.threads = std::max(width, cuda::kWarpSize / (height * depth));  // whole warps
    tiling_.rows.threads = height;
    tiling_.depth.threads = depth;
  }

  // Only sums make a block take several steps.
  void choose_steps(int multiprocessors) {
    Tiling::Cut& cols = tiling_.cols;
    Tiling::Cut& rows = tiling_.rows;
    const std::int64_t across = ceil_div(runs_per_row(), cols.threads);
    const std::int64_t down = ceil_div(rows.size, rows.threads);
    tiling_.depth.chunks = ceil_div(tiling_.depth.size, tiling_.depth.threads);
    const std::int64_t wanted = std::max(
        kLeastSteps,
        ceil_div(across * down * tiling_.depth.chunks, kBlocksPerMultiprocessor * multiprocessors));
    const auto sums_cols = [&](std::size_t sum) { return tiling_.sums_cols(sum); };
    const auto sums_rows = [&](std::size_t sum) { return tiling_.sums_rows(sum); };
    if (!sums_.empty() && std::ranges::all_of(sums_, sums_cols)) {
      cols.steps = across <= kFewSteps ? across : std::min(across, wanted);
    }
    if (std::ranges::any_of(sums_, sums_rows)) {
      rows.steps =
          down * cols.steps <= kFewSteps ? down : std::min(down, ceil_div(wanted, cols.steps));
    }
    cols.chunks = ceil_div(across, cols.steps);
    rows.chunks = ceil_div(down, rows.steps);
    cols.steps = ceil_div(across, cols.chunks);
    rows.steps = ceil_div(down, rows.chunks);
  }

  // A sum has a copy of its result for each chunk that it spans, and for each summed depth.
  void place_partial_sums(std::size_t sum) {
    auto& [strides, copies, chunk_strides] = tiling_.operands[sum];
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      if (strides[axis] != 0) count *= tiling_.sizes[axis];
    }
    const auto copy = [&](std::int64_t times) {
      return count * std::exchange(copies, copies * times);
    };
    if (tiling_.sums_cols(sum)) chunk_strides.col = copy(tiling_.cols.chunks);
    if (tiling_.sums_rows(sum)) chunk_strides.row = copy(tiling_.rows.chunks);
    for (std::size_t axis = 1 + tiling_.row_axes; axis < strides.size(); ++axis) {
      if (strides[axis] == 0) strides[axis] = copy(tiling_.sizes[axis]);
    }
  }

  void choose_indices() {
    const auto is_far = [&](const Tiling::Placed& placed) {
      std::int64_t last = placed.chunk_strides.col * (tiling_.cols.chunks - 1) +
                          placed.chunk_strides.row * (tiling_.rows.chunks - 1);
      for (std::size_t axis = 0; axis < placed.strides.size(); ++axis) {
        last += placed.strides[axis] * (tiling_.sizes[axis] - 1);
      }
      return last >= kNarrowOffset;
    };
    tiling_.needs_wide_indices =
        std::max({tiling_.cols.size, tiling_.rows.size, tiling_.depth.size}) >= kNarrowSize ||
        std::ranges::any_of(tiling_.operands, is_far);
  }

  ListRef<GpuOperand> operands_;
  std::vector<std::size_t> sums_;
  bool is_transposed_ = false;
  Tiling tiling_;
};

}  // namespace

std::vector<GpuOperand> operands_of(const Schedule& schedule, const Step& step) {
  std::vector<GpuOperand> operands;
  const auto add = [&](Role role, int term, Region region) {
    operands.push_back({.role = role,
                        .term = term,
                        .region = std::move(region),
                        .element_size = static_cast<int>(size_of(schedule.terms[term].dtype))});
  };
  for (const Store& store : step.stores) {
    add(store.is_sum ? Role::kSum : Role::kStore, store.term, store.region);
  }
  for (const int number : schedule.terms_of(step)) {
    const Term& term = schedule.terms[number];
    const bool is_dropout = term.kind == Term::Kind::kDropout;
    if (is_dropout ||
        (term.kind == Term::Kind::kLoad && schedule.blocks[term.block].options.device.is_cuda())) {
      add(is_dropout ? Role::kCoins : Role::kLoad, number,
          {term.block, term.layout_over(step.shape())});
    }
  }
  return operands;
}

fused::Access Tiling::access_of(std::size_t operand) const {
  const std::int64_t step = operands[operand].strides[0];
  if (step == 0) return fused::Access::kRepeated;
  return step == 1 && layout != fused::Lanes::kInterleaved ? fused::Access::kPack
                                                           : fused::Access::kStrided;
}

bool Tiling::sums_rows(std::size_t operand) const {
  return row_axes == 0 || operands[operand].strides[1] == 0;
}

Tiling choose_tiling(IntList shape, ListRef<GpuOperand> operands, bool may_pack,
                     int multiprocessors) {
  return Tiler(operands).choose(shape, may_pack, multiprocessors);
}

}  // namespace tessera::internal::jit
