#pragma once

#include "gtest/gtest.h"

#include "tessera/core/internal/isa.h"

namespace tessera::internal {

// Calls `f(tag)` for each instruction set that this processor has. Failures say which.
template <typename F>
void for_each_host_set(const F& f) {
  for (int i = 0; i <= static_cast<int>(host_instruction_set()); ++i) {
    set_instruction_set(static_cast<InstructionSet>(i));
    SCOPED_TRACE(to_string(instruction_set()));
    with_isa(f);
  }
}

}  // namespace tessera::internal
