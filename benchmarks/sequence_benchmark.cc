#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/cumsum.h"
#include "tessera/ops/sort.h"
#include "tessera/ops/topk.h"

namespace tessera::benchmarks {
namespace {

// Each operator works along dimension 1.
Tensor input_for(const benchmark::State& state) {
  return random_input({state.range(0), state.range(1), state.range(2)});
}

void running_sum(benchmark::State& state) {
  const Tensor x = input_for(state);
  measure(state, [&] { return cumsum(x, 1); });
}

void whole_order(benchmark::State& state) {
  const Tensor x = input_for(state);
  measure(state, [&] { return sort(x, 1); });
}

void largest_few(benchmark::State& state) {
  const Tensor x = input_for(state);
  measure(state, [&] { return topk(x, 5, 1); });
}

void largest_quarter(benchmark::State& state) {
  const Tensor x = input_for(state);
  measure(state, [&] { return topk(x, x.size(1) / 4, 1); });
}

void every_shape(benchmark::Benchmark* benchmark) {
  benchmark->Args({65536, 16, 1})
      ->Args({1024, 1024, 1})
      ->Args({1, 1000000, 1})
      ->Args({1, 1024, 1024})
      ->Apply(wall_milliseconds);
}

BENCHMARK(running_sum)->Apply(every_shape);
BENCHMARK(whole_order)->Apply(every_shape);
BENCHMARK(largest_few)->Apply(every_shape);
BENCHMARK(largest_quarter)->Apply(every_shape);

}  // namespace
}  // namespace tessera::benchmarks
