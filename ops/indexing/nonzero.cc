#include "tessera/ops/nonzero.h"

#include <cstdint>
#include <vector>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/indexing/nonzero.gen.h"
#include "tessera/ops/indexing/positions.h"
#include "tessera/ops/indexing/positions_cpu.h"
#include "tessera/ops/indexing/positions_gpu.h"
#include "tessera/ops/unbind.h"

namespace tessera::internal {

// The coordinates along each dimension are contiguous. The last start as the row-major positions.
Tensor nonzero_kernel(const Tensor& input) {
  if (input.is_cuda())
    return cuda::true_coordinates(as_contiguous(input, DType::kBool), input.sizes());
  const PackedMask mask(input);
  const std::int64_t count = mask.count();
  Tensor result = allocate_strided({count, input.dim()}, {1, count},
                                   {.dtype = DType::kInt64, .device = input.device()});
  if (result.numel() == 0) return result;
  mask.for_each_chunk([&](const PackedMask::Chunk& chunk) {
    std::int64_t* column = result.data<std::int64_t>() + (input.dim() - 1) * count + chunk.before;
    write_positions(chunk, column);
    for (std::int64_t d = input.dim() - 1; d > 0; --d, column -= count) {
      with_isa([&](auto isa) {
        divide_positions_cpu(isa, column, column - count, chunk.count, input.size(d));
      });
    }
  });
  return result;
}

std::vector<Tensor> nonzero_composite(const Tensor& input, bool as_tuple) {
  if (!as_tuple) return {nonzero(input)};
  if (input.dim() <= 1) return {true_positions(input)};
  return unbind(nonzero(input), 1);
}

}  // namespace tessera::internal
