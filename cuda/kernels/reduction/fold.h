// The skeleton of every reduction on a GPU: one launch, for any dimensions and strides. States are
// combined in a fixed order, so the same call gives the same bits. fold_plan.h says how the work is
// cut.
//
//   fold(input, shape, result, Summands<float>{}, WriteQuotient{Results(result)});
//
// A reduction is made of three small types:
//
//   State    starts as the identity, and has `add` for a term and for another State. The terms of
//            one State come in the order of their turns.
//   Terms    names its Element and State. `terms(x, offset)` makes a term of the element at that
//            offset in the input. If terms depend on their result, `for_result(i, line)` returns
//            the Terms of result i, the first of whose elements in this launch is at `line`.
//   Finish   `finish(state, i)` writes result i.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/last_block.h"
#include "tessera/cuda/kernels/reduction/fold_plan.h"
#include "tessera/cuda/kernels/reduction/fold_table.h"

namespace tessera::internal::cuda {

// A thread has a state for each lane. These limit the registers that they take.
inline constexpr std::size_t kFoldStateBytes = 64;
inline constexpr int kMostFoldLanes = 8;

template <typename Terms>
inline constexpr int kFoldLanes =
    std::min({kMostFoldLanes, kPackLanes<typename Terms::Element>,
              static_cast<int>(std::bit_floor(kFoldStateBytes / sizeof(typename Terms::State)))});

// How many of the largest blocks fit on a multiprocessor. With two, float64 would spill registers.
template <typename Terms>
inline constexpr int kFewestFoldBlocks = std::is_same_v<typename Terms::Element, double> ? 1 : 2;

// The turns of one thread.
struct Share {
  int first;
  int spacing;
  int end;
};

// Calls `add(load(offset), offset)` for each turn, with kDepth loads in flight.
template <int kDepth, typename Load, typename Add>
TESSERA_INLINE void walk(const FoldTurns& turns, Share share, const Load& load, const Add& add) {
#pragma unroll 1
  for (int turn = share.first; turn < share.end; turn += kDepth * share.spacing) {
    const auto exists = [&](int i) { return i == 0 || turn + i * share.spacing < share.end; };
    int places[kDepth];
    unsigned offsets[kDepth];
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      places[i] = turn + i * share.spacing;
      offsets[i] = places[i] * turns.step;
    }
#pragma unroll 1
    for (int axis = 0; axis < turns.inner_axes; ++axis) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        places[i] = turns.sizes[axis].divide(places[i]).quotient;
        offsets[i] += places[i] * turns.jumps[axis];
      }
    }
    decltype(load(0)) runs[kDepth] = {};
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      if (exists(i)) runs[i] = load(offsets[i]);
    }
    asm volatile("" ::: "memory");  // or the compiler moves each load into the branch that uses it
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      if (exists(i)) add(runs[i], offsets[i]);
    }
  }
}

template <typename Terms, typename T>
TESSERA_INLINE Terms terms_of_result(const Terms& terms, std::int64_t result, const T* line) {
  if constexpr (requires { terms.for_result(result, line); }) {
    return terms.for_result(result, line);
  } else {
    return terms;
  }
}

// Adds this thread's share of the terms of one team to `states`, or to the first of them if the
// team has one result.
template <typename Terms, int kLanes, typename T = typename Terms::Element>
TESSERA_INLINE void take_turns(const FoldPlan& plan, const T* input, const Terms& terms, int team,
                               int member, typename Terms::State (&states)[kLanes]) {
  const auto kept = plan.kept(team);
  const std::int64_t origin = plan.first_element + kept[0];
  const std::int64_t result = plan.first_result + kept[1];
  const T* const line = input + origin;
  Share share = {.first = static_cast<int>(blockIdx.y << plan.teams.member_bits) + member,
                 .spacing = plan.slices << plan.teams.member_bits,
                 .end = plan.turns.count};
  Terms of_lane[kLanes];
  of_lane[0] = terms_of_result(terms, result, line);
  if (plan.runs == FoldRuns::kElements) {
    return walk<kElementsInFlight>(
        plan.turns, share, [&](unsigned offset) { return line[offset]; },
        [&](T x, unsigned offset) {
          states[0].add(of_lane[0](cast<Compute<T>>(x), origin + offset));
        });
  }

  const bool is_wide = plan.runs == FoldRuns::kPacksOfResults;
#pragma unroll
  for (int lane = 1; lane < kLanes; ++lane) {
    of_lane[lane] =
        terms_of_result(terms, result + lane * plan.result_step, line + (is_wide ? lane : 0));
  }
  int head = 0;  // the elements before the first pack
  int ends = 0;  // and those after the last as well
  if (plan.runs == FoldRuns::kRaggedLine) {
    head = static_cast<int>(-(reinterpret_cast<std::uintptr_t>(line) / sizeof(T)) % kLanes);
    share.end = (plan.line_length - head) / kLanes;
    ends = plan.line_length - share.end * kLanes;
  }
  walk<kPacksInFlight>(
      plan.turns, share,
      [&](unsigned offset) { return load_lanes<kLanes>(line + head + offset, 1, kLanes, true); },
      [&](const LoadedRun<T, kLanes>& run, unsigned offset) {
        const Pack<T, kLanes> pack = run.unpacked();
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          states[lane].add(
              of_lane[lane](cast<Compute<T>>(pack[lane]), origin + head + offset + lane));
        }
      });
  if (is_wide) return;

#pragma unroll
  for (int lane = 1; lane < kLanes; ++lane) states[0].add(states[lane]);
#pragma unroll 1
  for (int i = share.first; i < ends; i += share.spacing) {
    const int offset = i < head ? i : i + share.end * kLanes;
    typename Terms::State lone;  // since it is out of turn
    lone.add(of_lane[0](cast<Compute<T>>(line[offset]), origin + offset));
    states[0].add(lone);
  }
}

// What blocks and launches hand to each other.
template <typename State>
struct FoldScratch {
  State* partials = nullptr;    // [blocks of a slice, slices, columns]
  unsigned* tickets = nullptr;  // one for each block of a slice
  State* carried = nullptr;     // one for each result
};

// Returns whether this block is the last of its slices. Its table then has all of them.
template <typename State>
TESSERA_INLINE bool merge_slices(const FoldPlan& plan, const FoldScratch<State>& handover) {
  const int columns = plan.teams.columns();
  const int count = plan.slices * columns;
  State* const partials = handover.partials + blockIdx.x * count;
  total_columns<State>(plan.teams, [&](int column, const State& total) {
    partials[blockIdx.y * columns + column] = total;
  });
  if (!is_last_block(handover.tickets + blockIdx.x, gridDim.y)) return false;
  State state;
#pragma unroll 4
  for (int i = thread_in_block(); i < count; i += block_size()) state.add(partials[i]);
  enter_state(plan.mergers, state);
  return true;
}

template <typename Terms, typename Finish, typename State = typename Terms::State>
__global__ void __launch_bounds__(kMostFoldThreads, kFewestFoldBlocks<Terms>)
    fold_runs(const __grid_constant__ FoldPlan plan, const typename Terms::Element* input,
              Terms terms, FoldScratch<State> handover, Finish finish) {
  begin_kernel();
  const Seat seat(plan.teams);
  const int first_team = static_cast<int>(blockIdx.x) * plan.teams.per_block();
  State states[kFoldLanes<Terms>];
  if (first_team + seat.team < plan.team_count && plan.turns.count > 0) {
    take_turns(plan, input, terms, first_team + seat.team, seat.member, states);
  }
  if (plan.runs == FoldRuns::kPacksOfResults) {
    enter_states(plan.teams, states);
  } else {
    enter_state(plan.teams, states[0]);
  }
  if (plan.slices > 1 && !merge_slices(plan, handover)) return;

  total_columns<State>(plan.mergers, [&](int column, State total) {
    const int team = column >> plan.teams.width_bits;
    const int lane = column - (team << plan.teams.width_bits);
    if (first_team + team >= plan.team_count) return;
    const std::int64_t result =
        plan.first_result + (plan.kept(first_team + team)[1] + lane * plan.result_step);
    if (plan.resumes) total.add(handover.carried[result]);
    if (plan.finishes) {
      finish(total, result);
    } else {
      handover.carried[result] = total;
    }
  });
}

// `result` is contiguous. It gives the results their numbers, and only `finish` writes to it.
template <typename Terms, typename Finish>
void fold(const Tensor& input, const ReducedShape& shape, const Tensor& result, const Terms& terms,
          const Finish& finish) {
  using State = typename Terms::State;
  const Device device = input.device();
  const auto make_states = [&](Tensor& memory, std::int64_t count) {
    memory =
        allocate(count * std::int64_t{sizeof(State)}, {.dtype = DType::kUInt8, .device = device});
    return static_cast<State*>(memory.data_ptr());
  };
  Tensor partials;
  Tensor carried;
  FoldScratch<State> handover;
  for (const FoldPlan& plan : plan_fold(input, shape, result, kFoldLanes<Terms>)) {
    const std::int64_t blocks = blocks_for(plan.team_count, plan.teams.per_block());
    if (plan.slices > 1) {
      handover.partials = make_states(partials, blocks * plan.slices * plan.teams.columns());
      handover.tickets = tickets_of(device);
    }
    if (!plan.finishes && !carried.defined()) {
      handover.carried = make_states(carried, result.numel());
    }
    launch(fold_runs<Terms, Finish>,
           {.device = device,
            .blocks = {blocks, plan.slices},
            .threads = plan.teams.threads(),
            .shared_bytes = sizeof(State) * plan.teams.rows() * plan.teams.pitch()},
           plan, static_cast<const typename Terms::Element*>(input.data_ptr()), terms, handover,
           finish);
  }
}

}  // namespace tessera::internal::cuda
