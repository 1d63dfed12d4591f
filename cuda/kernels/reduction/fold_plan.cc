#include "tessera/cuda/kernels/reduction/fold_plan.h"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/tickets.h"

namespace tessera::internal::cuda {
namespace {

using Plans = absl::InlinedVector<FoldPlan, 1>;

// Leaves room in an int for the turns that a thread looks ahead.
constexpr std::int64_t kLargestPiece = std::int64_t{1} << 30;

constexpr int kWarpBits = 5;

// What neighbouring threads should read together, and the least that wastes nothing.
constexpr std::int64_t kCacheLineBytes = 128;
constexpr std::int64_t kSectorBytes = 32;

// A shorter line is mostly ends, and is read element by element.
constexpr std::int64_t kFewestRaggedPacks = 16;

// A wave is the threads that fit on the GPU together, at 64 registers each.
constexpr std::int64_t kWaveThreadsPerMultiprocessor = std::int64_t{2} * kMostFoldThreads;

// A batch is the loads that a thread has in flight. Where threads still get this many batches, the
// work is cut into several waves, so that the last leaves little of the GPU idle.
constexpr std::int64_t kLongBatches = 8;
constexpr std::int64_t kMostWaves = 4;

// Up to this many batches for each thread take less time than merging slices.
constexpr std::int64_t kMostUnslicedBatches = 2;

// Work is shared out for the sake of more threads or wider reads only while each thread keeps about
// this many, so that its states are small beside its input.
constexpr std::int64_t kFewestSharedBatches = 2;

// Small teams share a block up to this size. A larger one would wait longer for its slowest warp.
constexpr std::int64_t kSharedBlockThreads = 256;

// The logarithm of the power of two that covers `count`.
int bits_for(std::int64_t count) {
  return std::bit_width<std::uint64_t>(std::max<std::int64_t>(count, 1) - 1);
}

// The same for the largest that `count` covers, or for 1.
int bits_within(std::int64_t count) { return bits_for(count / 2 + 1); }

// Decides how the members of a team combine their states.
FoldTeams with_table(FoldTeams teams) {
  if (teams.width_bits == 0) {
    teams.merged_bits = std::clamp(kWarpBits - teams.beside_bits, 0, teams.member_bits);
  }
  const int spare_bits = std::max(teams.member_bits - teams.width_bits, 0);
  teams.helper_bits = std::min({spare_bits, teams.member_bits - teams.merged_bits, kWarpBits});
  return teams;
}

// How a plan's runs lie in memory.
struct Grain {
  std::int64_t run_bytes = 1;
  std::int64_t beside = 1;  // the teams whose runs are neighbours
  int width = 1;            // the results of a team
};

// The logarithm of the threads of a warp whose runs cover `bytes`.
int bits_to_cover(std::int64_t bytes, const Grain& grain) {
  return std::min(bits_for(bytes / grain.run_bytes), kWarpBits);
}

void share_out(FoldPlan& plan, const Grain& grain, Device device) {
  const std::int64_t multiprocessors = limits_of(device).multiprocessors;
  const std::int64_t wave = multiprocessors * kWaveThreadsPerMultiprocessor;
  const std::int64_t batches = blocks_for(
      plan.turns.count, plan.runs == FoldRuns::kElements ? kElementsInFlight : kPacksInFlight);
  const int line_bits = bits_to_cover(kCacheLineBytes, grain);
  FoldTeams teams = {.beside_bits = std::min(bits_for(grain.beside), line_bits),
                     .width_bits = bits_for(grain.width)};

  // The threads that one team's work should go to.
  const std::int64_t groups = blocks_for(plan.team_count, 1 << teams.beside_bits);
  const std::int64_t seats = groups << teams.beside_bits;
  const std::int64_t sharers = std::max(
      std::min(wave / seats, batches), std::min(kMostWaves * wave / seats, batches / kLongBatches));
  teams.member_bits = sharers == batches ? bits_for(sharers) : bits_within(sharers);
  if (teams.beside_bits < line_bits) {
    // The teams of a group do not fill a cache line, so their members do. Short lines get
    // few, and the first-level cache keeps them between batches.
    teams.member_bits =
        std::max(teams.member_bits,
                 std::min(bits_for(batches / kFewestSharedBatches), kWarpBits - teams.beside_bits));
  }

  const int block_bits = bits_for(kMostFoldThreads);
  if (teams.member_bits + teams.beside_bits > block_bits) {
    // Narrower groups have room for more members, which is better than slices if it is enough.
    const int narrow_bits = std::min(teams.beside_bits, bits_to_cover(kSectorBytes, grain));
    if (batches <= kMostUnslicedBatches << (block_bits - narrow_bits)) {
      teams.beside_bits = std::max(block_bits - teams.member_bits, narrow_bits);
    } else if (groups <= kTickets) {
      const std::int64_t busy = std::min(sharers, batches / kFewestSharedBatches);
      plan.slices = std::max(static_cast<int>(busy >> (block_bits - teams.beside_bits)), 1);
    }
    teams.member_bits = block_bits - teams.beside_bits;
  }

  // Groups share a block once every multiprocessor has one, and a block has whole warps.
  const int span_bits = teams.member_bits + teams.beside_bits;
  const int crowd_bits = bits_within((plan.team_count >> teams.beside_bits) / multiprocessors);
  teams.group_bits = std::max(
      {std::min(crowd_bits, bits_for(kSharedBlockThreads) - span_bits), kWarpBits - span_bits, 0});
  plan.teams = with_table(teams);
  plan.mergers = plan.slices == 1
                     ? plan.teams
                     : with_table({.member_bits = teams.member_bits - teams.width_bits,
                                   .beside_bits = teams.beside_bits + teams.width_bits});
}

FoldRuns runs_of(const Piece& piece, int lanes) {
  const auto is_reduced = [](const Piece::Axis& axis) { return axis.strides[1] == 0; };
  const Piece::Axis& closest = piece.axes[0];
  if (piece.is_packed(0, lanes) && closest.size % lanes == 0) {
    return is_reduced(closest) ? FoldRuns::kPacksOfTerms : FoldRuns::kPacksOfResults;
  }
  const bool is_line = closest.strides[0] == 1 && is_reduced(closest) &&
                       std::ranges::count_if(piece.axes, is_reduced) == 1;
  return is_line && closest.size >= kFewestRaggedPacks * lanes ? FoldRuns::kRaggedLine
                                                               : FoldRuns::kElements;
}

void add_reduced_axis(FoldTurns& turns, std::int64_t size, std::int64_t stride,
                      const Piece::Axis& inner) {
  if (turns.count == 1) {
    turns.step = static_cast<unsigned>(stride);
  } else {
    turns.sizes[turns.inner_axes] = Divider(inner.size);
    turns.jumps[turns.inner_axes++] = static_cast<unsigned>(stride - inner.size * inner.strides[0]);
  }
  turns.count *= static_cast<int>(size);
}

void add_kept_axis(FoldPlan& plan, const Piece::Axis& axis) {
  plan.kept.sizes[plan.kept.rank] = Divider(axis.size);
  for (int k = 0; k < 2; ++k) {
    plan.kept.strides[plan.kept.rank][k] = static_cast<int>(axis.strides[k]);
  }
  ++plan.kept.rank;
  plan.team_count *= static_cast<int>(axis.size);
}

// The operands are the input and the result, which stands still along reduced axes.
FoldPlan plan_piece(Piece piece, int lanes, std::int64_t terms_per_result, Device device) {
  // An axis along which the input repeats is no direction to read in.
  const auto moves = [](const Piece::Axis& axis) { return axis.strides[0] != 0; };
  std::ranges::rotate(piece.axes, std::ranges::find_if(piece.axes, moves));

  FoldPlan plan = {.runs = runs_of(piece, lanes)};
  std::int64_t terms = 1;
  for (const auto& [size, strides] : piece.axes) terms *= strides[1] == 0 ? size : 1;
  plan.finishes = terms == terms_per_result;

  Grain grain = {.run_bytes = piece.element_sizes[0]};
  if (plan.runs != FoldRuns::kElements) {
    Piece::Axis& closest = piece.axes[0];
    plan.line_length = static_cast<int>(closest.size);
    plan.result_step = static_cast<int>(closest.strides[1]);
    closest = {closest.size / lanes, {lanes, closest.strides[1] * lanes}};
    grain.run_bytes *= lanes;
    if (plan.runs == FoldRuns::kPacksOfResults) grain.width = lanes;
  }

  const Piece::Axis* inner = piece.axes.data();
  for (const Piece::Axis& axis : piece.axes) {
    if (axis.size == 1) continue;
    if (axis.strides[1] == 0) {
      add_reduced_axis(plan.turns, axis.size, axis.strides[0], *inner);
      inner = &axis;
    } else {
      // A few terms between two results do not keep them from sharing a sector.
      const bool is_close = plan.turns.count * grain.run_bytes < kSectorBytes;
      if (plan.kept.rank == 0 && is_close) grain.beside = axis.size;
      add_kept_axis(plan, axis);
    }
  }
  share_out(plan, grain, device);
  return plan;
}

// Launches that visit every result, and add no terms.
Plans plan_without_terms(const Tensor& result, bool resumes, bool finishes) {
  Plans plans;
  for (std::int64_t first = 0; first < result.numel(); first += kLargestPiece) {
    FoldPlan plan = {
        .turns = {.count = 0}, .resumes = resumes, .finishes = finishes, .first_result = first};
    add_kept_axis(plan, {std::min(result.numel() - first, kLargestPiece), {0, 1}});
    share_out(plan, {.beside = plan.team_count}, result.device());
    plans.push_back(plan);
  }
  return plans;
}

}  // namespace

Plans plan_fold(const Tensor& input, const ReducedShape& shape, const Tensor& result, int lanes) {
  if (input.numel() == 0) return plan_without_terms(result, /*resumes=*/false, /*finishes=*/true);

  DimVector strides(shape.sizes().size(), 0);
  std::int64_t stride = 1;
  for (std::int64_t d = input.dim() - 1; d >= 0; --d) {
    if (shape.is_reduced(d)) continue;
    strides[d] = stride;
    stride *= input.size(d);
  }
  const Tensor targets = make_alias(result, shape.sizes(), strides, result.storage_offset());

  Plans plans;
  const auto add_plan = [&](const Piece& piece) {
    const auto start = [&](int k, const Tensor& tensor) {
      return (piece.first[k] - static_cast<std::byte*>(tensor.data_ptr())) / piece.element_sizes[k];
    };
    plans.push_back(plan_piece(piece, lanes, shape.count(), input.device()));
    plans.back().first_element = start(0, input);
    plans.back().first_result = start(1, result);
  };
  for_each_piece({&input, &targets}, add_plan, kLargestPiece);
  if (std::ranges::all_of(plans, &FoldPlan::finishes)) return plans;

  Plans chain = plan_without_terms(result, /*resumes=*/false, /*finishes=*/false);
  for (FoldPlan plan : plans) {
    plan.resumes = true;
    plan.finishes = false;
    chain.push_back(plan);
  }
  for (const FoldPlan& plan : plan_without_terms(result, /*resumes=*/true, /*finishes=*/true)) {
    chain.push_back(plan);
  }
  return chain;
}

bool is_one_fold(const Tensor& input) {
  std::int64_t reach = 0;
  for (std::int64_t d = 0; d < input.dim(); ++d) reach += (input.size(d) - 1) * input.stride(d);
  return input.dim() <= kMaxAxes && std::max(reach, input.numel()) <= kLargestPiece;
}

std::int64_t resident_threads(Device device) {
  constexpr std::int64_t kMostResident = 2048;
  return limits_of(device).multiprocessors * kMostResident;
}

}  // namespace tessera::internal::cuda
