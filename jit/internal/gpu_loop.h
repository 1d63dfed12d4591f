// A fused loop for a GPU: a kernel that is written for it, and compiled when it first runs.

#pragma once

#include <memory>

#include "tessera/core/internal/cuda_entry.h"
#include "tessera/jit/internal/schedule.h"

namespace tessera::internal::jit {

class GpuLoop {
 public:
  virtual ~GpuLoop() = default;

  // Queues it on the current stream. `blocks` has a tensor for each block that it reads or writes.
  virtual void run(TensorList blocks) const = 0;
};

// The loop points into the schedule.
TESSERA_CUDA_ENTRY std::unique_ptr<GpuLoop> build_gpu_loop(const Schedule& schedule,
                                                           const Step& step);

}  // namespace tessera::internal::jit
