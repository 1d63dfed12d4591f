// Every call to NCCL. A process has one communicator, on one GPU, with a stream of its own.

#pragma once

#include <array>
#include <cstddef>

#include "tessera/core/internal/cuda_entry.h"
#include "tessera/core/internal/cuda_streams.h"
#include "tessera/core/tensor.h"
#include "tessera/nn/parallel/collectives.h"

namespace tessera::internal::cuda {

// One rank makes it, and all open the communicator with it.
using NcclId = std::array<std::byte, 128>;

TESSERA_CUDA_ENTRY StreamId new_nccl_stream(Device device);
TESSERA_CUDA_ENTRY NcclId new_nccl_id();
TESSERA_CUDA_ENTRY void open_nccl(StreamId stream, const NcclId& id, int rank, int size);

// These queue their work on that stream. The arguments are as for Group's functions.
TESSERA_CUDA_ENTRY void nccl_all_reduce(const Tensor& tensor, parallel::ReduceOp op);
TESSERA_CUDA_ENTRY void nccl_broadcast(const Tensor& tensor, int src);

}  // namespace tessera::internal::cuda
