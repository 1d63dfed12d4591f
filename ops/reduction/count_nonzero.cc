#include "tessera/core/internal/isa.h"
#include "tessera/ops/reduction/count_nonzero.gen.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/summation_cpu.h"
#include "tessera/ops/reduction/summation_gpu.h"

namespace tessera::internal {

Tensor count_nonzero_kernel(const Tensor& input, IntList dim) {
  const ReducedShape shape(input.sizes(), dim);
  if (input.is_cuda()) return cuda::sum_elements(input, shape, DType::kInt64, DType::kBool);
  const DType dtype = shape.count() <= kMaxFloat32Count ? DType::kFloat32 : DType::kInt64;
  const SumKernels kernels = with_isa([&](auto isa) { return sum_kernels_cpu(isa, dtype); });
  return reduce_tensors({&input}, shape, DType::kInt64,
                        {.dtype = dtype, .round_to = DType::kBool, .fold = kernels.fold});
}

}  // namespace tessera::internal
