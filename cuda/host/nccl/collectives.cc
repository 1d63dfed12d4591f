// A collective is work on its stream, and so runs only when something waits for that. Each rank
// then puts a piece of its array in shared memory, waits for the others, and reads theirs. So a
// test must read each result on all ranks, or one may wait for ever for another that has not run
// its part.

#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <thread>

#include "tessera/cuda/host/library.h"

namespace {

constexpr int kMostRanks = 8;
constexpr std::size_t kPieceBytes = 1 << 16;

struct Board {
  alignas(8) std::byte pieces[kMostRanks][kPieceBytes];
  std::atomic<std::int64_t> arrivals;
};

}  // namespace

struct ncclComm {  // NOLINT(readability-identifier-naming): NCCL's name
  void meet() {
    ++board->arrivals;
    goal += ranks;
    while (board->arrivals < goal) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  Board* board;
  int ranks;
  int rank;
  std::int64_t goal = 0;
};

namespace {

template <typename T>
T combine(T a, T b, ncclRedOp_t op) {
  if (op == ncclMin) return std::min(a, b);
  if (op == ncclMax) return std::max(a, b);
  return op == ncclSum ? a + b : a * b;
}

// Gives every rank the combination of the arrays of the ranks from `first` to `last`.
template <typename T>
ncclResult_t exchange(const void* from, void* to, std::size_t count, ncclRedOp_t op, int first,
                      int last, ncclComm_t comm, cudaStream_t stream) {
  if (!cuda_stand_in::is_device_memory(from, count * sizeof(T)) ||
      !cuda_stand_in::is_device_memory(to, count * sizeof(T)) || first < 0 || last >= comm->ranks) {
    return ncclInvalidArgument;
  }
  const cudaError_t status = cuda_stand_in::enqueue(stream, [=] {
    const auto piece_of = [&](int rank) { return reinterpret_cast<T*>(comm->board->pieces[rank]); };
    for (std::size_t start = 0; start < count; start += kPieceBytes / sizeof(T)) {
      const std::size_t length = std::min(count - start, kPieceBytes / sizeof(T));
      std::copy_n(static_cast<const T*>(from) + start, length, piece_of(comm->rank));
      comm->meet();
      T* const result = static_cast<T*>(to) + start;
      std::copy_n(piece_of(first), length, result);
      for (int rank = first + 1; rank <= last; ++rank) {
        for (std::size_t i = 0; i < length; ++i)
          result[i] = combine(result[i], piece_of(rank)[i], op);
      }
      comm->meet();
    }
  });
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t exchange_as(ncclDataType_t type, auto... arguments) {
  switch (type) {
    case ncclUint8:
      return exchange<std::uint8_t>(arguments...);
    case ncclInt32:
      return exchange<std::int32_t>(arguments...);
    case ncclInt64:
      return exchange<std::int64_t>(arguments...);
    case ncclFloat32:
      return exchange<float>(arguments...);
    case ncclFloat64:
      return exchange<double>(arguments...);
  }
  return ncclInvalidArgument;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidArgument ? "invalid argument" : "unhandled error";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const std::int64_t now = std::chrono::steady_clock::now().time_since_epoch().count();
  std::snprintf(id->internal, sizeof(id->internal), "/tessera-nccl-%d-%ld", getpid(), now);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  if (ranks > kMostRanks || rank < 0 || rank >= ranks) return ncclInvalidArgument;
  const int file = shm_open(id.internal, O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  if (file < 0) return ncclSystemError;
  void* const memory =
      ftruncate(file, sizeof(Board)) == 0
          ? mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
          : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return ncclSystemError;
  *comm = new ncclComm{.board = static_cast<Board*>(memory), .ranks = ranks, .rank = rank};
  (*comm)->meet();
  if (rank == 0) shm_unlink(id.internal);
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return exchange_as(type, from, to, count, op, 0, comm->ranks - 1, comm, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  return exchange_as(type, from, to, count, ncclSum, root, root, comm, stream);
}
