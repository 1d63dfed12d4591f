// One pass of a schedule, ready to run. A block is allocated at its first use and freed after its
// last, so that later blocks get the same memory while it is still in the cache.

#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "tessera/autograd/internal/step.h"
#include "tessera/jit/internal/gpu_loop.h"
#include "tessera/jit/internal/loop.h"
#include "tessera/jit/internal/replay.h"

namespace tessera::internal::jit {

// A tensor for each block of a schedule, while that is in use.
using Frame = std::vector<Tensor>;

// The block's own tensor, if the region is all of it.
Tensor tensor_at(const Frame& frame, const Region& region);

// A block that holds the gradient of an input so far, and where that gradient goes.
struct Accumulator {
  int block;
  const GradientSink* sink;
};

class Program {
 public:
  // The blocks of `given` are in the frame at the start. Those of `kept`, and the pass's outputs,
  // are there at the end. A given one that is undefined stands for zeros, which are made at its
  // first use. The program points into the schedule.
  Program(const Schedule& schedule, const Pass& pass, std::vector<bool> given,
          std::vector<bool> kept);

  // Gradients must be off.
  void run(Frame& frame, ListRef<Accumulator> accumulators = {}) const;

 private:
  struct Stage {
    const Step* step;
    std::optional<Loop> loop = std::nullopt;
    std::unique_ptr<const GpuLoop> gpu_loop = nullptr;
    std::vector<int> allocated = {};
    std::vector<int> first_given = {};
    std::vector<int> freed = {};
    int updated = kNone;      // the block that a call writes in place
    int later_updates = 0;    // of that block
    std::size_t turning = 1;  // the stages from this one on that may run in either order
  };

  void count_updates();
  void find_turning_stages(const std::vector<bool>& given);
  void run(Frame& frame, const Stage& stage, ListRef<Accumulator> accumulators) const;
  void allocate(Frame& frame, const std::vector<int>& blocks) const;
  void zero_if_missing(Frame& frame, const std::vector<int>& blocks) const;
  void call(Frame& frame, const Step& step) const;
  void call(Frame& frame, const Stage& stage, ListRef<Accumulator> accumulators) const;

  const Schedule& schedule_;
  std::vector<Stage> stages_;
  std::vector<int> never_written_;  // outputs that are as `empty` made them
  std::vector<int> passed_on_;      // outputs that were given, and that no step uses
  bool turns_ = false;
  mutable std::atomic<bool> ran_backwards_ = false;
};

}  // namespace tessera::internal::jit
