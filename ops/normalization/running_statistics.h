// Reading and updating the running mean and variance of batch_norm and instance_norm.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal::normalization {

// Copies `running`, of shape [C], to `values`.
void read_running(const Tensor& running, double* values);

// Moves `running` by `momentum` of the way to `correction` times the average of `values`, which are
// [samples, C] and are overwritten. Counts as a write for autograd.
void update_running(const Tensor& running, double* values, std::int64_t samples, double correction,
                    double momentum);

}  // namespace tessera::internal::normalization
