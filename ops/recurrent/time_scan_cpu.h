// The kernel behind time_scan.h.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal {

// The functors of forget_unit.h.
enum class ScanStep : std::uint8_t { kForget, kForgetBackward, kDecayedSum };

inline constexpr int kMaxScanOperands = 6;

struct ScanBlock {
  ScanStep step;
  DType dtype;  // of everything here: float32 or float64
  std::int64_t times;
  std::int64_t width;
  void* state;  // with room for whole vectors
  // The inputs, then the outputs, whose data may be null. A row is a time, and is an array.
  StridedMatrix operands[kMaxScanOperands];
};

template <typename Isa>
void scan_block_cpu(Isa, const ScanBlock& block);

}  // namespace tessera::internal
