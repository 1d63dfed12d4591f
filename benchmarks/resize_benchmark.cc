// interpolate on the reference workloads, and on shapes that take each of its other paths.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/interpolate.h"

namespace tessera::benchmarks {
namespace {

using enum InterpolateMode;

struct Case {
  std::string name;
  InterpolateMode mode;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> size;
  bool antialias = false;
  DType dtype = DType::kFloat32;
  MemoryFormat format = MemoryFormat::kContiguousFormat;
};

std::vector<Case> cases() {
  constexpr DType kFloat = DType::kFloat32;
  constexpr DType kByte = DType::kUInt8;
  constexpr MemoryFormat kLast = MemoryFormat::kChannelsLast;
  return {
      {"nearest", kNearest, {8, 16, 128, 128}, {256, 256}},
      {"bilinear", kBilinear, {8, 16, 128, 128}, {256, 256}},
      {"bicubic", kBicubic, {8, 16, 128, 128}, {256, 256}},
      {"trilinear", kTrilinear, {1, 16, 40, 48, 56}, {80, 96, 112}},
      {"nearest_channels_last", kNearest, {8, 64, 64, 64}, {128, 128}, false, kFloat, kLast},
      {"bilinear_channels_last", kBilinear, {8, 64, 64, 64}, {128, 128}, false, kFloat, kLast},
      {"bilinear_rgb", kBilinear, {1, 3, 480, 640}, {720, 960}, false, kFloat, kLast},
      {"bilinear_odd", kBilinear, {1, 3, 333, 517}, {701, 1003}},
      {"bilinear_float64", kBilinear, {2, 8, 128, 128}, {256, 256}, false, DType::kFloat64},
      {"bilinear_bfloat16", kBilinear, {2, 8, 128, 128}, {256, 256}, false, DType::kBFloat16},
      {"bilinear_small_planes", kBilinear, {8, 256, 7, 7}, {14, 14}},
      {"bilinear_tiny", kBilinear, {1, 1, 4, 4}, {8, 8}},
      {"halve", kBilinear, {1, 1, 1024, 1024}, {512, 512}},
      {"thumbnail", kBilinear, {1, 3, 1080, 1920}, {224, 224}},
      {"thumbnail_antialias", kBilinear, {1, 3, 1080, 1920}, {224, 224}, true},
      {"thumbnail_uint8", kBilinear, {1, 3, 1080, 1920}, {224, 224}, true, kByte, kLast},
      {"lanczos_uint8", kLanczos, {1, 3, 375, 500}, {224, 224}, true, kByte, kLast},
      {"area", kArea, {1, 3, 512, 512}, {256, 256}},
      {"area_global", kArea, {8, 512, 7, 7}, {1, 1}},
      {"linear", kLinear, {8, 64, 1000}, {2500}},
      {"linear_single_row", kLinear, {1, 1, 441000}, {160000}},
  };
}

void resize(benchmark::State& state, const Case& c, bool backward) {
  const Tensor x = contiguous(random_input(c.shape, {.low = 0, .high = 255, .dtype = c.dtype}),
                              {.memory_format = c.format});
  const auto forward = [&] {
    return interpolate(x, c.size, {.mode = c.mode, .antialias = c.antialias});
  };
  if (backward) {
    measure_with_backward(state, {x}, forward);
  } else {
    measure(state, forward);
  }
}

bool register_cases() noexcept {
  for (const Case& c : cases()) {
    const std::string name = "interpolate/" + c.name;
    wall_milliseconds(benchmark::RegisterBenchmark(name, resize, c, false));
    if (!is_floating_point(c.dtype)) continue;
    wall_milliseconds(benchmark::RegisterBenchmark(name + "/with_backward", resize, c, true));
  }
  return true;
}

[[maybe_unused]] const bool kIsRegistered = register_cases();

}  // namespace
}  // namespace tessera::benchmarks
