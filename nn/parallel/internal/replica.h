// One rank's copy of a model: what a DistributedDataParallel holds.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tessera/nn/module.h"
#include "tessera/nn/parallel/distributed_data_parallel.h"
#include "tessera/nn/parallel/internal/gradient_buckets.h"

namespace tessera::internal::distributed {

class Replica {
 public:
  // Compares the ranks' modules, and gives them all the state of rank 0.
  Replica(const nn::Module& module, const parallel::DistributedDataParallelOptions& options);

  // Whether a pass on this thread, which is to add to `cells`, concerns the model.
  bool is_concerned(ListRef<const GradCell*> cells) const;

  // Catches up with tensors that have been frozen, thawed or replaced since the last pass.
  void refresh();

  // The tensors that take part, as lines for `agree`.
  std::string layout() const { return trained_layout_ + buffer_layout_; }

  GradientBuckets& gradients() { return *gradients_; }

  // The end of a pass that averages. `learn` throws for a parameter that must not go unused.
  void report(Ballot& ballot) const;
  void learn(Ballot& ballot);
  void apply();

  // The guards of `no_sync` that are alive.
  std::atomic<int> pauses = 0;

 private:
  struct BufferState {
    std::optional<std::uint32_t> shared_version;  // when all ranks last had the same elements
    bool differs = false;
  };

  void note_shared_buffers();

  const nn::Module& module_;
  const parallel::DistributedDataParallelOptions options_;
  const std::thread::id thread_ = std::this_thread::get_id();

  std::vector<nn::NamedTensor> trained_;
  std::string trained_layout_;
  std::unique_ptr<GradientBuckets> gradients_;
  bool has_gradients_ = false;

  std::vector<nn::NamedTensor> buffers_;  // none without `broadcast_buffers`
  std::string buffer_layout_;
  std::vector<BufferState> buffer_states_;
};

}  // namespace tessera::internal::distributed
