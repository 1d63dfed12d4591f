#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "tessera/jit/internal/passes.h"

namespace tessera::internal::jit {
namespace {

// How far up a store may move. Its block is alive for that much longer.
constexpr std::size_t kReach = 32;

// Each store is a stream of memory, and a processor prefetches only so many.
constexpr std::size_t kMaxStores = 32;

// A loop evaluates its terms recursively as it is built.
constexpr int kMaxDepth = 256;

// A step with all that it touches.
struct Placed {
  Step step;
  std::vector<Region> reads;
  std::vector<Region> writes;
};

class Merger {
 public:
  explicit Merger(Schedule& schedule) : schedule_(schedule) {}

  void add(Step step) {
    Placed next = describe(std::move(step));
    // A loop that joins none goes ahead of its neighbours, so that a later store which needs it can
    // still join those.
    std::size_t position = placed_.size();
    const std::size_t first = placed_.size() - std::min(placed_.size(), kReach);
    for (std::size_t i = placed_.size(); next.step.is_loop() && i-- > first;) {
      if (join(placed_[i], next)) return;
      if (must_precede(placed_[i], next)) break;
      if (placed_[i].step.is_loop() && position == i + 1) position = i;
    }
    placed_.insert(placed_.begin() + position, std::move(next));
  }

  std::vector<Step> take_steps() {
    std::vector<Step> steps;
    steps.reserve(placed_.size());
    for (Placed& placed : placed_) steps.push_back(std::move(placed.step));
    return steps;
  }

 private:
  Placed describe(Step step) const {
    std::vector<Region> reads = schedule_.reads_of(step);
    std::vector<Region> writes = schedule_.writes_of(step);
    return {std::move(step), std::move(reads), std::move(writes)};
  }

  bool meet(ListRef<Region> some, ListRef<Region> others) const {
    return std::ranges::any_of(some, [&](const Region& one) {
      return std::ranges::any_of(
          others, [&](const Region& other) { return schedule_.may_intersect(one, other); });
    });
  }

  bool must_precede(const Placed& first, const Placed& second) const {
    return meet(first.writes, second.reads) || meet(first.writes, second.writes) ||
           meet(first.reads, second.writes);
  }

  // The term that `loop` stores at just these elements.
  static std::optional<int> stored_at(const Step& loop, const Region& region) {
    for (const Store& store : loop.stores) {
      if (!store.is_sum && store.region == region) return store.term;
    }
    return std::nullopt;
  }

  // What `next` loads of the loop's results, it takes from their terms.
  bool join(Placed& earlier, const Placed& next) {
    Step& loop = earlier.step;
    if (!loop.is_loop() || loop.shape() != next.step.shape() || loop.stores.size() == kMaxStores ||
        schedule_.device_of(loop) != schedule_.device_of(next.step) ||
        meet(earlier.reads, next.writes) || meet(earlier.writes, next.writes)) {
      return false;
    }
    for (const Region& read : next.reads) {
      if (meet(earlier.writes, read) && !stored_at(loop, read)) return false;
    }
    Store store = next.step.stores.front();
    store.term = schedule_.terms.rewrite(store.term, [&](Term term) {
      const std::optional<int> stored =
          term.kind == Term::Kind::kLoad
              ? stored_at(loop, {term.block, term.layout_over(loop.shape())})
              : std::nullopt;
      return stored ? *stored : schedule_.terms.add(std::move(term));
    });
    if (schedule_.terms.depth(store.term) > kMaxDepth) return false;
    earlier.reads.insert(earlier.reads.end(), next.reads.begin(), next.reads.end());
    earlier.writes.push_back(store.region);
    loop.stores.push_back(std::move(store));
    return true;
  }

  Schedule& schedule_;
  std::vector<Placed> placed_;
};

}  // namespace

void merge_loops(Schedule& schedule) {
  for (Pass* const pass : {&schedule.forward, &schedule.backward}) {
    Merger merger(schedule);
    for (Step& step : pass->steps) merger.add(std::move(step));
    pass->steps = merger.take_steps();
  }
}

}  // namespace tessera::internal::jit
