// ForgetBackwardStep in operators, for a backward pass that is being recorded. The graph has the
// same few nodes for any number of steps.

#include "tessera/core/internal/copy.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/internal/decayed_sum.h"
#include "tessera/ops/internal/gated.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/recurrent/forget_mult_unfused.gen.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/to.h"

namespace tessera::internal {

ForgetMultBackwardUnfusedResult forget_mult_backward_unfused_composite(
    const Tensor& grad_output, const Tensor& f, const Tensor& z, const Tensor& c0, const Tensor& c,
    bool wants_f, bool wants_z, bool wants_c0) {
  const auto widened = [](const Tensor& x) { return to(x, compute_dtype(x.dtype())); };
  const auto first_time = [](const Tensor& x) { return slice(x, 0, {.end = 1}); };
  const Tensor gate = widened(f);
  const Tensor kept = 1 - gate;
  const Tensor total = f.size(0) == 0 ? widened(grad_output)
                                      : decayed_sum(widened(grad_output),
                                                    slice(kept, 0, {.start = 1}), /*reverse=*/true);
  ForgetMultBackwardUnfusedResult result;
  if (wants_f) {
    const Tensor start = c0.defined() ? c0 : allocate_zeros({}, f.options());
    const Tensor previous = cat({expand(start, first_time(f).sizes()), slice(c, 0, {.end = -1})});
    result.for_f = gated(total, widened(z) * 0.5 - widened(previous) * 0.5) * 2;
  }
  if (wants_z) result.for_z = gated(gate, total);
  if (wants_c0) result.for_c0 = gated(first_time(kept), first_time(total));
  return result;
}

}  // namespace tessera::internal
