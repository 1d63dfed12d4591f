#include "tessera/benchmarks/measure.h"

#include <algorithm>
#include <cstdint>
#include <random>

#include "tessera/core/internal/make_tensor.h"

namespace tessera::benchmarks {

Tensor random_input(IntList sizes, const RandomInputOptions& options) {
  static std::minstd_rand engine;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::uniform_real_distribution<float> draw(static_cast<float>(options.low),
                                             static_cast<float>(options.high));
  Tensor result = internal::allocate(sizes, {.dtype = options.dtype});
  internal::visit_dtype(options.dtype, [&]<typename T>(T) {
    std::generate_n(result.data<T>(), result.numel(), [&] { return static_cast<T>(draw(engine)); });
  });
  return result;
}

void wall_milliseconds(benchmark::Benchmark* benchmark) {
  benchmark->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace tessera::benchmarks
