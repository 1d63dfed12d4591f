// A trace as steps on blocks of memory. A step calls a kernel, or is a loop that stores terms.

#pragma once

#include <vector>

#include "tessera/jit/internal/terms.h"
#include "tessera/jit/internal/trace.h"

namespace tessera::internal::jit {

// The first blocks are the trace's buffers, by number. The others hold temporaries.
struct Block {
  TensorOptions options;
  Layout layout;
};

// A view of a block, or with kNone an undefined tensor.
struct Region {
  friend bool operator==(const Region&, const Region&) = default;

  int block = kNone;
  Layout layout = {};
  bool is_number = false;
};

// The region has the loop's shape. That of a sum has stride 0 along the axes that are summed.
struct Store {
  Region region;
  int term;
  bool is_sum = false;
};

struct Step {
  bool is_loop() const { return call == nullptr; }
  const Dims& shape() const { return stores.front().region.layout.sizes; }

  const Call* call = nullptr;
  std::vector<Region> inputs = {};
  std::vector<int> results = {};  // the block that each fills; kNone for a view

  std::vector<Store> stores = {};
};

struct Pass {
  std::vector<Step> steps;
  std::vector<Region> outputs;  // of the function, or the gradient of each input
};

struct Schedule {
  // A new block with no gaps, whose axes lie in the order of `like`. Returns all of it.
  Region add_block(const Layout& like, TensorOptions options);

  // Where a loop runs. One on a GPU may also load single elements from the CPU.
  Device device_of(const Step& loop) const {
    return blocks[loop.stores.front().region.block].options.device;
  }

  bool may_intersect(const Region& a, const Region& b) const;

  // All that a loop evaluates, each once and after its operands.
  std::vector<int> terms_of(const Step& loop) const;

  std::vector<Region> loads_of(int term, IntList shape) const;
  std::vector<Region> reads_of(const Step& step) const;
  std::vector<Region> writes_of(const Step& step) const;

  Terms terms;
  std::vector<Block> blocks;
  Pass forward;
  Pass backward;
};

}  // namespace tessera::internal::jit
