#include "tessera/core/generator.h"

#include <random>

#include "tessera/core/internal/check.h"

namespace tessera {

void Generator::Stream::destroy(Stream* stream) { delete stream; }

Generator::Generator(std::uint64_t seed) : stream_(internal::Ref<Stream>::adopt(new Stream)) {
  manual_seed(seed);
}

Generator::Stream& Generator::stream() const {
  internal::check(static_cast<bool>(stream_), "generator has been moved from");
  return *stream_;
}

GeneratorState Generator::state() const {
  return {.seed = stream().seed, .offset = stream().offset};
}

void Generator::set_state(GeneratorState state) const {
  stream().seed = state.seed;
  stream().offset = state.offset;
}

GeneratorState internal::draw_blocks(const Generator& generator, std::uint64_t blocks) {
  return {.seed = generator.stream().seed, .offset = generator.stream().offset.fetch_add(blocks)};
}

const Generator& default_generator() {
  static const auto* const generator = [] {
    std::random_device entropy;
    return new Generator((std::uint64_t{entropy()} << 32) | entropy());
  }();
  return *generator;
}

void manual_seed(std::uint64_t seed) { default_generator().manual_seed(seed); }

}  // namespace tessera
