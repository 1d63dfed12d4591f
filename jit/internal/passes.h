// Passes over a schedule, in the order in which they run.

#pragma once

#include "tessera/jit/internal/schedule.h"

namespace tessera::internal::jit {

// Removes the calls and stores that neither an output nor an input gets anything from. Random calls
// stay, so that the generator moves as in eager mode, and so do checks of values.
void remove_dead_steps(const Trace& trace, Schedule& schedule);

// Moves each store up into an earlier loop of its shape, where nothing in between forbids it.
void merge_loops(Schedule& schedule);

// Where a loop would compute a costly term again, the first to compute it stores it. This is also
// what decides which values the forward pass saves, and which the backward pass recomputes.
void keep_costly_terms(const Trace& trace, Schedule& schedule);

// A loop stores a new block over one that it reads for the last time. This pass comes last, since
// the others tell values apart by their blocks.
void reuse_blocks(const Trace& trace, Schedule& schedule);

}  // namespace tessera::internal::jit
