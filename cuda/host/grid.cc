// A thread runs until it ends or has to wait. One that ends hands its stack to the next, so a
// kernel without barriers and warp functions never switches. A warp keeps the turn for as long as
// any of its lanes can run, which takes it as far ahead of the others as a GPU might.

#include "tessera/cuda/host/grid.h"

#include <device_functions.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <sstream>
#include <utility>

#include "tessera/cuda/host/access_checks.h"
#include "tessera/cuda/host/address_space.h"
#include "tessera/cuda/host/fibre.h"
#include "tessera/cuda/host/races.h"
#include "tessera/cuda/host/report.h"

namespace cuda_stand_in {

constinit Place place = {};  // NOLINT(bugprone-throwing-static-initialization): it is constant.

namespace {

using Word64 = unsigned long long;

constexpr unsigned kAllLanes = 0xffffffffU;
constexpr int kMaxWarps = kMaxBlockThreads / kWarpLanes;

// The sets are masks of lanes.
struct Warp {
  unsigned present;
  unsigned unstarted;
  unsigned runnable;  // not the running lane
  unsigned exited;
  unsigned meeting;  // those that wait in a warp function
  unsigned asleep;
  Context contexts[kWarpLanes];

  // What each lane has brought to its warp function, and what it gets.
  Word64 calls[kWarpLanes];  // the function and its mask
  Word64 values[kWarpLanes];
  Word64 results[kWarpLanes];
  std::uint8_t sources[kWarpLanes];
};

struct Block {
  const Grid* grid;
  int threads;
  int warp_count;
  Warp warps[kMaxWarps];
  uint3 thread_indices[kMaxBlockThreads];

  // The running thread.
  int warp;
  int lane;

  unsigned runnable_warps;  // apart from the running one
  int exited;
  int at_barrier;
  int barrier_line;
  int barrier_votes;
  int barrier_result;

  std::uint64_t random;
  Context host;
  Context idle[kMaxBlockThreads];
  int idle_count;
};

Block block;
thread_local const Grid* grid_of_this_thread = nullptr;

std::uint64_t next_random() {
  block.random = block.random * 6364136223846793005U + 1442695040888963407U;
  return block.random >> 32;
}

// Removes from `set` the member whose turn it is.
[[gnu::always_inline]] inline int take_turn(unsigned& set) {
  int member = 0;
  if (block.grid->order == Order::kForward) {
    member = std::countr_zero(set);
  } else if (block.grid->order == Order::kReverse) {
    member = kWarpLanes - 1 - std::countl_zero(set);
  } else {
    const int start = static_cast<int>(next_random() % kWarpLanes);
    member = (start + std::countr_zero(std::rotr(set, start))) % kWarpLanes;
  }
  set &= ~(1U << member);
  return member;
}

std::string hex(unsigned mask) {
  std::ostringstream text;
  text << "0x" << std::hex << mask;
  return text.str();
}

void become(int warp, int lane) {
  block.warp = warp;
  block.lane = lane;
  place.thread = block.thread_indices[warp * kWarpLanes + lane];
}

[[noreturn]] void report_deadlock() {
  for (int index = 0; index < block.warp_count; ++index) {
    if (block.warps[index].asleep == 0) continue;
    become(index, std::countr_zero(block.warps[index].asleep));
    die_in_kernel("a thread waits for a phase of an mbarrier that nothing will end");
  }
  for (int index = 0; index < block.warp_count; ++index) {
    const Warp& warp = block.warps[index];
    if (warp.meeting == 0) continue;
    become(index, std::countr_zero(warp.meeting));
    const auto mask = static_cast<unsigned>(warp.calls[block.lane]);
    const unsigned exited = mask & warp.exited;
    die_in_kernel("a warp function with mask " + hex(mask) + " waits for lanes " +
                  (exited != 0 ? hex(exited) + ", which have exited"
                               : "that wait at a barrier or in another warp function"));
  }
  die_in_kernel("divergent barrier: " + std::to_string(block.at_barrier) +
                " threads wait at line " + std::to_string(block.barrier_line) + ", and " +
                std::to_string(block.exited) + " have exited");
}

// Makes another thread the running one. Returns whether it has yet to start.
[[gnu::always_inline]] inline bool choose_thread() {
  int index = block.warp;
  if (block.warps[index].runnable == 0) {
    if (block.runnable_warps == 0) report_deadlock();
    index = take_turn(block.runnable_warps);
  }
  Warp& warp = block.warps[index];
  become(index, take_turn(warp.runnable));
  const bool is_new = (warp.unstarted >> block.lane & 1) != 0;
  warp.unstarted &= ~(1U << block.lane);
  return is_new;
}

void release_all_threads() {
  order_block();
  for (int index = 0; index < block.warp_count; ++index) {
    block.warps[index].runnable = block.warps[index].present;
  }
  block.runnable_warps = kAllLanes >> (kMaxWarps - block.warp_count);
  block.warp = take_turn(block.runnable_warps);
}

[[noreturn]] void run_threads() {
  for (;;) {
    const Grid& grid = *block.grid;
    allow_global_memory(!grid.starts_early);
    grid.kernel.call(grid.kernel.entry, grid.arguments);
    block.warps[block.warp].exited |= 1U << block.lane;
    Context next = block.host;
    if (++block.exited < block.threads) {
      if (choose_thread()) continue;
      next = block.warps[block.warp].contexts[block.lane];
    }
    tessera_switch_fibre(&block.idle[block.idle_count++], next);
  }
}

Context idle_fibre() {
  return block.idle_count > 0 ? block.idle[--block.idle_count] : make_fibre(run_threads);
}

// Suspends the running thread into `own`, until it is runnable and has its turn.
[[gnu::always_inline]] inline void yield(Context* own) {
  if (choose_thread()) return tessera_switch_fibre(own, idle_fibre());
  Context* const next = &block.warps[block.warp].contexts[block.lane];
  if (next != own) tessera_switch_fibre(own, *next);
}

void run_block() {
  std::memset(place.shared, kPoison, block.grid->shared_bytes);
  for (int index = 0; index < block.warp_count; ++index) {
    Warp& warp = block.warps[index];
    warp.unstarted = warp.present;
    warp.exited = 0;
  }
  block.exited = 0;
  release_all_threads();
  choose_thread();
  tessera_switch_fibre(&block.host, idle_fibre());
}

void lay_out_threads(dim3 size) {
  block.threads = 0;
  for (unsigned z = 0; z < size.z; ++z) {
    for (unsigned y = 0; y < size.y; ++y) {
      for (unsigned x = 0; x < size.x; ++x) block.thread_indices[block.threads++] = {x, y, z};
    }
  }
  block.warp_count = (block.threads + kWarpLanes - 1) / kWarpLanes;
  for (int index = 0; index < block.warp_count; ++index) {
    const int lanes = std::min(kWarpLanes, block.threads - index * kWarpLanes);
    block.warps[index].present = kAllLanes >> (kWarpLanes - lanes);
  }
}

// The lane that a shuffle reads.
[[gnu::always_inline]] inline unsigned source_of(WarpFunction function, unsigned lane,
                                                 unsigned operand, unsigned width) {
  const unsigned first = lane & ~(width - 1);
  operand %= kWarpLanes;
  switch (function) {
    case WarpFunction::kShuffle:
      return first + (operand & (width - 1));
    case WarpFunction::kShuffleUp:
      return lane >= first + operand ? lane - operand : lane;
    case WarpFunction::kShuffleDown:
      return lane + operand < first + width ? lane + operand : lane;
    default:
      return (lane ^ operand) < first + width ? lane ^ operand : lane;
  }
}

template <typename Visit>
void for_each_lane(unsigned mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

// The result that all lanes of a vote or a reduction get. Values of type int are sign-extended.
Word64 combine(const Warp& warp, WarpFunction function, unsigned mask) {
  const bool picks = function == WarpFunction::kMin || function == WarpFunction::kMax;
  auto result = static_cast<std::int64_t>(picks ? warp.values[std::countr_zero(mask)] : 0);
  for_each_lane(mask, [&](int lane) {
    const auto value = static_cast<std::int64_t>(warp.values[lane]);
    if (function == WarpFunction::kMin) result = std::min(result, value);
    if (function == WarpFunction::kMax) result = std::max(result, value);
    if (function == WarpFunction::kAdd) result += value;
    if (function == WarpFunction::kBallot) result |= value << lane;
  });
  return result;
}

// Gives each lane of `mask` its result, unless some of them wait in another call.
bool complete(Warp& warp, WarpFunction function, unsigned mask, Word64 call) {
  Word64 difference = 0;
  for_each_lane(mask, [&](int lane) { difference |= warp.calls[lane] ^ call; });
  if (difference != 0) return false;
  if (function <= WarpFunction::kShuffleXor) {
    for_each_lane(mask, [&](int lane) {
      const int source = warp.sources[lane];
      warp.results[lane] = (mask >> source & 1) != 0 ? warp.values[source] : ~Word64{0};
    });
  } else if (function == WarpFunction::kMatch) {
    for_each_lane(mask, [&](int lane) {
      warp.results[lane] = 0;
      for_each_lane(mask, [&](int other) {
        if (warp.values[other] == warp.values[lane]) warp.results[lane] |= 1U << other;
      });
    });
  } else {
    const Word64 result = combine(warp, function, mask);
    for_each_lane(mask, [&](int lane) { warp.results[lane] = result; });
  }
  return true;
}

[[noreturn, gnu::noinline]] void report_bad_call(unsigned mask, int width) {
  const unsigned absent = mask & ~block.warps[block.warp].present;
  const std::string start = "a warp function with mask " + hex(mask);
  if (absent != 0) die_in_kernel(start + " names lanes " + hex(absent) + ", which the block lacks");
  if ((mask >> block.lane & 1) == 0) die_in_kernel(start + " leaves out the calling lane");
  die_in_kernel("a shuffle's width must be a power of two up to 32, got " + std::to_string(width));
}

}  // namespace

Word64 meet_warp(WarpFunction function, unsigned mask, Word64 value, unsigned operand,
                 int width) noexcept {
  Warp& warp = block.warps[block.warp];
  const int lane = block.lane;
  if ((mask & ~warp.present) != 0 || (mask >> lane & 1) == 0 || width < 1 || width > kWarpLanes ||
      (width & (width - 1)) != 0) {
    report_bad_call(mask, width);
  }
  const Word64 call = static_cast<Word64>(function) << 32 | mask;
  warp.calls[lane] = call;
  warp.values[lane] = value;
  warp.sources[lane] = source_of(function, lane, operand, width);
  warp.meeting |= 1U << lane;
  if ((warp.meeting & mask) == mask && complete(warp, function, mask, call)) {
    warp.meeting &= ~mask;
    warp.runnable |= mask;
    order_warp(block.warp, function == WarpFunction::kSync);
  }
  yield(&warp.contexts[lane]);
  return warp.results[lane];
}

int meet_block(bool predicate, int line) noexcept {
  Context* const own = &block.warps[block.warp].contexts[block.lane];
  if (block.at_barrier == 0) {
    block.barrier_line = line;
    block.barrier_votes = 0;
  } else if (line != block.barrier_line) {
    die_in_kernel("divergent barrier: this thread is at line " + std::to_string(line) +
                  ", and others wait at line " + std::to_string(block.barrier_line));
  }
  block.barrier_votes += predicate ? 1 : 0;
  if (++block.at_barrier == block.threads) {
    block.at_barrier = 0;
    block.barrier_result = block.barrier_votes;
    release_all_threads();
  }
  yield(own);
  return block.barrier_result;
}

void sleep_until_woken() {
  Warp& warp = block.warps[block.warp];
  warp.asleep |= 1U << block.lane;
  yield(&warp.contexts[block.lane]);
}

void wake_sleepers() {
  for (int index = 0; index < block.warp_count; ++index) {
    Warp& warp = block.warps[index];
    if (warp.asleep != 0 && index != block.warp) block.runnable_warps |= 1U << index;
    warp.runnable |= std::exchange(warp.asleep, 0);
  }
}

void trap() noexcept { die_in_kernel("__trap(), as for a misaligned pack"); }

void await_earlier_work() noexcept { allow_global_memory(true); }

void run_grid(const Grid& grid) {
  // Room on both sides for an overrun to land in, and no more alignment than a GPU promises.
  constexpr std::size_t kSharedOffset = kSliceBytes / 2 + 16;
  block.grid = grid_of_this_thread = &grid;
  block.random = grid.seed;
  lay_out_threads(grid.threads);
  place.block_size = grid.threads;
  place.grid_size = grid.blocks;
  place.shared = slice_start(kSharedSlice) + kSharedOffset;
  set_accessible(place.shared, grid.shared_bytes, true);
  check_accesses_for(grid.device, place.shared);

  // Any step that has no factor in common with the count visits every block.
  const std::uint64_t count = std::uint64_t{grid.blocks.x} * grid.blocks.y * grid.blocks.z;
  std::uint64_t step = grid.order == Order::kReverse ? count - 1 : 1;
  std::uint64_t index = grid.order == Order::kReverse ? count - 1 : 0;
  if (grid.order == Order::kShuffled) {
    for (step = next_random() % count; std::gcd(step, count) != 1;) ++step;
    index = next_random() % count;
  }
  for (std::uint64_t done = 0; done < count; ++done, index = (index + step) % count) {
    const std::uint64_t row = index / grid.blocks.x;
    place.block = {static_cast<unsigned>(index % grid.blocks.x),
                   static_cast<unsigned>(row % grid.blocks.y),
                   static_cast<unsigned>(row / grid.blocks.y)};
    run_block();
  }

  set_accessible(place.shared, grid.shared_bytes, false);
  block.grid = grid_of_this_thread = nullptr;
}

const Grid* running_grid() { return grid_of_this_thread; }

int running_thread() { return block.warp * kWarpLanes + block.lane; }

void die_in_kernel(const std::string& message) {
  const Grid* const grid = std::exchange(grid_of_this_thread, nullptr);
  if (!grid) die("a device function was called outside a kernel");
  std::ostringstream text;
  const auto print = [&](const char* name, uint3 index, dim3 size) {
    text << "\n  " << name << " (" << index.x << ", " << index.y << ", " << index.z << ") of ("
         << size.x << ", " << size.y << ", " << size.z << ")";
  };
  text << message << "\n  kernel " << function_name(reinterpret_cast<void*>(grid->kernel.entry));
  print("block", place.block, grid->blocks);
  print("thread", place.thread, grid->threads);
  die(text.str());
}

}  // namespace cuda_stand_in
