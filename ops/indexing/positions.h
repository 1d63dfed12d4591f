// Where a mask is true.
//
// A first pass packs the mask into bits and counts them in chunks, which tells each chunk where its
// output starts. The second pass visits only the bits that are set, at a cost of one mispredicted
// branch for 64 elements, whatever their pattern.

#pragma once

#include <bit>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

class PackedMask {
 public:
  static constexpr std::int64_t kWordBits = 64;

  // Consecutive words of the mask, in each of which the lowest bit comes first.
  struct Chunk {
    const std::uint64_t* words;
    std::int64_t begin;  // the row-major positions that they stand for
    std::int64_t end;
    std::int64_t before;  // how many elements are true before `begin`
    std::int64_t count;   // and from there to `end`
  };

  // An element of any dtype is true if it is not zero.
  explicit PackedMask(const Tensor& mask);

  std::int64_t count() const { return totals_.back(); }

  // Calls `visit(chunk)` on all threads.
  template <typename Visit>
  void for_each_chunk(const Visit& visit) const {
    parallel_for(size_, kChunkElements, [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t number = begin / kChunkElements;
      visit(Chunk{.words = words_.as<std::uint64_t>() + begin / kWordBits,
                  .begin = begin,
                  .end = end,
                  .before = totals_[number],
                  .count = totals_[number + 1] - totals_[number]});
    });
  }

 private:
  static constexpr std::int64_t kChunkElements = 2 * kGrainElements;

  std::int64_t size_;
  Scratch words_;
  absl::InlinedVector<std::int64_t, 4> totals_;  // before each chunk, and then of all
};

// Calls `visit(i)` for each bit i that is set, from the lowest.
template <typename Visit>
void for_each_bit(std::uint64_t word, const Visit& visit) {
  for (; word != 0; word &= word - 1) visit(std::countr_zero(word));
}

// Writes the `chunk.count` positions where it is true.
void write_positions(const PackedMask::Chunk& chunk, std::int64_t* positions);

// The row-major positions of the elements that are not zero, rising, as 1-D int64.
Tensor true_positions(const Tensor& mask);

}  // namespace tessera::internal
