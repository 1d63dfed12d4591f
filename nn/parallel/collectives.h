// The processes that `mpirun` has started, and what they can do together. See docs/distributed.md.
//
//   const Tensor mean = parallel::all_reduce(clone(loss.detach()), parallel::ReduceOp::kAvg);
//   if (parallel::rank() == 0) state.save(path);
//   parallel::barrier();
//
// The first call of anything here joins the job, and the end of the program leaves it. Without
// `mpirun` the program is a job of one rank.
//
// All ranks must make the same collective calls in the same order. Where they do not, or one has
// ended, the call throws on each of the others and writes nothing.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::parallel {

// This process's number, from 0 to `world_size() - 1`.
int rank();
int world_size();

// Its number among the ranks of this machine, by which it can choose a GPU.
int local_rank();

// kAvg is for floating-point tensors.
enum class ReduceOp : std::uint8_t { kSum, kAvg, kProduct, kMin, kMax };

// These two work in place and return `tensor`, which has the same shape and dtype on all ranks.
// They have no gradient. On a GPU they are work on the current stream.

// Combines the ranks' tensors element by element.
Tensor all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::kSum);

// Gives all ranks the elements that rank `src` has.
Tensor broadcast(const Tensor& tensor, int src = 0);

// Returns once every rank has called it. It does not wait for GPUs.
void barrier();

}  // namespace tessera::parallel
