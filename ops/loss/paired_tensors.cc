#include "tessera/ops/loss/paired_tensors.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/loss/arguments.h"

namespace tessera::internal {

PairedTensors pair_up(std::string_view loss, const Tensor& input, const Tensor& target) {
  if (input.sizes() == target.sizes()) return {.input = input, .target = target};
  const DimVector sizes = common_sizes(input, target);
  warn(loss, ": target has shape ", target.sizes(), " but input has shape ", input.sizes(),
       ", so they broadcast to ", sizes, "; give them the same shape unless that is intended");
  const auto widen = [&](const Tensor& tensor) {
    return tensor.sizes() == IntList(sizes) ? tensor : expand(tensor, sizes);
  };
  return {.input = widen(input), .target = widen(target)};
}

}  // namespace tessera::internal
