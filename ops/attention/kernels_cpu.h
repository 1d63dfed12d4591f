// The blocked kernels. docs/kernels/attention.md describes them.

#pragma once

#include <cstdint>

#include "tessera/ops/attention/problem.h"

namespace tessera::internal::attention {

// Writes the output and the statistics of every head, on all threads.
template <typename Isa>
void attend_cpu(Isa, const Problem& problem, Axes heads);

struct Runs {
  enum Of : std::uint8_t { kHeads, kQueries, kKeys };

  Of of = kHeads;
  std::int64_t count = 1;
};

// How the backward pass is shared out. No two tasks that run together add to the same element.
struct Schedule {
  // The heads along these axes have gradients of their own.
  Axes apart;

  // Those along these share a gradient, and take turns.
  Axes sharing;

  // The sharing heads, the queries or the keys are cut into runs. What the runs share, each adds
  // to a copy of its own, which the last axis of `apart` leads to.
  Runs runs = {};

  // The queries and the keys of a run are cut into this many parts each. In round r, one task
  // takes part i of the queries with part (i + r) % parts of the keys.
  std::int64_t parts = 1;
};

// Adds to the gradients that the problem has, on all threads. Their rows are arrays.
template <typename Isa>
void add_gradients_cpu(Isa, const Problem& problem, const Schedule& schedule);

}  // namespace tessera::internal::attention
