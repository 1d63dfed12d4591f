// Running a loop on the thread pool.
//
//   parallel_for(rows, grain_for(cols), [&](std::int64_t begin, std::int64_t end) { ... });
//
// The body gets the chunks [0, grain), [grain, 2 * grain), ... whatever the number of threads, so
// results do not depend on that number. A reduction stores one partial result per chunk, at
// `begin / grain`, and combines them in order.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The elements of a memory-bound loop that are worth handing to another thread: some
// microseconds of work, against the fraction of one that a spinning thread takes to start.
inline constexpr std::int64_t kGrainElements = 16384;

// The items per chunk, when one item costs as much as copying `cost` elements.
[[gnu::always_inline]] constexpr std::int64_t grain_for(std::int64_t cost) {
  return cost >= kGrainElements ? 1 : kGrainElements / (cost > 0 ? cost : 1);
}

// At most `grain`, for chunks that the threads can share evenly: of three, one of two threads would
// get two. It follows the number of threads, so no result may depend on these chunks.
std::int64_t even_grain(std::int64_t count, std::int64_t grain);

using ChunkFunction = void (*)(const void* body, std::int64_t begin, std::int64_t end);

void run_chunks(std::int64_t count, std::int64_t grain, ChunkFunction function, const void* body);

// Returns when every chunk is done. If the body throws, one of its exceptions is thrown here. A
// parallel_for inside another runs on the thread that calls it.
template <typename Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  const ChunkFunction function = [](const void* erased, std::int64_t begin, std::int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  if (count > grain) {
    run_chunks(count, grain, function, &body);
  } else if (count > 0) {
    function(&body, 0, count);
  }
}

// The same with `even_grain`, for a body whose results do not depend on the chunks.
template <typename Body>
void parallel_for_evenly(std::int64_t count, std::int64_t grain, const Body& body) {
  parallel_for(count, count > grain ? even_grain(count, grain) : grain, body);
}

}  // namespace tessera::internal
