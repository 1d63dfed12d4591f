// Operators that give back one of their operands.

#pragma once

#include "tessera/jit/internal/terms.h"

namespace tessera::internal::jit {

// Adds `term`, or returns the operand that it equals, as in x * 1. Adding 0 turns -0 into 0, so a
// floating-point x + 0 counts only in a gradient, which does not have eager mode's bits anyway.
int add_unless_identity(Terms& terms, Term term, bool is_gradient);

}  // namespace tessera::internal::jit
