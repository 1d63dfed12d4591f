// The source of random numbers.
//
//   manual_seed(0);
//   Tensor a = randn({3});                             // from the default generator
//   Tensor b = randn({3}, {.generator = Generator(7)});
//
// The generator is counter-based (Philox 4x32-10): each number is a function of the seed and of its
// position in the stream, so the stream is the same on any device and with any number of threads.

#pragma once

#include <atomic>
#include <cstdint>

#include "tessera/core/internal/ref.h"

namespace tessera {

// All that a generator holds: save it to go on from the same place later.
struct GeneratorState {
  friend bool operator==(const GeneratorState&, const GeneratorState&) = default;

  std::uint64_t seed = 0;
  std::uint64_t offset = 0;  // blocks of four 32-bit words drawn so far
};

class Generator;

namespace internal {

// Takes `blocks` blocks from the stream and returns where they start.
GeneratorState draw_blocks(const Generator& generator, std::uint64_t blocks);

}  // namespace internal

// A handle: copies draw from the same stream. Several threads may draw at once.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);

  void manual_seed(std::uint64_t seed) const { set_state({.seed = seed}); }
  GeneratorState state() const;
  void set_state(GeneratorState state) const;

 private:
  friend GeneratorState internal::draw_blocks(const Generator& generator, std::uint64_t blocks);

  struct Stream final : internal::RefCounted {
    static void destroy(Stream* stream);

    std::atomic<std::uint64_t> seed = 0;
    std::atomic<std::uint64_t> offset = 0;
  };

  Stream& stream() const;

  internal::Ref<Stream> stream_;
};

// The generator of operators that are given none. Until it is seeded, each run of a program gets
// other numbers.
const Generator& default_generator();

// Seeds the default generator.
void manual_seed(std::uint64_t seed);

}  // namespace tessera
