// Adaptive average pooling is a mean if the result has one element per plane, and otherwise the
// resize that interpolate calls area.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "tessera/core/internal/check.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/movedim.h"
#include "tessera/ops/pooling/adaptive_avg_pool.gen.h"
#include "tessera/ops/pooling/geometry.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {
namespace {

Tensor mean_of_planes(const Tensor& input, std::int64_t axes) {
  const bool channels_last =
      input.dim() == axes + 2 && suggested_format(input) != MemoryFormat::kContiguousFormat;
  DimVector dims(axes);
  std::iota(dims.begin(), dims.end(), channels_last ? 1 : input.dim() - axes);
  if (!channels_last) return mean(input, dims, {.keepdim = true});
  // This way round, the strides of the result remember the format for the operators that follow.
  return movedim(mean(movedim(input, 1, -1), dims, {.keepdim = true}), -1, 1);
}

}  // namespace

Tensor adaptive_avg_pool_composite(const Tensor& input, std::int64_t axes, IntList output_size) {
  check(input.is_floating_point(), "input must be floating point, got ", input.dtype());
  pooling::check_rank(input.sizes(), axes);
  check(output_size.size() == 1 || std::ssize(output_size) == axes,
        "output_size must have one value", axes == 1 ? "" : ", or one for each spatial dimension",
        ", got ", output_size);
  check(std::ranges::min(output_size) >= 0, "output_size must not be negative, got ", output_size);
  if (std::ranges::count(output_size, 1) == std::ssize(output_size)) {
    return mean_of_planes(input, axes);
  }
  check(std::ranges::count(input.sizes().last(axes), 0) == 0,
        "input must have no empty spatial dimension, got shape ", input.sizes());
  const InterpolateOptions area = {.mode = InterpolateMode::kArea};
  if (input.dim() == axes + 2) return interpolate(input, output_size, area);
  return squeeze(interpolate(unsqueeze(input, 0), output_size, area), 0);
}

}  // namespace tessera::internal
