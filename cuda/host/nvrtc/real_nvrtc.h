// A second opinion from the real NVRTC, which needs no GPU. The host compiler accepts more.

#pragma once

#include <string>

#include "tessera/cuda/host/nvrtc/compilation.h"

namespace cuda_stand_in {

bool has_real_nvrtc();

// Its errors and warnings, of which spilled registers are one. Empty if it has none or is not
// there.
std::string objections_of_real_nvrtc(const Compilation& compilation);

}  // namespace cuda_stand_in
