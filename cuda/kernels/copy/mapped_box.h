// A dense block of memory to write, and for each of its elements the ones to read. The maps of
// remap and of its adjoint both take this form, so neither needs an atomic.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/cuda/kernels/offsets.h"
#include "tessera/ops/copy/runs.h"

namespace tessera::internal::cuda {

// Each position i in [begin, end) reads `count` elements: the one at the offset origin + i * step,
// and those that follow it along the axis.
template <typename Position>
struct MappedStretch {
  Position begin = 0;
  Position end = 0;
  std::int64_t count = 0;
  std::int64_t origin = 0;
  std::int64_t step = 0;
};

inline constexpr int kMaxStretches = 3;

struct MappedAxis {
  Divider size;
  int stretch_count = 0;
  MappedStretch<int> stretches[kMaxStretches];
  std::int64_t stride = 0;  // of the tensor that is read
};

struct MappedBox {
  static constexpr int kMaxRank = 8;  // repeat doubles the dimensions of an image

  int numel = 1;
  int rank = 0;
  MappedAxis axes[kMaxRank];  // fastest first
};

enum class MapDirection : std::uint8_t { kForward, kAdjoint };

// Cuts `written` into boxes, nearly always one, and calls `visit` with each and the offset of its
// first element. `maps` have the runs of `written`, or for the adjoint those of `read`.
void for_each_box(const Tensor& written, const Tensor& read, const DimMaps& maps,
                  MapDirection direction,
                  absl::FunctionRef<void(const MappedBox&, std::int64_t offset)> visit);

}  // namespace tessera::internal::cuda
