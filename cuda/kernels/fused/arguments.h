// What the host tells a fused kernel. Sizes, strides and numbers are arguments rather than part of
// its text, so that one kernel serves many shapes. Each struct is a whole number of 8-byte words.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/divider.h"

namespace tessera::internal::cuda::fused {

inline constexpr int kThreads = 256;

// Which columns a thread takes.
enum class Lanes : std::uint8_t {
  kPacked,          // neighbours, of which a row has a whole number
  kPackedWithTail,  // neighbours, of which the last in a row may be missing
  kInterleaved,     // a block's width apart, so that single accesses coalesce
};

// How an operand's elements lie along a thread's lanes.
enum class Access : std::uint8_t { kPack, kRepeated, kStrided };

// A block is blockDim.x threads wide, y rows high and z deep. It takes a chunk of `col_steps` by
// `row_steps` such tiles.
struct Grid {
  std::int64_t rows;
  std::int64_t depth;
  Divider col_chunks;
  Divider row_chunks;
  int col_steps;
  int row_steps;
};

struct Axis {
  std::int64_t size;
  Divider divider;  // unless indices have 64 bits
};

// How far apart the chunks' partial sums are. Zero along what is not summed.
struct ChunkStrides {
  std::int64_t col;
  std::int64_t row;
};

// Dropout's coins, of ops/random/coin.h.
struct Coins {
  std::uint64_t seed;
  std::uint64_t offset;
  std::uint64_t first;  // the coin of the loop's first element
  double p;
};

}  // namespace tessera::internal::cuda::fused
