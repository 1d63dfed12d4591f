#include "tessera/nn/checkpoint.h"

#include "absl/cleanup/cleanup.h"

#include "tessera/autograd/internal/recompute.h"
#include "tessera/core/generator.h"
#include "tessera/nn/internal/recomputing.h"

namespace tessera::internal {

std::vector<Tensor> run_checkpointed(const Segment& segment, TensorList inputs) {
  const GeneratorState start = default_generator().state();
  const auto again = [segment, start](TensorList same_inputs) {
    const absl::Cleanup restore = [now = default_generator().state(), outer = is_recomputing] {
      default_generator().set_state(now);
      is_recomputing = outer;
    };
    default_generator().set_state(start);
    is_recomputing = true;
    return segment(same_inputs);
  };
  return run_unsaved(segment, again, inputs);
}

}  // namespace tessera::internal
