// Plans the rounds of segmented_sum.h. Only the positions of one line along `dim` can collide. If
// lines are short, each block sorts whole ones for itself, and one round does it all. Otherwise all
// positions are sorted once, and take a second round and rarely a third.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/indexing/lines.h"
#include "tessera/cuda/kernels/indexing/owners.h"
#include "tessera/cuda/kernels/indexing/segmented_sum.h"
#include "tessera/cuda/kernels/indexing/sort.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/indexing/add_along_gpu.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kTable = 0;
constexpr int kValues = 1;

// The most entries that a block takes, and sorts in up to 96 KiB of shared memory. So few are one
// tile.
constexpr int kMaxLine = 4096;

// Every block of a tile sorts it for itself. With over half that many entries, and rows this long,
// it is quicker to sort them once.
constexpr std::int64_t kLongRow = 512;

// Where there are several tiles, a block has this many threads and about this many entries, and a
// stretch is long enough for the partial sums to be under 1% of the traffic.
constexpr int kTiledThreads = 256;
constexpr int kMaxTile = 2048;
constexpr int kTiledStretch = 32;

// Teams are narrowed rather than let a chain of dependent additions grow beyond this.
constexpr int kLongStretch = 64;

// A team reads at least a sector of memory, and at most a pack for each lane of a warp.
constexpr int kSectorBytes = 32;

// Blocks go on to further strips once there are this many in all.
constexpr std::int64_t kMaxBlocks = 1 << 20;

// The columns of one launch.
struct Columns {
  int count;
  int bytes;            // of each, in the table
  int sums_bytes;       // and while it is summed
  int resident_blocks;  // of the kernel that sums them
  bool are_neighbours;  // in the table; otherwise a team is best one thread
};

int round_up_to_power(std::int64_t n) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(n, kMaxLine)));
}

std::size_t shared_bytes(const Columns& columns, int threads, int entries) {
  return entries_offset(threads, columns.sums_bytes) + 2 * sizeof(Entry) * entries;
}

// The widest team for which `is_too_wide` does not hold.
template <typename Predicate>
int choose_team(const Columns& columns, const Predicate& is_too_wide) {
  int team = columns.are_neighbours ? std::min(round_up_to_power(columns.count), kWarpSize) : 1;
  while (team * columns.bytes > kSectorBytes && is_too_wide(team)) team /= 2;
  return team;
}

// Sets how `round` is cut, into tiles of whole lines. Stretches are odd, so that the entries of
// neighbouring teams lie in different banks.
LaunchConfig cut_between_lines(Round& round, const Columns& columns, Device device) {
  const int wanted = std::max(kMaxTile / columns.count, kTiledThreads);
  round.tile_size = round.count <= kMaxLine
                        ? round.count
                        : std::max(wanted / round.line_size, 1) * round.line_size;
  const std::int64_t tiles = blocks_for(round.count, round.tile_size);
  const int most_threads =
      tiles > 1 && round.tile_size <= kMaxTile ? kTiledThreads : kMaxSummingThreads;
  const int multiprocessors = limits_of(device).multiprocessors;
  int team = choose_team(columns, [&](int size) {
    return tiles * columns.count / size < multiprocessors ||
           round.tile_size * size > kLongStretch * most_threads;
  });
  const int teams = std::min(most_threads / team,
                             round_up_to_power(blocks_for(round.tile_size, kRowsAtOnce - 1)));
  team = std::max(team, std::min(round_up_to_power(columns.count), kTiledThreads / teams));
  const int threads = std::max(teams * team, kDigits);
  round.team_size = team;
  round.stretch = static_cast<int>(blocks_for(round.tile_size, teams)) | 1;
  // Further blocks for a tile would only wait for registers, and then sort it again.
  const std::int64_t resident =
      multiprocessors * (columns.resident_blocks * kMaxSummingThreads / threads);
  round.blocks_per_tile =
      Divider(std::min(blocks_for(columns.count, team), blocks_for(resident, tiles)));
  return {.device = device,
          .blocks = tiles * round.blocks_per_tile.divisor(),
          .threads = threads,
          .shared_bytes = shared_bytes(columns, threads, round.tile_size)};
}

// The same for sorted entries, which are cut anywhere.
LaunchConfig cut_anywhere(Round& round, const Columns& columns, Device device) {
  const auto stretch_for = [](int team) {
    return std::min(kTiledStretch, kMaxTile * team / kTiledThreads) - 1;
  };
  const auto tile_for = [&](int team) { return stretch_for(team) * (kTiledThreads / team); };
  round.team_size = choose_team(columns, [&](int team) {
    return blocks_for(round.count, tile_for(team)) * blocks_for(columns.count, team) <
           limits_of(device).multiprocessors;
  });
  round.stretch = stretch_for(round.team_size);
  // Slightly longer stretches spare a last wave that would be mostly empty.
  constexpr std::int64_t kFewWaves = 3;
  const int teams = kTiledThreads / round.team_size;
  const std::int64_t strips = blocks_for(columns.count, round.team_size);
  const std::int64_t resident = limits_of(device).multiprocessors * columns.resident_blocks *
                                (kMaxSummingThreads / kTiledThreads);
  const std::int64_t waves = blocks_for(round.count, tile_for(round.team_size)) * strips / resident;
  if (const std::int64_t fewer = waves * resident / strips; fewer > 0 && waves <= kFewWaves) {
    const std::int64_t longer = blocks_for(round.count, fewer * teams) | 1;
    if (longer > round.stretch && longer * teams <= kMaxTile)
      round.stretch = static_cast<int>(longer);
  }
  round.tile_size = round.stretch * teams;
  const std::int64_t tiles = blocks_for(round.count, round.tile_size);
  round.blocks_per_tile = Divider(std::min(strips, blocks_for(kMaxBlocks, tiles)));
  return {.device = device,
          .blocks = tiles * round.blocks_per_tile.divisor(),
          .threads = kTiledThreads,
          .shared_bytes = shared_bytes(columns, kTiledThreads, round.tile_size)};
}

template <typename T, typename Value, int kLanes>
void run_rounds(Round round, const Columns& columns, T* table, const Value* values, Device device) {
  using Sum = SumOf<T>;
  if (round.entries == nullptr || (round.reads_partials && round.count <= kMaxLine)) {
    const LaunchConfig config = cut_between_lines(round, columns, device);
    return launch(sum_segments<T, Value, kLanes>, config, round, table, values);
  }
  const LaunchConfig config = cut_anywhere(round, columns, device);
  const std::int64_t next_count = 2 * blocks_for(round.count, round.tile_size);
  const Tensor entries = allocate(next_count, {.dtype = DType::kInt64, .device = device});
  const Tensor partials = allocate({next_count, columns.count, sizeof(Sum) * kLanes},
                                   {.dtype = DType::kUInt8, .device = device});
  round.next_entries = static_cast<Entry*>(entries.data_ptr());
  round.partials = partials.data_ptr();
  launch(sum_segments<T, Value, kLanes>, config, round, table, values);

  round.entries = round.next_entries;
  round.next_entries = nullptr;
  round.count = static_cast<int>(next_count);
  round.reads_partials = true;
  round.weight = TermWeight(1);
  run_rounds<T, Sum, kLanes>(round, columns, table, static_cast<const Sum*>(round.partials),
                             device);
}

// Whether every row of the table and of the values is whole packs.
bool has_packs(const Piece& piece, const Targets& targets, int lanes) {
  std::int64_t strides = piece.axes[0].size | targets.row_stride;
  for (const Targets::Axis& axis : targets.axes) strides |= axis.strides.top | axis.strides.values;
  return strides % lanes == 0 && piece.is_packed(kTable, lanes) && piece.is_packed(kValues, lanes);
}

template <typename T, int kLanes>
void add_columns(Round round, Piece piece, Device device) {
  Piece::Axis& fastest = piece.axes[0];
  const bool are_neighbours = fastest.strides[kTable] <= round.targets.row_stride;
  fastest.size /= kLanes;
  for (std::int64_t& stride : fastest.strides) stride *= kLanes;
  round.columns = piece.offsets<2>();
  round.column_count = static_cast<int>(piece.numel());
  const Columns columns = {.count = round.column_count,
                           .bytes = kLanes * sizeof(T),
                           .sums_bytes = kLanes * sizeof(SumOf<T>),
                           .resident_blocks = kResidentBlocks<T, kLanes>,
                           .are_neighbours = are_neighbours};
  run_rounds<T, T, kLanes>(round, columns, piece.data<T>(kTable), piece.data<T>(kValues), device);
}

void add_piece(const Round& round, const Piece& piece, TensorOptions options) {
  const auto add_elements = [&]<typename T>(T) { add_columns<T, 1>(round, piece, options.device); };
  if (options.dtype == DType::kBool) return add_elements(bool{});
  if (!is_floating_point(options.dtype)) return visit_size(options.dtype, add_elements);
  visit_floating(options.dtype, [&]<typename T>(T) {
    if (!has_packs(piece, round.targets, kPackLanes<T>)) return add_elements(T{});
    add_columns<T, kPackLanes<T>>(round, piece, options.device);
  });
}

// What `tensor` has for the first position.
Tensor first_row(const IndexPairing& pairing, const Tensor& tensor) {
  DimVector sizes = to_dims(tensor.sizes());
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    if (!runs_along_rows(pairing, d)) sizes[d] = 1;
  }
  return make_alias(tensor, sizes, tensor.strides(), tensor.storage_offset());
}

}  // namespace

void add_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
               const IndexOrigin& origin, const AddOptions& options) {
  const IndexPairing pairing = pair_up(table, dim, index, values, origin);
  const bool sums_in_place = table.is_floating_point() && !is_16bit_float(table.dtype());
  if (sums_in_place && options.skipped_row < 0 && !options.divisors.defined()) {
    if (const auto lines = warp_lines_of(pairing))
      return add_lines(*lines, pairing, options.weight);
  }
  const Device device = table.device();
  const std::int64_t line_size = pairing.index.size(dim);
  const Tensor top = first_row(pairing, pairing.top);
  const bool sorts_in_blocks = line_size <= (top.numel() >= kLongRow ? kMaxLine / 2 : kMaxLine);
  Round round = {};
  round.targets =
      targets_of(pairing, sorts_in_blocks ? Numbering::kByLine : Numbering::kAsInMemory);
  round.count = round.targets.count;
  round.line_size = static_cast<int>(line_size);
  round.sorted_bits = line_size == 1 ? 0 : std::bit_width<Entry>(pairing.range.rows - 1);
  round.key_stride = round.has_one_line() ? pairing.row_stride : 1;
  round.weight = TermWeight(options.weight);
  round.skipped_key = options.skipped_row;
  if (options.divisors.defined()) round.divisors = options.divisors.data<std::int32_t>();

  Tensor scratch;
  if (!sorts_in_blocks) {
    scratch = sorted_entries(round.targets, device);
    round.entries = static_cast<const Entry*>(scratch.data_ptr());
  } else if (round.count > kMaxLine) {
    scratch = screen_writes(pairing, /*marks_values=*/false);
    round.is_bad = scratch.data<std::int64_t>();
  }
  const Tensor terms = first_row(pairing, pairing.values);
  for_each_piece({&top, &terms},
                 [&](const Piece& piece) { add_piece(round, piece, table.options()); });
}

}  // namespace tessera::internal::cuda
