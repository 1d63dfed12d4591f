// The stand-ins for PTX's mbarrier, cp.async.bulk.tensor and wgmma. A copy poisons its target at
// once, and is made only when a thread waits for it. A product too runs when it is waited for.

#pragma once

#include <cstdint>

namespace cuda_stand_in {

// The address of a block's shared memory, with no more alignment than a GPU promises.
inline constexpr unsigned kSharedStart = 16;

// Where an address leads in rows that have the 128-byte swizzle.
constexpr unsigned swizzled(unsigned address) { return address ^ (address >> 3 & 0x70); }

// Aborts unless these bytes are within the block's shared memory.
unsigned char* shared_bytes_at(unsigned address, unsigned bytes);

void prepare_barrier(unsigned barrier, unsigned arrivals);
void arrive(unsigned barrier, unsigned expected_bytes);
void await_phase(unsigned barrier, unsigned parity);

// `map` is a CUtensorMap, and `corner` has five coordinates.
void start_box(unsigned target, const void* map, const int* corner, unsigned barrier);

// A thread's view of one wgmma with 64 rows and a depth of 16.
struct Product {
  bool is_float16;  // or else bfloat16
  bool adds = true;
  bool transposes_right = false;
  int columns;
  float* sums;
  const unsigned* left_registers = nullptr;  // or else `left` describes it
  std::uint64_t left = 0;
  std::uint64_t right;
};

void start_product(const Product& product);
void commit_products();
void await_products(int pending_groups);

}  // namespace cuda_stand_in
