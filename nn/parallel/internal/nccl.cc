#include "tessera/nn/parallel/internal/nccl.h"

#include <nccl.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>

#include "tessera/core/internal/check.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/cuda/internal/entries.h"

namespace tessera::internal::cuda {
namespace {

using parallel::ReduceOp;

struct Communicator {
  ncclComm_t handle = nullptr;
  Device device;
  cudaStream_t stream = nullptr;
  pid_t process = 0;
};

constinit Communicator communicator;

void check_nccl(ncclResult_t status, const char* call) {
  if (status == ncclSuccess) return;
  fail(call, " failed: ", ncclGetErrorString(status), ". ", ncclGetLastError(communicator.handle));
}

// The other ranks' kernels wait for those that are queued here. The communicator is not destroyed,
// since that may wait for a rank which has yet to learn that this one has ended.
void finish_at_exit(int status, void* /*argument*/) {
  if (status != 0 || getpid() != communicator.process) return;
  static_cast<void>(cudaSetDevice(communicator.device.index()));
  static_cast<void>(cudaStreamSynchronize(communicator.stream));
}

ncclDataType_t type_of(DType dtype) {
  if (is_floating_point(dtype)) return dtype == DType::kFloat32 ? ncclFloat32 : ncclFloat64;
  return dtype == DType::kInt32 ? ncclInt32 : ncclInt64;
}

ncclRedOp_t op_of(ReduceOp op) {
  if (op == ReduceOp::kMin) return ncclMin;
  if (op == ReduceOp::kMax) return ncclMax;
  return op == ReduceOp::kProduct ? ncclProd : ncclSum;
}

}  // namespace

// Its kernels should start as soon as a bucket is full, ahead of the rest of the backward pass.
StreamId new_nccl_stream(Device device) { return pooled_stream(device, /*high_priority=*/true); }

NcclId new_nccl_id() {
  ncclUniqueId id = {};
  check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return std::bit_cast<NcclId>(id);
}

void open_nccl(StreamId stream, const NcclId& id, int rank, int size) {
  const DeviceScope scope(stream.device);
  ncclComm_t handle = nullptr;
  check_nccl(ncclCommInitRank(&handle, size, std::bit_cast<ncclUniqueId>(id), rank),
             "ncclCommInitRank");
  communicator = {.handle = handle,
                  .device = stream.device,
                  .stream = static_cast<cudaStream_t>(stream.handle),
                  .process = getpid()};
  on_exit(finish_at_exit, nullptr);  // after CUDA's own handler, and so run before it
}

void nccl_all_reduce(const Tensor& tensor, ReduceOp op) {
  const DeviceScope scope(communicator.device);
  void* const data = tensor.data_ptr();
  check_nccl(ncclAllReduce(data, data, tensor.numel(), type_of(tensor.dtype()), op_of(op),
                           communicator.handle, communicator.stream),
             "ncclAllReduce");
}

void nccl_broadcast(const Tensor& tensor, int src) {
  const DeviceScope scope(communicator.device);
  void* const data = tensor.data_ptr();
  check_nccl(ncclBroadcast(data, data, tensor.numel() * tensor.element_size(), ncclUint8, src,
                           communicator.handle, communicator.stream),
             "ncclBroadcast");
}

}  // namespace tessera::internal::cuda
