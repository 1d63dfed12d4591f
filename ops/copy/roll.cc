// roll, and its inverse.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/copy/remap.h"
#include "tessera/ops/copy/roll.gen.h"

namespace tessera::internal {
namespace {

// `direction` is 1 or -1. A shift is reduced before it is negated or added, so none overflows.
void roll_into(const Tensor& result, const Tensor& input, IntList shifts, IntList dims,
               int direction) {
  DimVector totals(input.dim());
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::int64_t d = wrap_dim(dims[i], input.dim(), "dims");
    const std::int64_t size = input.size(d);
    if (size == 0) continue;
    const std::int64_t total = (totals[d] + direction * (shifts[i] % size)) % size;
    totals[d] = total < 0 ? total + size : total;
  }
  DimMaps maps(input.dim());
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    const std::int64_t rest = input.size(d) - totals[d];
    maps[d] = {{.length = totals[d], .first = rest}, {.length = rest}};
  }
  remap(result, untransposed(input, result.strides()), maps);
}

Tensor as_row(const Tensor& contiguous) {
  return make_alias(contiguous, contiguous.numel(), 1, contiguous.storage_offset());
}

Tensor rolled(const Tensor& input, IntList shifts, IntList dims, int direction) {
  if (dims.empty()) {
    check(shifts.size() == 1, "shifts must have one entry if there are no dims, got ", shifts);
    Tensor result = allocate(input.sizes(), input.options());
    roll_into(as_row(result), as_row(as_contiguous(input, input.dtype())), shifts, 0, direction);
    return result;
  }
  check(shifts.size() == dims.size(), "shifts and dims must have the same length, got ", shifts,
        " and ", dims);
  check(input.dim() > 0, "dims must be empty for a 0-dimensional input, got ", dims);
  Tensor result = allocate_in_format(input.sizes(), suggested_format(input), input.options());
  roll_into(result, input, shifts, dims, direction);
  return result;
}

}  // namespace

Tensor roll_kernel(const Tensor& input, IntList shifts, IntList dims) {
  return rolled(input, shifts, dims, 1);
}

Tensor unroll_kernel(const Tensor& input, IntList shifts, IntList dims) {
  return rolled(input, shifts, dims, -1);
}

}  // namespace tessera::internal
