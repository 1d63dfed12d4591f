#include "tessera/tests/harness/settings.h"

#include <cstdlib>

#include "absl/cleanup/cleanup.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/threads.h"

namespace tessera::harness {

void with_each_instruction_set(absl::FunctionRef<void(std::string_view name)> action) {
  if (std::getenv("TESSERA_CPU") != nullptr) return action(to_string(internal::instruction_set()));
  const absl::Cleanup restore = [previous = internal::instruction_set()] {
    internal::set_instruction_set(previous);
  };
  for (int i = 0; i <= static_cast<int>(internal::host_instruction_set()); ++i) {
    const auto set = static_cast<internal::InstructionSet>(i);
    internal::set_instruction_set(set);
    action(to_string(set));
  }
}

void with_num_threads(int count, absl::FunctionRef<void()> action) {
  const absl::Cleanup restore = [previous = get_num_threads()] { set_num_threads(previous); };
  set_num_threads(count);
  action();
}

}  // namespace tessera::harness
