// wgmma, as each warp's products of fragments.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "tessera/cuda/host/devices.h"
#include "tessera/cuda/host/grid.h"
#include "tessera/cuda/host/tensor_cores.h"
#include "tessera/cuda/host/warpgroups/instructions.h"

namespace cuda_stand_in {
namespace {

// The products that a thread has started.
struct Queue {
  std::deque<std::vector<Product>> groups;
  std::vector<Product> uncommitted;
};

Queue& own_queue() {
  static auto& queues = *new std::vector<Queue>(kMaxBlockThreads);
  return queues[running_thread()];
}

// A factor in shared memory, as its descriptor gives it.
class Factor {
 public:
  Factor(std::uint64_t descriptor, bool is_transposed)
      : start_(field(descriptor, 0)),
        leading_(field(descriptor, 16)),
        stride_(field(descriptor, 32)),
        is_transposed_(is_transposed) {
    if (descriptor >> 62 != 1) die_in_kernel("the stand-in knows only the 128-byte swizzle");
  }

  // The elements at `depth` and `depth + 1`, of a row of the left factor or a column of the right.
  unsigned pair(unsigned line, unsigned depth) const {
    return element(line, depth) | element(line, depth + 1) << 16;
  }

 private:
  static unsigned field(std::uint64_t descriptor, int bit) {
    return (descriptor >> bit & 0x3fff) * 16;
  }

  unsigned element(unsigned line, unsigned depth) const {
    const unsigned row = is_transposed_ ? depth : line;
    const unsigned column = is_transposed_ ? line : depth;
    const unsigned offset =
        row / 8 * stride_ + row % 8 * 128 + column / 64 * leading_ + column % 64 * 2;
    std::uint16_t bits = 0;
    std::memcpy(&bits, shared_bytes_at(swizzled(start_ + offset), sizeof(bits)), sizeof(bits));
    return bits;
  }

  unsigned start_;
  unsigned leading_;
  unsigned stride_;
  bool is_transposed_;
};

void run(const Product& product) {
  const unsigned thread = running_thread();
  const unsigned line = thread % kWarpLanes / 4;
  const unsigned depth = thread % 4 * 2;
  unsigned a[4];
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = thread / kWarpLanes % 4 * 16 + i % 2 * 8 + line;
    a[i] = product.left_registers != nullptr
               ? product.left_registers[i]
               : Factor(product.left, false).pair(row, depth + i / 2 * 8);
  }
  if (!product.adds) std::fill_n(product.sums, product.columns / 2, 0.0F);
  const Factor right(product.right, product.transposes_right);
  for (int column = 0; column < product.columns; column += 8) {
    const unsigned b[] = {right.pair(column + line, depth), right.pair(column + line, depth + 8)};
    multiply_fragments(product.is_float16 ? MmaFormat::kFloat16 : MmaFormat::kBFloat16,
                       product.sums + column / 2, a, b);
  }
}

}  // namespace

void start_product(const Product& product) { own_queue().uncommitted.push_back(product); }

void commit_products() {
  Queue& queue = own_queue();
  queue.groups.push_back(std::exchange(queue.uncommitted, {}));
}

void await_products(int pending_groups) {
  Queue& queue = own_queue();
  for (; std::ssize(queue.groups) > pending_groups; queue.groups.pop_front()) {
    for (const Product& product : queue.groups.front()) run(product);
  }
}

}  // namespace cuda_stand_in
