#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randn.h"

namespace tessera::benchmarks {
namespace {

void uniform(benchmark::State& state, DType dtype) {
  measure(state, [&] { return rand(state.range(0), {.dtype = dtype}); });
}

void normal(benchmark::State& state, DType dtype) {
  measure(state, [&] { return randn(state.range(0), {.dtype = dtype}); });
}

void integers(benchmark::State& state, std::int64_t high) {
  measure(state, [&] { return randint(high, state.range(0)); });
}

void sizes(benchmark::Benchmark* benchmark) {
  benchmark->Arg(4)->Arg(1 << 20)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(uniform, bfloat16, DType::kBFloat16)->Apply(sizes);
BENCHMARK_CAPTURE(uniform, float32, DType::kFloat32)->Apply(sizes);
BENCHMARK_CAPTURE(uniform, float64, DType::kFloat64)->Apply(sizes);
BENCHMARK_CAPTURE(normal, bfloat16, DType::kBFloat16)->Apply(sizes);
BENCHMARK_CAPTURE(normal, float32, DType::kFloat32)->Apply(sizes);
BENCHMARK_CAPTURE(normal, float64, DType::kFloat64)->Apply(sizes);
BENCHMARK_CAPTURE(integers, below_1000, 1000)->Apply(sizes);
BENCHMARK_CAPTURE(integers, any_int64, INT64_MAX)->Apply(sizes);

}  // namespace
}  // namespace tessera::benchmarks
