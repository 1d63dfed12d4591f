#include "tessera/ops/normalization/plan.h"

#include <algorithm>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal::normalization {
namespace {

// A shorter row spends more time on its sums and its coefficients than on its elements.
constexpr std::int64_t kShortRow = 64;

// Large images with fewer columns, which cannot be widened, are better transposed there and back.
constexpr std::int64_t kFewestColumns = 12;

// With fewer repeats, a coefficient per column costs more than short rows do.
constexpr std::int64_t kFewRepeats = 8;

// Rows are taken together up to this many elements, which stay in the first-level cache.
constexpr std::int64_t kBlockElements = 4096;

// Memory is read in runs of at least this many elements, for the hardware's prefetcher.
constexpr std::int64_t kRunElements = 512;

// The coefficients of this many columns stay in the first-level cache.
constexpr std::int64_t kBandColumns = 512;

// A larger block would be gone from the cache again before its turn.
constexpr std::int64_t kPrefetchedElements = 1 << 19;

// A partial gradient of the parameters adds up this many samples, one after another. Fewer cost
// memory, and more cost accuracy. A small batch takes fewer, to leave the threads some units.
constexpr std::int64_t kFewestSamples = 16;
constexpr std::int64_t kMostSamples = 128;
constexpr std::int64_t kUnitElements = 4 * kGrainElements;
constexpr std::int64_t kFewestUnits = 8;

// A block from this size on is worth several threads.
constexpr std::int64_t kSharedElements = 2 * kGrainElements;

// With fewer tasks for each thread, some would wait for the others.
constexpr std::int64_t kTasksPerThread = 4;

// Whether the planes of a batch norm are best taken as rows. Otherwise each position is a column,
// with coefficients of its own. A row of a few vectors repays its start, but seldom its sums.
bool suits_rows(const Grouping& grouping, Parameters parameters) {
  if (grouping.positions >= kShortRow || grouping.samples < kFewRepeats) return true;
  const std::int64_t vectors =
      grouping.positions / (vector_bytes(instruction_set()) / size_of(DType::kFloat32));
  const bool has_sums =
      grouping.method == Method::kBatch || parameters == Parameters::kDifferentiated;
  return has_sums ? vectors >= 4 && grouping.samples <= 2 * kFewRepeats : vectors >= 2;
}

}  // namespace

MemoryFormat format_for(const Grouping& grouping, const Tensor& input) {
  if (input.is_contiguous() || !grouping.has_channel_dim()) return MemoryFormat::kContiguousFormat;
  return suggested_format(input);
}

MemoryFormat working_format(const Grouping& grouping, MemoryFormat format) {
  if (format == MemoryFormat::kContiguousFormat || grouping.positions < 4 * kShortRow ||
      grouping.groups * grouping.channels >= kFewestColumns) {
    return format;
  }
  const Plan plan(grouping, format, Parameters::kNone);
  return plan.lines_per_block() < kFewestColumns ? MemoryFormat::kContiguousFormat : format;
}

Plan::Plan(const Grouping& grouping, MemoryFormat format, Parameters parameters) {
  const bool channels_last = format != MemoryFormat::kContiguousFormat;
  if (grouping.pools_samples()) {
    arrange_pooled(grouping, channels_last, parameters);
  } else if (grouping.method == Method::kUnit && grouping.positions > 1) {
    kind = Lines::kColumns;
    slabs = grouping.samples;
    repeats = grouping.channels;
    sets = grouping.positions;
  } else {
    arrange_per_sample(grouping, channels_last, parameters != Parameters::kNone);
  }
  if (kind == Lines::kColumns) widen_columns();
  cut_blocks();
  if (kind == Lines::kWeightedRows && parameters == Parameters::kDifferentiated) choose_unit();
  shares_blocks = blocks() == 1 || (block_elements() >= kSharedElements &&
                                    blocks() < unit * kTasksPerThread * get_num_threads());
}

void Plan::arrange_pooled(const Grouping& grouping, bool channels_last, Parameters parameters) {
  sets = grouping.groups;
  repeats = grouping.samples;
  if (channels_last || grouping.positions == 1) {
    kind = Lines::kColumns;
    repeats *= grouping.positions;
  } else if (!suits_rows(grouping, parameters)) {
    kind = Lines::kColumns;
    lines_per_channel = parameter_spread = grouping.positions;
  } else {
    length = grouping.positions;
  }
}

void Plan::arrange_per_sample(const Grouping& grouping, bool channels_last, bool has_parameters) {
  const bool by_column = channels_last && grouping.positions > 1;
  if (by_column || (has_parameters && grouping.positions >= kShortRow / 2)) {
    kind = by_column ? Lines::kColumns : Lines::kRows;
    slabs = grouping.samples;
    (by_column ? repeats : length) = grouping.positions;
    sets = grouping.groups;
    channels_per_set = grouping.channels;
  } else {
    kind = Lines::kWeightedRows;
    sets = grouping.sets();
    length = grouping.set_size();
    parameter_spread = grouping.positions;
    period = has_parameters ? grouping.groups : 1;
  }
}

void Plan::widen_columns() {
  for (const std::int64_t factor : {2, 3, 5, 7}) {
    while (copies * sets * lines_per_set() < kShortRow && repeats >= factor * kFewRepeats &&
           repeats % factor == 0) {
      copies *= factor;
      repeats /= factor;
    }
  }
}

void Plan::cut_blocks() {
  const std::int64_t run = lines_per_set() * length;
  if (kind == Lines::kColumns) {
    sets_per_block = std::max<std::int64_t>(kBandColumns / run, 1);
  } else {
    sets_per_block =
        std::max(kBlockElements / (repeats * run), repeats == 1 ? 1 : ceil_div(kRunElements, run));
    sets_per_block = std::min(sets_per_block, kMostSamples);
  }
  sets_per_block = std::min(sets_per_block, sets);
  blocks_per_slab = ceil_div(sets, sets_per_block);
}

void Plan::choose_unit() {
  std::int64_t fewest = kFewestSamples;
  if (length < kSharedElements) {
    fewest = std::clamp<std::int64_t>(sets / period / kFewestUnits, 2, kFewestSamples);
  }
  const std::int64_t samples = std::clamp(kUnitElements / (period * length), fewest, kMostSamples);
  unit = ceil_div(samples * period, sets_per_block);
}

Block Plan::block(std::int64_t index) const {
  const std::int64_t slab = slabs == 1 ? 0 : index / blocks_per_slab;
  const std::int64_t first_set = (index - slab * blocks_per_slab) * sets_per_block;
  const std::int64_t count = std::min(sets_per_block, sets - first_set);
  const std::int64_t run = lines_per_set() * length;
  const std::int64_t repeat_stride = copies * sets * run;
  const bool prefetches = index + 2 < blocks() && block_elements() <= kPrefetchedElements;
  const std::int64_t to_next =
      blocks_per_slab == 1 ? repeats * repeat_stride : sets_per_block * run;
  return {.slab = slab,
          .first_set = first_set,
          .sets = count,
          .lines = copies * count * lines_per_set(),
          .length = length,
          .offset = slab * repeats * repeat_stride + first_set * run,
          .repeats = repeats,
          .repeat_stride = repeat_stride,
          .ahead = prefetches ? to_next : 0};
}

void Plan::for_each_task(absl::FunctionRef<void(std::int64_t, std::int64_t)> run) const {
  if (shares_blocks) return run(0, blocks());
  parallel_for(blocks(), unit * grain_for(unit * block_elements()), run);
}

}  // namespace tessera::internal::normalization
