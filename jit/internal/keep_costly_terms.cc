#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "tessera/jit/internal/passes.h"

namespace tessera::internal::jit {
namespace {

// Keeping a term costs a store and a load of full size. It is worth that if it applies a costly
// function to something of full size, if it loads more than those two, or if it is long.
constexpr std::size_t kMostLoads = 2;
constexpr std::size_t kLongest = 16;

// A GPU computes while it waits for memory, so no function is costly there.
constexpr std::size_t kLongestOnGpu = 64;

// The terms of all loops of one shape and device.
class Keeper {
 public:
  Keeper(Schedule& schedule, const std::vector<bool>& is_steady, Device device)
      : schedule_(schedule), is_steady_(is_steady), device_(device) {}

  // Loops come in the order in which they run.
  void visit(Step& loop) {
    std::unordered_map<int, int> changed;
    for (Store& store : loop.stores) {
      const int original = std::exchange(store.term, change(store.term, loop, changed));
      const auto site = sites_.find(original);
      if (site != sites_.end() && site->second.loop == &loop && !store.is_sum &&
          is_steady_[store.region.block]) {
        site->second.region = store.region;
      }
    }
  }

 private:
  // Where a term was first computed, what it has become there, and where it is stored if it is.
  struct Site {
    Step* loop;
    int term;
    Region region = {};
  };

  // What computing a term again would take, down to the terms that are kept.
  struct Work {
    std::set<int> loads;
    std::set<int> computed;
    bool is_worth_keeping = false;
  };

  const Work& work_of(int number, IntList shape) {
    if (const auto found = work_.find(number); found != work_.end()) return found->second;
    const Term& term = schedule_.terms[number];
    Work work;
    if (term.kind == Term::Kind::kLoad && !term.layout_over(shape).repeats()) work.loads = {number};
    for (const int operand : term.operands) {
      const Work& below = work_of(operand, shape);
      if (below.is_worth_keeping) {
        work.loads.insert(operand);
      } else {
        work.loads.insert(below.loads.begin(), below.loads.end());
        work.computed.insert(below.computed.begin(), below.computed.end());
      }
    }
    if (term.is_computed()) {
      work.computed.insert(number);
      const bool is_cpu = device_.is_cpu();
      work.is_worth_keeping = (is_cpu && term.is_costly() && !work.loads.empty()) ||
                              work.loads.size() > kMostLoads ||
                              work.computed.size() > (is_cpu ? kLongest : kLongestOnGpu);
    }
    return work_[number] = std::move(work);
  }

  int load_from(Site& site, DType dtype) {
    if (site.region.block == kNone) {
      site.region = schedule_.add_block(site.loop->stores.front().region.layout,
                                        {.dtype = dtype, .device = device_});
      site.loop->stores.push_back({.region = site.region, .term = site.term});
    }
    return schedule_.terms.load(site.region.block, /*version=*/1, site.region.layout, dtype);
  }

  int change(int number, Step& loop, std::unordered_map<int, int>& changed) {
    if (!schedule_.terms[number].is_computed()) return number;
    if (const auto found = changed.find(number); found != changed.end()) return found->second;
    Term term = schedule_.terms[number];
    const auto site = sites_.find(number);
    if (site != sites_.end() &&
        (site->second.region.block != kNone || work_of(number, loop.shape()).is_worth_keeping)) {
      return changed[number] = load_from(site->second, term.dtype);
    }
    for (int& operand : term.operands) operand = change(operand, loop, changed);
    const int result = schedule_.terms.add(std::move(term));
    sites_.try_emplace(number, Site{.loop = &loop, .term = result});
    return changed[number] = result;
  }

  Schedule& schedule_;
  const std::vector<bool>& is_steady_;
  Device device_;
  std::unordered_map<int, Site> sites_;
  std::unordered_map<int, Work> work_;
};

// The blocks that are written once, and that the caller cannot change before the backward pass.
std::vector<bool> steady_blocks(const Trace& trace, const Schedule& schedule) {
  std::vector<int> writes(schedule.blocks.size());
  for (const Pass* const pass : {&schedule.forward, &schedule.backward}) {
    for (const Step& step : pass->steps) {
      for (const Region& region : schedule.writes_of(step)) ++writes[region.block];
    }
  }
  for (const int buffer : trace.inputs) ++writes[buffer];
  for (const Region& output : schedule.forward.outputs) {
    if (output.block != kNone && !trace.slopes.empty()) ++writes[output.block];
  }
  std::vector<bool> is_steady(writes.size());
  for (std::size_t block = 0; block < writes.size(); ++block) is_steady[block] = writes[block] == 1;
  return is_steady;
}

}  // namespace

void keep_costly_terms(const Trace& trace, Schedule& schedule) {
  const std::vector<bool> is_steady = steady_blocks(trace, schedule);
  std::map<std::tuple<Dims, DeviceType, int>, Keeper> keepers;
  for (Pass* const pass : {&schedule.forward, &schedule.backward}) {
    for (Step& step : pass->steps) {
      if (!step.is_loop()) continue;
      const Device device = schedule.device_of(step);
      const std::tuple kind(step.shape(), device.type(), device.index());
      keepers.try_emplace(kind, schedule, is_steady, device).first->second.visit(step);
    }
  }
}

}  // namespace tessera::internal::jit
