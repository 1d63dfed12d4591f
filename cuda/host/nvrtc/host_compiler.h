// Compiles device code to a shared object, by running the host compiler as the build does.

#pragma once

#include <cstddef>
#include <string>

#include "tessera/cuda/host/nvrtc/compilation.h"

namespace cuda_stand_in {

struct HostObject {
  std::string path;  // empty if it did not compile; the file lasts until the program exits
  std::string log;
};

HostObject compile_for_host(const Compilation& compilation);

// The object's function that returns the `Kernel` for one of the compilation's kernels.
std::string kernel_symbol(std::size_t number);

}  // namespace cuda_stand_in
