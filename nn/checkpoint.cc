#include "tessera/nn/checkpoint.h"

#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"

#include "tessera/autograd/internal/recompute.h"
#include "tessera/core/generator.h"
#include "tessera/core/internal/draw_log.h"
#include "tessera/core/internal/observer.h"
#include "tessera/nn/internal/recomputing.h"

namespace tessera::internal {

std::vector<Tensor> run_checkpointed(const Segment& segment, TensorList inputs) {
  refuse_tracing("is checkpointed");
  // Both runs must record the same nodes, and a plan would not know the second from the first.
  const Segment eager = [segment](TensorList tensors) {
    const absl::Cleanup restore = [outer = std::exchange(runs_eagerly, true)] {
      runs_eagerly = outer;
    };
    return segment(tensors);
  };
  const auto draws = std::make_shared<Draws>();
  const auto first = [&](TensorList tensors) {
    const DrawLog log(*draws);
    return eager(tensors);
  };
  // Operators repeat their draws from the log, which leaves the generator alone. A function that
  // reads the generator finds it as it was at the start.
  const GeneratorState start = default_generator().state();
  const auto again = [eager, draws, start](TensorList same_inputs) {
    const absl::Cleanup restore = [now = default_generator().state(), outer = is_recomputing] {
      default_generator().set_state(now);
      is_recomputing = outer;
    };
    default_generator().set_state(start);
    is_recomputing = true;
    Draws repeated = *draws;  // passes over a retained graph may run side by side
    const DrawLog log(repeated);
    return eager(same_inputs);
  };
  return run_unsaved(first, again, inputs);
}

}  // namespace tessera::internal
