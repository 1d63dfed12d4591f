// From a kernel's text to what a GPU loads, with NVRTC. No GPU is needed.

#pragma once

#include <string>
#include <vector>

#include "tessera/cuda/kernels/functor_source.h"

namespace tessera::internal::cuda {

struct KernelSource {
  std::string text;
  std::string kernel;                      // its qualified name
  std::vector<const SourceFile*> headers;  // arrays, which may have files in common
};

struct KernelImage {
  std::string code;
  std::string symbol;
  int architecture;
};

// For a GPU of that compute capability, such as 90. One that NVRTC does not know gets PTX for an
// older one. Throws an Error with the compiler's messages.
KernelImage compile_kernel(const KernelSource& source, int capability);

}  // namespace tessera::internal::cuda
