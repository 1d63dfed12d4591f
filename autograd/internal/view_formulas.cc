#include "tessera/autograd/internal/view_formulas.h"

#include <utility>
#include <vector>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/as_strided.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/internal/restride.h"

namespace tessera::internal {

Formula strided_view_formula(Geometry base, Geometry view) {
  return [base = std::move(base), view = std::move(view)](const BackwardStep& step) {
    step.give(0, restride(step.grad(0), view.strides(), view.storage_offset(), base.sizes(),
                          base.strides(), base.storage_offset(), /*to_source=*/true));
  };
}

Formula write_to_view_formula(Geometry base, Geometry view, Formula write) {
  return [base = std::move(base), view = std::move(view),
          write = std::move(write)](const BackwardStep& step) {
    // Outside the view the gradient passes through. Reusing its memory makes a run of writes to
    // slices cost what the slices do.
    Tensor whole = std::move(step.grad(0));
    if (whole.strides() != base.strides() || !claim(whole)) {
      whole = copy_(allocate_strided(base.sizes(), base.strides(), base.options()), whole);
    }
    {
      const Tensor region = as_strided(whole, view.sizes(), view.strides(),
                                       view.storage_offset() - base.storage_offset());
      Tensor after = clone(region);
      Tensor before;
      std::vector<GradientSink> sinks = step.sinks().to_vector();
      if (step.needs(0)) sinks[0] = {.sum = &before, .geometry = &view};
      write(BackwardStep(step.node(), &after, sinks));
      if (!step.needs(0)) return;
      copy_(region, before.defined() ? before : allocate_zeros_like(view));
    }
    step.give(0, std::move(whole));
  };
}

}  // namespace tessera::internal
