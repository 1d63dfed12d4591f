#include <algorithm>
#include <ranges>
#include <utility>

#include "tessera/jit/internal/passes.h"

namespace tessera::internal::jit {

void remove_dead_steps(const Trace& trace, Schedule& schedule) {
  std::vector<bool> is_live(schedule.blocks.size());
  for (const int buffer : trace.inputs) is_live[buffer] = true;
  const auto is_needed = [&](const Region& region) -> bool { return is_live[region.block]; };

  for (Pass* const pass : {&schedule.backward, &schedule.forward}) {
    for (const Region& output : pass->outputs) {
      if (output.block != kNone) is_live[output.block] = true;
    }
    std::vector<Step> kept;
    for (Step& step : std::views::reverse(pass->steps)) {
      std::erase_if(step.stores, [&](const Store& store) { return !is_needed(store.region); });
      const bool has_effect = !step.is_loop() && (step.call->is_random || step.call->is_check());
      if (!has_effect && std::ranges::none_of(schedule.writes_of(step), is_needed)) continue;
      for (const Region& region : schedule.reads_of(step)) is_live[region.block] = true;
      kept.push_back(std::move(step));
    }
    std::ranges::reverse(kept);
    pass->steps = std::move(kept);
  }
}

}  // namespace tessera::internal::jit
