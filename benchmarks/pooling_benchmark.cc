// Pooling on the reference workload, and on shapes that take each of its other paths.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/avg_pool2d.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/max_pool2d.h"

namespace tessera::benchmarks {
namespace {

struct Case {
  std::string name;
  std::vector<std::int64_t> shape;
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t padding;
  MemoryFormat format = MemoryFormat::kContiguousFormat;
};

std::vector<Case> cases() {
  return {
      {"resnet", {8, 64, 112, 112}, 3, 2, 1},
      {"channels_last", {8, 64, 112, 112}, 3, 2, 1, MemoryFormat::kChannelsLast},
      {"stride_1", {8, 192, 28, 28}, 3, 1, 1},
      {"small_planes", {32, 256, 13, 13}, 3, 2, 0},
      {"patches", {8, 3, 224, 224}, 16, 16, 0},
      {"one_image", {1, 1, 1024, 1024}, 11, 1, 5},
      {"tiny", {1, 1, 4, 4}, 2, 2, 0},
  };
}

void pool(benchmark::State& state, const Case& c, bool is_max, bool backward) {
  const Tensor x = contiguous(random_input(c.shape), {.memory_format = c.format});
  const auto forward = [&] {
    return is_max ? max_pool2d(x, c.kernel, c.stride, c.padding)
                  : avg_pool2d(x, c.kernel, c.stride, c.padding);
  };
  if (backward) {
    measure_with_backward(state, {x}, forward);
  } else {
    measure(state, forward);
  }
}

bool register_cases() noexcept {
  for (const bool is_max : {true, false}) {
    for (const Case& c : cases()) {
      const std::string name = (is_max ? "max_pool2d/" : "avg_pool2d/") + c.name;
      wall_milliseconds(benchmark::RegisterBenchmark(name, pool, c, is_max, false));
      wall_milliseconds(
          benchmark::RegisterBenchmark(name + "/with_backward", pool, c, is_max, true));
    }
  }
  return true;
}

[[maybe_unused]] const bool kIsRegistered = register_cases();

}  // namespace
}  // namespace tessera::benchmarks
