#include "tessera/core/internal/isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tessera/core/internal/check.h"

namespace tessera::internal {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

}  // namespace

constinit std::atomic<int> chosen_instruction_set = -1;

std::string_view to_string(InstructionSet set) { return kNames.at(static_cast<std::size_t>(set)); }

// The features are those that tools/rules/isa.bzl compiles for.
InstructionSet host_instruction_set() {
#ifdef __x86_64__
  __builtin_cpu_init();  // a static initialiser may get here before the runtime's own has run
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("f16c") && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (avx2) return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
#endif
  return InstructionSet::kBaseline;
}

void set_instruction_set(InstructionSet set) {
  check(set <= host_instruction_set(), "this processor does not have ", set, "; its widest is ",
        host_instruction_set());
  chosen_instruction_set = static_cast<int>(set);
}

InstructionSet choose_instruction_set() {
  InstructionSet set = host_instruction_set();
  const char* const name = std::getenv("TESSERA_CPU");
  if (name != nullptr && *name != '\0') {
    const auto* const found = std::ranges::find(kNames, name);
    check(found != kNames.end(), "TESSERA_CPU must be baseline, avx2 or avx512, got '", name, "'");
    const auto asked = static_cast<InstructionSet>(found - kNames.begin());
    if (asked > set) warn("TESSERA_CPU is ", name, ", which this processor lacks; using ", set);
    set = std::min(set, asked);
  }
  set_instruction_set(set);
  return set;
}

}  // namespace tessera::internal
