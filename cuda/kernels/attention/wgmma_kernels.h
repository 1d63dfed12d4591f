// The kernels for sm_90, as the plans of both passes see them. They take large calls in 16-bit
// floats, and assume that all is finite and of moderate size. Where that turns out wrong, they
// leave a doubt, and the kernels of mma_kernels.h do that task again.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/attention/mma_kernels.h"
#include "tessera/cuda/kernels/teams/handover.h"

namespace tessera::internal::cuda {

// Both launch nothing, and return no doubts, if the call is not for them.
Handover<Doubt> attend_by_wgmma(const Batch& batch, Device device);

// Gives the doubts about keys, and after them those about queries.
Handover<Doubt> differentiate_by_wgmma(const Batch& batch, const Sides& sides,
                                       const QueryTerms<float>* terms, Device device);

}  // namespace tessera::internal::cuda
