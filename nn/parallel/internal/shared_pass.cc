// A pass that averages makes the same calls on every rank, whatever its graph is and whether or not
// it fails:
//
//   1. The ranks compare their models, and vote on the buckets that any of them will add to.
//   2. Those are summed in one fixed order, each as soon as this rank has nothing more for it.
//   3. The ranks vote on whose pass has failed, and on who has which gradient.
//   4. All throw, or all take the averages.

#include "tessera/nn/parallel/internal/shared_pass.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"

#include "tessera/autograd/internal/engine.h"
#include "tessera/core/internal/check.h"

namespace tessera::internal::distributed {
namespace {

struct Attached {
  std::mutex mutex;
  std::vector<std::shared_ptr<Replica>> replicas;  // the newest first, as a pass meets them
};

Attached& attached() {
  static auto* const instance = new Attached;  // a static DistributedDataParallel may go later
  return *instance;
}

// A pass, together with those that its hooks and custom functions start.
class SharedPass final : public GradListener {
 public:
  explicit SharedPass(const BackwardRequest& request) : request_(request) {}

  void run() {
    try {
      run_backward(request_, *this);
    } catch (...) {
      tell_of_failure();
      throw;
    }
    finish(/*failed=*/false);
  }

  void expect(ListRef<const GradCell*> cells) override {
    if (has_begun_) return;
    begin(cells);
    const auto is_reached = [](Replica* replica) { return replica->gradients().expects_any(); };
    check(!request_.create_graph || std::ranges::none_of(averaged_, is_reached),
          "the averages of DistributedDataParallel cannot be differentiated, so create_graph must "
          "be false; use autograd::grad");
  }

  void accumulated(const GradCell& cell) override {
    for (const auto& replica : concerned_) replica->gradients().note(cell);
    for (Replica* const replica : averaged_) {
      if (!replica->gradients().send_full(/*keeps_last=*/replica == averaged_.back())) break;
    }
  }

 private:
  void begin(ListRef<const GradCell*> cells) {
    has_begun_ = true;
    {
      const std::scoped_lock lock(attached().mutex);
      for (const auto& replica : attached().replicas) {
        if (replica->is_concerned(cells)) concerned_.push_back(replica);
      }
    }
    if (concerned_.empty()) return;
    turn_ = group_.take_turn();
    std::vector<Replica*> averaged;
    std::string statement = "starts a backward pass\n";
    for (const auto& replica : concerned_) {
      replica->refresh();
      if (replica->pauses > 0) continue;
      averaged.push_back(replica.get());
      statement += replica->layout() + "has no other tensor in that model\n";
    }
    if (averaged.empty()) return;

    group_.agree(statement);
    Ballot ballot;
    for (Replica* const replica : averaged) replica->gradients().propose(cells, ballot);
    ballot.count();
    for (Replica* const replica : averaged) replica->gradients().adopt(ballot);
    disagreements_ = group_.disagreements();
    averaged_ = std::move(averaged);
  }

  void finish(bool failed) {
    if (averaged_.empty()) return;
    group_.wait();
    check(group_.disagreements() == disagreements_,
          "the ranks made different collective calls during the pass");
    for (Replica* const replica : averaged_) replica->gradients().send_rest();

    Ballot ballot;
    ballot.cast(failed);
    for (const Replica* const replica : averaged_) replica->report(ballot);
    group_.agree("ends a backward pass");
    ballot.count();
    if (const std::optional<int> rank = ballot.next()) {
      fail("the pass has failed on rank ", *rank, ", so no gradient has been averaged");
    }
    for (Replica* const replica : averaged_) replica->learn(ballot);
    for (Replica* const replica : averaged_) replica->apply();
  }

  void tell_of_failure() noexcept try {
    if (!has_begun_) begin({});
    finish(/*failed=*/true);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the pass's own exception says more
  }

  const BackwardRequest& request_;
  Group& group_ = Group::get();
  std::unique_lock<std::recursive_mutex> turn_;
  std::vector<std::shared_ptr<Replica>> concerned_;
  std::vector<Replica*> averaged_;  // those of them that are not under `no_sync`
  std::int64_t disagreements_ = 0;
  bool has_begun_ = false;
};

constinit thread_local SharedPass* running = nullptr;

void run_shared(const BackwardRequest& request) {
  if (running != nullptr) return run_backward(request, *running);
  SharedPass pass(request);
  running = &pass;
  const absl::Cleanup reset = [] { running = nullptr; };
  pass.run();
}

}  // namespace

void attach(const std::shared_ptr<Replica>& replica) {
  const std::scoped_lock lock(attached().mutex);
  attached().replicas.insert(attached().replicas.begin(), replica);
  backward_wrapper = run_shared;
}

void detach(const std::shared_ptr<Replica>& replica) {
  const std::scoped_lock lock(attached().mutex);
  std::erase(attached().replicas, replica);
  if (attached().replicas.empty()) backward_wrapper = nullptr;
}

}  // namespace tessera::internal::distributed
