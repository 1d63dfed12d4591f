// The copy that serves any layout and any two types: a run for each thread.

#pragma once

#include <algorithm>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"

namespace tessera::internal::cuda {

// The wider side moves in full packs.
template <typename To, typename From>
inline constexpr int kCopyLanes = std::min(kPackLanes<To>, kPackLanes<From>);

template <typename To, typename From>
__global__ void __launch_bounds__(kRunThreads)
    copy_runs(const __grid_constant__ Runs<2> runs, To* to, const From* from) {
  begin_kernel();
  constexpr int kLanes = kCopyLanes<To, From>;
  if (thread_in_grid() >= runs.count) return;
  const auto run = runs.at(thread_in_grid());
  store_run(to, runs, run, 0, cast_pack<To>(load_run<kLanes>(from, runs, run, 1)));
}

// Writes operand 1 of `piece` to operand 0.
template <typename To, typename From>
void copy_in_runs(const Piece& piece, Device device) {
  const Runs<2> runs = piece.coalesced_runs<2>(kCopyLanes<To, From>);
  launch(copy_runs<To, From>, one_thread_each(runs, device), runs, piece.data<To>(0),
         piece.data<From>(1));
}

}  // namespace tessera::internal::cuda
