// This process's connection to the other ranks: MPI for tensors on the CPU, and NCCL on a GPU.
//
//   const auto turn = group.take_turn();
//   group.agree("calls broadcast on ...");
//   group.broadcast(tensor, 0);
//
// Both libraries hang or mix up data when ranks make different calls. So every exchange opens with
// `agree`, which is the same small call whatever follows. That includes the end of the program.

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/core/internal/cuda_streams.h"
#include "tessera/core/tensor.h"
#include "tessera/nn/parallel/collectives.h"
#include "tessera/nn/parallel/internal/mpi_world.h"
#include "tessera/nn/parallel/internal/work_queue.h"

namespace tessera::internal::distributed {

class Group {
 public:
  // Joins the job on first use.
  static Group& get();

  int rank() const { return place_.rank; }
  int size() const { return place_.size; }
  int local_rank() const { return place_.local_rank; }

  // A thread holds this while it uses anything below.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn() {
    return std::unique_lock(turn_);
  }

  // Waits for what has been started, and for all ranks to get here. Unless they make the same
  // statement, it throws on all of them. Each of its lines completes the sentence "Rank 0 ...".
  void agree(std::string_view statement);

  // How often that has thrown.
  std::int64_t disagreements() const { return disagreements_; }

  // In place, on contiguous tensors; on a GPU, in the order of the current stream. `all_reduce`
  // takes the dtypes that `compute_dtype` gives, and any `op` but kAvg.
  void all_reduce(const Tensor& tensor, parallel::ReduceOp op);
  void broadcast(const Tensor& tensor, int src);

  // Agrees and sums in the background; on a GPU, in the order of `stream` alone.
  void start_sum(std::string statement, Tensor tensor);

  // Returns once those sums are complete, or on a GPU queued. Throws what one of them has thrown.
  void wait() { background_.wait(); }

  // Throws for a GPU other than the first that has been used.
  void check_device(Device device) {
    if (size() > 1) stream(device);
  }

  // The stream of the collectives on `device`. For the CPU, one that stands for none.
  cuda::StreamId stream(Device device);

  // Makes that stream wait for the current one, and the other way round.
  void follow_current_stream(Device device);
  void rejoin_current_stream(Device device);

 private:
  Group();

  void compare(std::string_view statement, std::chrono::microseconds spin);
  void reduce(const Tensor& tensor, parallel::ReduceOp op);
  void need_nccl();
  void leave() noexcept;

  std::optional<MpiWorld> mpi_;
  Place place_;
  std::recursive_mutex turn_;
  WorkQueue background_;
  std::atomic<std::int64_t> disagreements_ = 0;
  cuda::StreamId stream_;
  bool has_nccl_ = false;
  bool has_left_ = false;
};

// Questions of yes or no, which all ranks answer in the same order.
class Ballot {
 public:
  void cast(bool yes) { votes_.push_back(yes ? Group::get().rank() : kNobody); }

  // A collective call, after `agree`.
  void count();

  // For each question in turn, the lowest rank that said yes.
  std::optional<int> next();

 private:
  static constexpr std::int32_t kNobody = INT32_MAX;

  std::vector<std::int32_t> votes_;
  std::size_t read_ = 0;
};

}  // namespace tessera::internal::distributed
