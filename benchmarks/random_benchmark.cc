#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/bernoulli.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/multinomial.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/randperm.h"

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

void permutation(benchmark::State& state) {
  measure(state, [&] { return randperm(state.range(0)); });
}

void coins(benchmark::State& state) {
  const Tensor p = random_input(state.range(0), {.low = 0});
  measure(state, [&] { return bernoulli(p); });
}

void categories(benchmark::State& state, bool replacement) {
  const Tensor weights = random_input(state.range(0), {.low = 0});
  measure(state, [&] { return multinomial(weights, 4, replacement); });
}

void dropout_forward(benchmark::State& state, DType dtype) {
  const Tensor x = random_input(state.range(0), {.dtype = dtype});
  measure(state, [&] { return dropout(x, 0.1); });
}

void dropout_with_backward(benchmark::State& state) {
  const Tensor x = random_input(state.range(0));
  measure_with_backward(state, {x}, [&] { return dropout(x, 0.1); });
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
BENCHMARK(permutation)->Apply(sizes);
BENCHMARK(coins)->Apply(sizes);
BENCHMARK_CAPTURE(categories, with_replacement, true)->Apply(sizes);
BENCHMARK_CAPTURE(categories, without_replacement, false)->Apply(sizes);
BENCHMARK_CAPTURE(dropout_forward, bfloat16, DType::kBFloat16)->Apply(sizes);
BENCHMARK_CAPTURE(dropout_forward, float32, DType::kFloat32)->Apply(sizes);
BENCHMARK(dropout_with_backward)->Apply(sizes);

}  // namespace
}  // namespace tessera::benchmarks
