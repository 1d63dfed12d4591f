#include <algorithm>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>

#include "tessera/jit/internal/passes.h"

namespace tessera::internal::jit {
namespace {

class Reuser {
 public:
  Reuser(const Trace& trace, Schedule& schedule)
      : schedule_(schedule), uses_(schedule.blocks.size()), homes_(schedule.blocks.size()) {
    std::iota(homes_.begin(), homes_.end(), 0);
    std::size_t time = 0;
    for (const Pass* const pass : {&schedule.forward, &schedule.backward}) {
      for (const Step& step : pass->steps) {
        for (const Region& region : schedule.reads_of(step)) use(region.block, time);
        for (const Region& region : schedule.writes_of(step)) use(region.block, time);
        // A kernel may give one tensor as several results.
        for (const int block : step.results) {
          if (step.results.size() > 1) pin(block);
        }
        ++time;
      }
      for (const Region& region : pass->outputs) use(region.block, kForever);
    }
    for (std::size_t buffer = 0; buffer < trace.buffers.size(); ++buffer) {
      if (trace.buffers[buffer].role != Buffer::Role::kLocal) pin(static_cast<int>(buffer));
    }
  }

  void run() {
    std::size_t time = 0;
    for (Pass* const pass : {&schedule_.forward, &schedule_.backward}) {
      const std::size_t start = time;
      for (Step& step : pass->steps) {
        if (step.is_loop()) find_homes(step, start, time);
        move_in(step);
        ++time;
      }
      for (Region& region : pass->outputs) move_in(region.block);
    }
  }

 private:
  static constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

  // Steps are numbered through both passes.
  struct Uses {
    std::size_t first = kForever;
    std::size_t last = 0;
    bool is_pinned = false;  // it neither moves nor takes another in
  };

  void use(int block, std::size_t time) {
    if (block == kNone) return;
    uses_[block].first = std::min(uses_[block].first, time);
    uses_[block].last = std::max(uses_[block].last, time);
  }

  void pin(int block) {
    if (block != kNone) uses_[block].is_pinned = true;
  }

  // Whether `store` is the last to need `load`, in any order that evaluates operands first, and no
  // other term loads that block.
  bool consumes(const Step& loop, ListRef<int> all, const Store& store, int load) const {
    const Terms& terms = schedule_.terms;
    const std::vector<int> own = terms.closure(store.term);
    const auto is_other_reader = [&](int number) {
      return number != load && (terms[number].block == terms[load].block ||
                                (std::ranges::count(terms[number].operands, load) > 0 &&
                                 std::ranges::count(own, number) == 0));
    };
    return std::ranges::count(loop.stores, load, &Store::term) == 0 &&
           std::ranges::none_of(all, is_other_reader);
  }

  // What is saved for backward stays as it is, since that pass may run again.
  void find_homes(const Step& loop, std::size_t start_of_pass, std::size_t now) {
    const std::vector<int> all = schedule_.terms_of(loop);
    const auto is_stored = [&](int block) {
      return std::ranges::count(loop.stores, block,
                                [](const Store& store) { return store.region.block; });
    };
    for (const Store& store : loop.stores) {
      const int block = store.region.block;
      const Block& made = schedule_.blocks[block];
      if (store.is_sum || uses_[block].is_pinned || uses_[block].first != now ||
          is_stored(block) > 1 || store.region.layout != spread(made.layout) ||
          !is_dense(made.layout.sizes, made.layout.strides)) {
        continue;
      }
      for (const int number : all) {
        const Term& load = schedule_.terms[number];
        if (load.kind != Term::Kind::kLoad) continue;
        Uses& uses = uses_[load.block];
        const Block& dying = schedule_.blocks[load.block];
        if (uses.is_pinned || uses.first < start_of_pass || uses.first == now || uses.last != now ||
            is_stored(load.block) > 0 || dying.layout != made.layout ||
            dying.options.dtype != made.options.dtype ||
            dying.options.device != made.options.device ||
            load.layout_over(loop.shape()) != store.region.layout ||
            !consumes(loop, all, store, number)) {
          continue;
        }
        homes_[block] = homes_[load.block];
        uses.is_pinned = true;
        break;
      }
    }
  }

  void move_in(int& block) const {
    if (block != kNone) block = homes_[block];
  }

  void move_in(Step& step) {
    for (Region& region : step.inputs) move_in(region.block);
    for (Store& store : step.stores) {
      move_in(store.region.block);
      store.term = schedule_.terms.rewrite(store.term, [&](Term term) {
        move_in(term.block);
        return schedule_.terms.add(std::move(term));
      });
    }
  }

  Schedule& schedule_;
  std::vector<Uses> uses_;
  std::vector<int> homes_;  // of each block: that whose memory it has
};

}  // namespace

void reuse_blocks(const Trace& trace, Schedule& schedule) { Reuser(trace, schedule).run(); }

}  // namespace tessera::internal::jit
