// Choosing an instruction set at run time.
//
// A file listed under `cpu_srcs` is compiled once per instruction set, with ThisIsa naming it. It
// defines a function template over the tag and instantiates it for that one:
//
//   // blur_cpu.h
//   template <typename Isa> void blur_cpu(Isa, const BlurArgs& args);
//   // blur_cpu.cc
//   template <typename Isa> void blur_cpu(Isa, const BlurArgs& args) { ... }
//   template void blur_cpu(ThisIsa, const BlurArgs&);
//   // blur.cc
//   with_isa([&](auto isa) { blur_cpu(isa, args); });
//
// The linker keeps one copy of each inline function, and could hand the AVX-512 copy to every
// caller. So all else in such a file is in an anonymous namespace or in `namespace TESSERA_ISA`,
// takes plain pointers, and uses no containers and no static initialisers. A test checks the
// object files.

#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace tessera::internal {

// In order: a processor that has one has those before it.
enum class InstructionSet : std::uint8_t { kBaseline, kAvx2, kAvx512 };

constexpr int vector_bytes(InstructionSet set) { return 16 << static_cast<int>(set); }

namespace isa {
struct Baseline {};
struct Avx2 {};
struct Avx512 {};
}  // namespace isa

#ifdef TESSERA_ISA
using ThisIsa = isa::TESSERA_ISA;
#endif

// As TESSERA_CPU spells it.
std::string_view to_string(InstructionSet set);

// The widest that this processor has.
InstructionSet host_instruction_set();

// Overrides the choice, for tests and benchmarks. Throws if the processor lacks `set`.
void set_instruction_set(InstructionSet set);

// Makes the first choice: TESSERA_CPU, or else the host's.
InstructionSet choose_instruction_set();

extern std::atomic<int> chosen_instruction_set;  // negative until first needed

inline InstructionSet instruction_set() {
  const int chosen = chosen_instruction_set.load(std::memory_order_relaxed);
  return chosen < 0 ? choose_instruction_set() : static_cast<InstructionSet>(chosen);
}

// Returns `f(tag)` for the instruction set in use.
template <typename F>
decltype(auto) with_isa(const F& f) {
#ifdef __x86_64__
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::kAvx512) return f(isa::Avx512{});
  if (set == InstructionSet::kAvx2) return f(isa::Avx2{});
#endif
  return f(isa::Baseline{});
}

}  // namespace tessera::internal
