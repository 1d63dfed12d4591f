// Many tensors in one block of memory, so that one call moves them all.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal::distributed {

// What must be equal on all ranks, as in "float32 [2, 3] (cpu)". Their GPUs may differ.
std::string describe(const Tensor& tensor);

// Cuts the positions of `tensors` into sets of one dtype and device, in the order of their first
// members. A set closes once it holds `cap_bytes`, and the first once it holds `first_cap_bytes`.
std::vector<std::vector<std::size_t>> partition(TensorList tensors, double first_cap_bytes,
                                                double cap_bytes);

struct Pack {
  Tensor whole;
  std::vector<Tensor> parts;  // views of it
};

// Room for each of `tensors` as `dtype`, with its order of dimensions in memory.
Pack allocate_pack(TensorList tensors, DType dtype);

// Gives every rank the elements that rank 0 has. A collective call, after `agree`.
void broadcast_all(TensorList tensors);

}  // namespace tessera::internal::distributed
