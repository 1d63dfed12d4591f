#include "tessera/nn/parallel/distributed_data_parallel.h"

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/nn/parallel/internal/replica.h"
#include "tessera/nn/parallel/internal/shared_pass.h"

namespace tessera::parallel {

using internal::distributed::Replica;

DistributedDataParallel::DistributedDataParallel(nn::Module& module,
                                                 const DistributedDataParallelOptions& options) try
    : replica_(std::make_shared<Replica>(module, options)) {
  internal::distributed::attach(replica_);
} catch (const Error& error) {
  internal::rethrow_from("DistributedDataParallel", error);
}

DistributedDataParallel::~DistributedDataParallel() { internal::distributed::detach(replica_); }

DistributedDataParallel::NoSyncGuard DistributedDataParallel::no_sync(bool enabled) const {
  return NoSyncGuard(enabled ? replica_ : nullptr);
}

DistributedDataParallel::NoSyncGuard::NoSyncGuard(std::shared_ptr<Replica> replica)
    : replica_(std::move(replica)) {
  if (replica_) ++replica_->pauses;
}

DistributedDataParallel::NoSyncGuard::~NoSyncGuard() {
  if (replica_) --replica_->pauses;
}

}  // namespace tessera::parallel
