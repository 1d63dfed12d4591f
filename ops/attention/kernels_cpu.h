// The blocked kernels. docs/kernels/attention.md describes them.

#pragma once

#include <cstdint>

#include "tessera/ops/attention/problem.h"

namespace tessera::internal::attention {

// Writes the output and the statistics of every head, on all threads.
template <typename Isa>
void attend_cpu(Isa, const Problem& problem, Axes heads);

// How the backward pass is shared out. No two tasks that run together add to the same element.
struct Schedule {
  // The heads along these axes have gradients of their own.
  Axes apart;

  // Those along these share a gradient. They are cut into `replicas` runs. The heads of a run take
  // turns, and each run adds to a copy of its own. The last axis of `apart` leads to that.
  Axes sharing;
  std::int64_t replicas = 1;

  // The queries and the keys of a head are cut into this many parts each. In round r, one task
  // takes part i of the queries with part (i + r) % parts of the keys.
  std::int64_t parts = 1;
};

// Adds to the gradients that the problem has, on all threads. Their rows are arrays.
template <typename Isa>
void add_gradients_cpu(Isa, const Problem& problem, const Schedule& schedule);

}  // namespace tessera::internal::attention
