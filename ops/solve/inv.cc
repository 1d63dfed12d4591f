#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/solve/batched_lu.h"
#include "tessera/ops/solve/inv.gen.h"
#include "tessera/ops/solve/stack.h"

namespace tessera::internal {

Tensor inverse_kernel(const Tensor& matrices) {
  lu::check_square(matrices);
  Tensor result = allocate(matrices.sizes(), matrices.options());
  lu::compute(lu::Task::kInverse, result, matrices);
  return result;
}

}  // namespace tessera::internal
