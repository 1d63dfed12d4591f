// Runs a kernel: its blocks one after another, and a block's threads as fibres.

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace cuda_stand_in {

// In which blocks start, and in which a block's warps and a warp's lanes take turns.
enum class Order : std::uint8_t { kForward, kReverse, kShuffled };

struct Grid {
  Kernel kernel;
  void* const* arguments;
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes;
  int device;
  Order order;
  std::uint64_t seed;  // of a shuffled order
  bool starts_early;   // so each thread has to wait for earlier work before it touches memory
};

void run_grid(const Grid& grid);

// The grid that the calling host thread runs, or null.
const Grid* running_grid();

// The number in its block of the thread that runs.
int running_thread();

// Lets the other threads of the block run, until one of them calls `wake_sleepers`.
void sleep_until_woken();
void wake_sleepers();

// Aborts, naming the running kernel, block and thread.
[[noreturn]] void die_in_kernel(const std::string& message);

}  // namespace cuda_stand_in
