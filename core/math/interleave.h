// Working on several vectors at once, instruction by instruction. For `cpu_srcs` only.
//
// An exponential is a chain of some fifteen instructions, each of which waits for the one before. A
// processor overlaps such chains only as far as its scheduler reaches, and the instructions that
// wait fill that up. It does better if they come mixed:
//
//   TESSERA_INTERLEAVING void kernel(...) {
//     ...load kInterleavedVectors vectors, compute on each, and only then store any...
//   }
//
// A branch or a store between two chains keeps them apart.

#pragma once

// Before version 12, this attribute would reset the command line's other options. The gain has
// been measured with AVX2 alone.
#if defined(__AVX2__) && !defined(__AVX512F__) && !defined(__clang__) && __GNUC__ >= 12
#define TESSERA_INTERLEAVES 1
#define TESSERA_INTERLEAVING [[gnu::optimize("schedule-insns", "sched-pressure")]]
#else
#define TESSERA_INTERLEAVES 0
#define TESSERA_INTERLEAVING
#endif

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// More would not fit the registers.
inline constexpr int kInterleavedVectors = TESSERA_INTERLEAVES ? 4 : 1;

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math

#undef TESSERA_INTERLEAVES
