// Blocked attention on a GPU.

#pragma once

#include "tessera/core/device.h"
#include "tessera/core/internal/cuda_entry.h"
#include "tessera/ops/attention/operands.h"
#include "tessera/ops/attention/problem.h"

namespace tessera::internal::cuda {

// Writes the output, which has elements, its rounded form if there is one, and the statistics.
TESSERA_CUDA_ENTRY void attend(const attention::Problem& problem, attention::Axes heads,
                               Device device);

// Fills the gradients among `tensors`. One may gain a first dimension, which is left to be summed.
TESSERA_CUDA_ENTRY void differentiate_attention(const attention::Problem& problem,
                                                attention::Axes heads, attention::Tensors& tensors);

}  // namespace tessera::internal::cuda
