#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/batch_norm.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/group_norm.h"
#include "tessera/ops/layer_norm.h"

namespace tessera::benchmarks {
namespace {

struct Case {
  List<std::int64_t> sizes;
  MemoryFormat format = MemoryFormat::kContiguousFormat;
  DType dtype = DType::kFloat32;
};

// The argument says whether the backward pass is included.
template <typename Norm>
void measure_norm(benchmark::State& state, const Case& c, const Norm& norm) {
  const Tensor x =
      contiguous(random_input(c.sizes, {.dtype = c.dtype}), {.memory_format = c.format});
  const Tensor weight = random_input({c.sizes[1]});
  const Tensor bias = random_input({c.sizes[1]});
  const auto forward = [&] { return norm(x, weight, bias); };
  if (state.range(0) == 0) {
    measure(state, forward);
  } else {
    measure_with_backward(state, {x, weight, bias}, forward);
  }
}

void both_passes(benchmark::Benchmark* benchmark) {
  benchmark->DenseRange(0, 1)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

void layer(benchmark::State& state, const Case& c) {
  measure_norm(state, c, [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return layer_norm(x, x.size(1), weight, bias);
  });
}
BENCHMARK_CAPTURE(layer, large, Case{{4096, 1024}})->Apply(both_passes);
BENCHMARK_CAPTURE(layer, short_rows, Case{{65536, 64}})->Apply(both_passes);
BENCHMARK_CAPTURE(layer, bfloat16, Case{.sizes = {4096, 1024}, .dtype = DType::kBFloat16})
    ->Apply(both_passes);
BENCHMARK_CAPTURE(layer, small, Case{{10, 512}})->Apply(both_passes);

void batch(benchmark::State& state, const Case& c) {
  const Tensor mean = random_input({c.sizes[1]});
  const Tensor var = random_input({c.sizes[1]}, {.low = 1, .high = 2});
  measure_norm(state, c, [&](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return batch_norm(x, mean, var, weight, bias, /*training=*/true);
  });
}
BENCHMARK_CAPTURE(batch, large, Case{{32, 64, 56, 56}})->Apply(both_passes);
BENCHMARK_CAPTURE(batch, channels_last, Case{{32, 64, 56, 56}, MemoryFormat::kChannelsLast})
    ->Apply(both_passes);
BENCHMARK_CAPTURE(batch, small_images, Case{{32, 512, 7, 7}})->Apply(both_passes);
BENCHMARK_CAPTURE(batch, small, Case{{5, 400}})->Apply(both_passes);

void group(benchmark::State& state, const Case& c) {
  measure_norm(state, c, [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return group_norm(x, 32, weight, bias);
  });
}
BENCHMARK_CAPTURE(group, large, Case{{8, 128, 64, 64}})->Apply(both_passes);
BENCHMARK_CAPTURE(group, channels_last, Case{{8, 128, 64, 64}, MemoryFormat::kChannelsLast})
    ->Apply(both_passes);

}  // namespace
}  // namespace tessera::benchmarks
