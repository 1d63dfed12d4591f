#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/conv2d.h"
#include "tessera/ops/conv3d.h"
#include "tessera/ops/conv_transpose3d.h"

namespace tessera::benchmarks {
namespace {

// Counts the operations of the definition, also where Winograd's method needs fewer.
template <typename Forward>
void run(benchmark::State& state, bool backward, TensorList leaves, std::int64_t multiply_adds,
         const Forward& forward) {
  backward ? measure_with_backward(state, leaves, forward) : measure(state, forward);
  state.counters["FLOP"] = {(backward ? 6 : 2) * static_cast<double>(multiply_adds),
                            benchmark::Counter::kIsIterationInvariantRate};
}

// The arguments are the batch, inputs, outputs, side, kernel, stride and groups.
void images(benchmark::State& state, bool backward, MemoryFormat format) {
  const std::int64_t side = state.range(3);
  const std::int64_t kernel = state.range(4);
  const Conv2dOptions options = {
      .stride = state.range(5), .padding = kernel / 2, .groups = state.range(6)};
  const Tensor x = contiguous(random_input({state.range(0), state.range(1), side, side}),
                              {.memory_format = format});
  const Tensor w = random_input({state.range(2), state.range(1) / options.groups, kernel, kernel});
  const auto forward = [&] { return conv2d(x, w, options); };
  run(state, backward, {x, w}, forward().numel() * (w.numel() / w.size(0)), forward);
}

// The layers of ResNet-18, and two depthwise ones of MobileNetV2.
void layers(benchmark::Benchmark* benchmark) {
  for (const std::int64_t batch : {1, 8}) {
    benchmark->Args({batch, 3, 64, 224, 7, 2, 1})->Args({batch, 64, 64, 56, 3, 1, 1});
    for (std::int64_t width = 64, side = 56; side > 7; width *= 2, side /= 2) {
      benchmark->Args({batch, width, 2 * width, side, 3, 2, 1});
      benchmark->Args({batch, width, 2 * width, side, 1, 2, 1});
      benchmark->Args({batch, 2 * width, 2 * width, side / 2, 3, 1, 1});
    }
    benchmark->Args({batch, 144, 144, 56, 3, 1, 144})->Args({batch, 960, 960, 7, 3, 1, 960});
  }
  wall_milliseconds(benchmark);
}

BENCHMARK_CAPTURE(images, forward, false, MemoryFormat::kContiguousFormat)->Apply(layers);
BENCHMARK_CAPTURE(images, with_backward, true, MemoryFormat::kContiguousFormat)->Apply(layers);
BENCHMARK_CAPTURE(images, channels_last, false, MemoryFormat::kChannelsLast)->Apply(layers);

void volumes(benchmark::State& state, bool backward, bool transposed) {
  const std::int64_t kernel = transposed ? 2 : 3;
  const Tensor x = random_input({1, 32, 48, 48, 48});
  const Tensor w = random_input({32, 32, kernel, kernel, kernel});
  run(state, backward, {x, w}, x.numel() * (w.numel() / w.size(0)), [&] {
    return transposed ? conv_transpose3d(x, w, {.stride = 2}) : conv3d(x, w, {.padding = 1});
  });
}

BENCHMARK_CAPTURE(volumes, forward, false, false)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(volumes, with_backward, true, false)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(volumes, transposed, false, true)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(volumes, transposed_with_backward, true, true)->Apply(wall_milliseconds);

}  // namespace
}  // namespace tessera::benchmarks
