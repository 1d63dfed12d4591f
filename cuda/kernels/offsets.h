// From a thread's number to the elements that it works on, in 32 bits and without a division.

#pragma once

#include <array>
#include <cstdint>

#include "tessera/cuda/kernels/divider.h"

namespace tessera::internal::cuda {

// The most axes that one launch walks. More remain after merging only in contrived layouts.
inline constexpr int kMaxAxes = 5;

// Maps a place in a shape to an offset, in elements, in each of N operands.
template <int N>
struct Offsets {
  constexpr std::array<int, N> operator()(int place) const {
    std::array<int, N> offsets = {};
    for (int axis = 0; axis < kMaxAxes && axis < rank; ++axis) {
      const auto [rest, index] = sizes[axis].divide(place);
      place = rest;
      for (int k = 0; k < N; ++k) offsets[k] += index * strides[axis][k];
    }
    return offsets;
  }

  int rank = 0;
  Divider sizes[kMaxAxes];  // fastest first
  int strides[kMaxAxes][N] = {};
};

// Threads in a block of runs: enough to hide latency, and few are idle at the end.
inline constexpr int kRunThreads = 256;

// A shape cut into runs: a few elements of one row along the fastest axis, for one thread each.
template <int N>
struct Runs {
  struct Run {
    std::array<int, N> offsets;  // of its first element
    int length;
  };

  constexpr Run at(int number) const {
    const auto [row, place] = per_row.divide(number);
    Run run = {.offsets = rows(row), .length = place < long_runs ? long_length : short_length};
    for (int k = 0; k < N; ++k) run.offsets[k] += place * hops[k];
    return run;
  }

  int count = 0;
  Divider per_row;
  int long_runs = 0;  // at the start of each row
  int long_length = 0;
  int short_length = 0;
  Offsets<N> rows;
  int hops[N] = {};     // from one run of a row to the next
  int steps[N] = {};    // from one element of a run to the next
  bool packed[N] = {};  // whether the operand's full runs are aligned packs
};

}  // namespace tessera::internal::cuda
