#include "tessera/cuda/kernels/indexing/targets.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/pieces.h"

namespace tessera::internal::cuda {
namespace {

bool continues(const Targets::Axis& inner, const Targets::Place& outer) {
  const std::int64_t size = inner.size.divisor();
  return outer.top == size * inner.strides.top && outer.index == size * inner.strides.index &&
         outer.values == size * inner.strides.values && outer.key == size * inner.strides.key;
}

}  // namespace

Targets targets_of(const IndexPairing& pairing, Numbering numbering) {
  const Tensor& index = pairing.index;
  DimVector dims;
  for (std::int64_t d = 0; d < index.dim(); ++d) {
    if (index.size(d) > 1 && !runs_along_rows(pairing, d)) dims.push_back(d);
  }
  std::ranges::sort(dims, {}, [&](std::int64_t d) {
    return numbering == Numbering::kByLine && d == pairing.dim ? -1 : index.stride(d);
  });

  const auto require = [&](bool fits) {
    check(fits, "an index of shape ", index.sizes(), " into ", pairing.range.rows,
          " rows is too large to write through on a GPU");
  };
  Targets targets = {.index = index.data_ptr(),
                     .range = pairing.range,
                     .row_stride = pairing.row_stride,
                     .keys = pairing.range.rows};
  for (const std::int64_t d : dims) {
    const std::int64_t size = index.size(d);
    require(size <= kPieceLimit / targets.count);
    targets.count *= static_cast<int>(size);
    const Targets::Place strides = {pairing.top.stride(d), index.stride(d),
                                    pairing.values.stride(d), d == pairing.dim ? 0 : targets.keys};
    if (d != pairing.dim) targets.keys *= size;
    if (targets.rank > 0 && continues(targets.axes[targets.rank - 1], strides)) {
      Divider& merged = targets.axes[targets.rank - 1].size;
      merged = Divider(merged.divisor() * size);
    } else {
      require(targets.rank < Targets::kMaxRank);
      targets.axes[targets.rank++] = {Divider(size), strides};
    }
  }
  targets.position_bits = std::bit_width<unsigned>(targets.count - 1);
  require(std::bit_width<Entry>(targets.keys) + targets.position_bits <=
          std::numeric_limits<Entry>::digits);
  return targets;
}

}  // namespace tessera::internal::cuda
