// Writes a loop as a CUDA kernel: its text, in the operators' own functors, and its argument.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tessera/cuda/rtc/kernel_cache.h"
#include "tessera/jit/internal/gpu_tiling.h"

namespace tessera::internal::jit {

struct GpuKernel {
  // What each call fills in.
  struct Binding {
    enum class Kind : std::uint8_t {
      kAddress,
      kElement,  // the bits of one that is on the CPU
      kKey,      // two words: where dropout's coins start
    };

    Kind kind;
    int block;            // kNone for the partial sums
    std::int64_t offset;  // in elements
    std::size_t word;
  };

  struct UnfinishedSum {
    int block;
    std::int64_t start;  // among the partial sums
    std::int64_t copies;
  };

  cuda::KernelSource source = {};
  cuda::LaunchConfig config;
  std::vector<std::uint64_t> words = {};  // the argument
  std::vector<Binding> bindings = {};
  std::vector<UnfinishedSum> unfinished_sums = {};
  std::int64_t partials = 0;  // doubles
};

GpuKernel write_kernel(const Schedule& schedule, const Step& step, ListRef<GpuOperand> operands,
                       const Tiling& tiling);

}  // namespace tessera::internal::jit
