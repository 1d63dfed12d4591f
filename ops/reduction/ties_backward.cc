#include "tessera/ops/count_nonzero.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/internal/is_tie.h"
#include "tessera/ops/reduction/kept_dims.h"
#include "tessera/ops/reduction/ties_backward.gen.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"

namespace tessera::internal {

Tensor ties_backward_composite(const Tensor& grad_output, const Tensor& input, const Tensor& output,
                               IntList dim, bool nans_tie) {
  const DimVector kept = kept_sizes(input.sizes(), dim);
  const Tensor extreme = reshape(detach(output), kept);
  const Tensor ties = is_tie(input, extreme);
  // A 16-bit float could not hold the count.
  const Tensor wide = to(reshape(grad_output, kept), compute_dtype(grad_output.dtype()));
  const Tensor share = to(wide / reshape(count_nonzero(ties, dim), kept), grad_output.dtype());
  if (nans_tie) return where(ties, share, 0);
  const Tensor is_number = eq(extreme, extreme);
  return where(ties, where(is_number, share, extreme), where(is_number, 0, extreme));
}

}  // namespace tessera::internal
