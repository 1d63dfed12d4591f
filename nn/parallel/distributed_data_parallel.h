// Trains one model on several ranks, each with its own data. See docs/distributed.md.
//
//   const parallel::DistributedDataParallel ddp(model);  // all ranks now have rank 0's weights
//   for (const nn::Batch& batch : loader) {
//     optimizer.zero_grad();
//     cross_entropy(model.forward(batch[0]), batch[1]).backward();  // averages over the ranks
//     optimizer.step();
//   }
//
// The model is called as before. While this object lives, a `backward` is a collective call if it
// reaches one of the model's parameters, or runs on the thread that made the object. So a rank
// whose loss reaches no parameter still takes part. `autograd::grad` stays local.

#pragma once

#include <memory>

#include "tessera/nn/module.h"
#include "tessera/nn/parallel/collectives.h"

namespace tessera {
namespace internal::distributed {

class Replica;

}  // namespace internal::distributed

namespace parallel {

struct DistributedDataParallelOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // Whether averaging also gives all ranks rank 0's value of each buffer that has changed.
  bool broadcast_buffers = true;
  // Gradients travel together until they fill this many MiB.
  double bucket_cap_mb = 25;
  // Whether a parameter may go without a gradient. It then counts as zero on that rank, and keeps
  // its `grad()` as it is if no rank has one. Otherwise `backward` throws on all ranks.
  bool find_unused_parameters = false;
};

class [[nodiscard]] DistributedDataParallel {
 public:
  class [[nodiscard]] NoSyncGuard {
   public:
    NoSyncGuard(const NoSyncGuard&) = delete;
    NoSyncGuard& operator=(const NoSyncGuard&) = delete;
    ~NoSyncGuard();

   private:
    friend DistributedDataParallel;

    explicit NoSyncGuard(std::shared_ptr<internal::distributed::Replica> replica);

    std::shared_ptr<internal::distributed::Replica> replica_;
  };

  // A collective call, which throws on all ranks if their modules or options differ. `module` must
  // outlive this object, and stay where it is.
  explicit DistributedDataParallel(nn::Module& module,
                                   const DistributedDataParallelOptions& options = {});
  DistributedDataParallel(const DistributedDataParallel&) = delete;
  DistributedDataParallel& operator=(const DistributedDataParallel&) = delete;
  ~DistributedDataParallel();

  // While the result lives, and if `enabled`, `backward` only adds to this rank's gradients. The
  // next `backward` without it averages the sums.
  NoSyncGuard no_sync(bool enabled = true) const;

 private:
  std::shared_ptr<internal::distributed::Replica> replica_;
};

}  // namespace parallel
}  // namespace tessera
