// Running code under each of the settings that must not change a result.

#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"

namespace tessera::harness {

// Runs `action` with each instruction set that this processor has, and tells it the set's name.
// TESSERA_CPU narrows that to one.
void with_each_instruction_set(absl::FunctionRef<void(std::string_view name)> action);

void with_num_threads(int count, absl::FunctionRef<void()> action);

}  // namespace tessera::harness
