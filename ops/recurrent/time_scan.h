// Recurrences along the first dimension in which every other position is on its own.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/ops/recurrent/time_scan_cpu.h"

namespace tessera::internal {

// Runs `step` over the inputs, from the first time to the last or in `reverse`, on all threads.
//
// Inputs and outputs have one shape, and any floating-point dtypes. The outputs are contiguous, or
// undefined if they are not wanted. `state` is contiguous, has the elements of one time in the
// dtype of the arithmetic, and is updated.
void scan_in_time(ScanStep step, TensorList inputs, TensorList outputs, const Tensor& state,
                  bool reverse);

// `count` times of `series`, from `first` on, as a view that is not recorded.
Tensor time_range(const Tensor& series, std::int64_t first, std::int64_t count);

}  // namespace tessera::internal
