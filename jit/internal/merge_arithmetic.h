// Turns a loop's runs of plain arithmetic into machine code.
//
// A row kernel loads and stores every vector, which for a sum or a maximum takes longer than the
// operation. The code keeps the values between such operators in the processor's registers, and
// gives the kernels' results.

#pragma once

#include "tessera/jit/internal/loop.h"

namespace tessera::internal::jit {

// For a loop whose scratch tiles are not assigned yet. Does nothing without AVX2.
void merge_arithmetic(Loop& loop);

}  // namespace tessera::internal::jit
