#include "tessera/nn/parallel/internal/group.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/host.h"
#include "tessera/core/threads.h"
#include "tessera/nn/parallel/internal/nccl.h"

namespace tessera::internal::distributed {
namespace {

using parallel::ReduceOp;

// A caller has nothing else to do, and ranks with short steps arrive within this of each other. The
// background thread takes its time from the backward pass.
constexpr std::chrono::microseconds kCallerSpin(1000);
constexpr std::chrono::microseconds kBackgroundSpin(20);

constexpr std::string_view kDisagreement = "the ranks differ: ";

// The line that `position` is in.
std::string_view line_at(std::string_view text, std::size_t position) {
  text.remove_prefix(text.substr(0, position).rfind('\n') + 1);  // npos + 1 is 0
  return text.empty() ? "has nothing more" : text.substr(0, text.find('\n'));
}

std::string first_difference(const std::vector<std::string>& statements) {
  const std::string& first = statements[0];
  const auto other =
      std::ranges::find_if(statements, [&](const std::string& text) { return text != first; });
  if (other == statements.end()) return "they run different builds of the program";
  const std::size_t position = std::ranges::mismatch(first, *other).in1 - first.begin();
  return concat("rank 0 ", line_at(first, position), ", but rank ", other - statements.begin(), " ",
                line_at(*other, position));
}

// Each pool would otherwise have a spinning thread for every core.
void share_cores(int sharers) {
  const char* const chosen = std::getenv("TESSERA_NUM_THREADS");
  if (sharers == 1 || (chosen != nullptr && *chosen != '\0')) return;
  const int cores = available_cores();
  if (get_num_threads() == cores) set_num_threads(std::max(1, cores / sharers));
}

}  // namespace

Group& Group::get() {
  static auto* const group = new Group;  // needed until the very end of the process
  return *group;
}

Group::Group() {
  if (!MpiWorld::exists()) return;
  place_ = mpi_.emplace([] { get().leave(); }).place();
  share_cores(place_.core_sharers);
}

void Group::agree(std::string_view statement) {
  if (size() == 1) return;
  check(!has_left_, "this rank has already left the job");
  wait();
  compare(statement, kCallerSpin);
}

void Group::compare(std::string_view statement, std::chrono::microseconds spin) {
  if (mpi_->all_equal(std::hash<std::string_view>()(statement), spin)) return;
  ++disagreements_;
  fail(kDisagreement, first_difference(mpi_->all_gather(statement)));
}

// Answers the calls of the other ranks, each of which then throws, until those have ended too.
void Group::leave() noexcept {
  const auto turn = take_turn();
  while (!has_left_) {
    try {
      agree("has ended");
      has_left_ = true;
    } catch (const Error& error) {
      has_left_ = !error.cause().starts_with(kDisagreement);  // an error of MPI's own is final
    }
  }
}

void Group::need_nccl() {
  if (has_nccl_) return;
  cuda::NcclId id = rank() == 0 ? cuda::new_nccl_id() : cuda::NcclId();
  mpi_->broadcast(id, 0);
  cuda::open_nccl(stream_, id, rank(), size());
  has_nccl_ = true;
}

void Group::reduce(const Tensor& tensor, ReduceOp op) {
  if (!tensor.is_cuda()) {
    return mpi_->all_reduce(tensor.data_ptr(), tensor.numel(), tensor.dtype(), op);
  }
  need_nccl();
  cuda::nccl_all_reduce(tensor, op);
}

void Group::all_reduce(const Tensor& tensor, ReduceOp op) {
  if (size() == 1 || tensor.numel() == 0) return;
  follow_current_stream(tensor.device());
  reduce(tensor, op);
  rejoin_current_stream(tensor.device());
}

void Group::broadcast(const Tensor& tensor, int src) {
  if (size() == 1 || tensor.numel() == 0) return;
  if (!tensor.is_cuda()) {
    const auto bytes = static_cast<std::size_t>(tensor.numel() * tensor.element_size());
    return mpi_->broadcast({static_cast<std::byte*>(tensor.data_ptr()), bytes}, src);
  }
  follow_current_stream(tensor.device());
  need_nccl();
  cuda::nccl_broadcast(tensor, src);
  rejoin_current_stream(tensor.device());
}

void Group::start_sum(std::string statement, Tensor tensor) {
  background_.push([this, statement = std::move(statement), tensor = std::move(tensor)] {
    compare(statement, kBackgroundSpin);
    reduce(tensor, ReduceOp::kSum);
  });
}

cuda::StreamId Group::stream(Device device) {
  if (!device.is_cuda()) return {};
  if (!stream_.device.is_cuda()) stream_ = cuda::new_nccl_stream(device);
  check(device == stream_.device, "a rank can use one GPU for collectives, and rank ", rank(),
        " has used ", stream_.device, ", got a tensor on ", device);
  return stream_;
}

void Group::follow_current_stream(Device device) {
  if (device.is_cuda()) cuda::order_after(stream(device), cuda::current_stream(device));
}

void Group::rejoin_current_stream(Device device) {
  if (device.is_cuda()) cuda::order_after(cuda::current_stream(device), stream(device));
}

void Ballot::count() {
  if (votes_.empty()) return;
  Group::get().all_reduce(from_blob(votes_.data(), {std::ssize(votes_)}), ReduceOp::kMin);
}

std::optional<int> Ballot::next() {
  const std::int32_t vote = votes_.at(read_++);
  return vote == kNobody ? std::nullopt : std::optional<int>(vote);
}

}  // namespace tessera::internal::distributed
