// Checks of Vec against scalar arithmetic, lane by lane. They are compiled for each instruction
// set, where GoogleTest cannot go, and so talk to the test through a Bench.

#pragma once

namespace tessera::internal {

struct Bench {
  // A number in [0, 100) with a fraction, unknown to the compiler.
  double (*sample)(int seed, int lane);

  // Fails the test unless the two are the same, down to NaN and the sign of zero.
  void (*expect)(const char* what, int element_bytes, int lane, long double actual,
                 long double expected);

  // Touching this byte crashes. The 4096 before it are free to use.
  char* end_of_memory;
};

template <typename Isa>
struct LaneChecks {
  static void arithmetic(const Bench& bench);
  static void floating_point(const Bench& bench);
  static void memory(const Bench& bench);
  static void conversions(const Bench& bench);
  static void shuffles(const Bench& bench);
  static void gathers(const Bench& bench);
};

}  // namespace tessera::internal
