#include "tessera/ops/recurrent/time_scan_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/recurrent/forget_unit.h"

namespace tessera::internal {
namespace {

// Whole rows at a time, so that memory is read in order and the vectors of a row overlap in the
// processor, while each waits for its own previous step.
template <typename Step, typename T>
void scan(const ScanBlock& block) {
  using V = math::Vec<T>;
  constexpr int kOperands = Step::kInputs + Step::kOutputs;
  const std::int64_t width = block.width;
  T* const state = static_cast<T*>(block.state);
  for (std::int64_t time = 0; time < block.times; ++time) {
    T* rows[kOperands];
#pragma GCC unroll 8
    for (int i = 0; i < kOperands; ++i) {
      rows[i] = static_cast<T*>(block.operands[i].data) + time * block.operands[i].row_stride;
    }
    const auto step = [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
      V in[Step::kInputs];
      V out[Step::kOutputs];
#pragma GCC unroll 8
      for (int i = 0; i < Step::kInputs; ++i) in[i] = V::load(rows[i] + at, count);
      Step{}(V::load(state + at), in, out).store(state + at);
#pragma GCC unroll 8
      for (int i = Step::kInputs; i < kOperands; ++i) {
        if (rows[i] != nullptr) out[i - Step::kInputs].store(rows[i] + at, count);
      }
    };
    std::int64_t at = 0;
    for (; at + V::kLanes <= width; at += V::kLanes) step(at, V::kLanes);
    if (at < width) step(at, width - at);
  }
}

template <typename T>
void scan(const ScanBlock& block) {
  switch (block.step) {
    case ScanStep::kForget:
      return scan<functor::ForgetStep, T>(block);
    case ScanStep::kForgetBackward:
      return scan<functor::ForgetBackwardStep, T>(block);
    case ScanStep::kDecayedSum:
      return scan<functor::DecayedSumStep, T>(block);
  }
}

}  // namespace

template <typename Isa>
void scan_block_cpu(Isa, const ScanBlock& block) {
  block.dtype == DType::kFloat32 ? scan<float>(block) : scan<double>(block);
}

template void scan_block_cpu(ThisIsa, const ScanBlock&);

}  // namespace tessera::internal
