#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/eye.h"
#include "tessera/ops/full.h"
#include "tessera/ops/linspace.h"
#include "tessera/ops/zeros.h"

namespace tessera::benchmarks {
namespace {

void create(benchmark::State& state, Tensor (*make)(std::int64_t count)) {
  measure(state, [&] { return make(state.range(0)); });
}

// The cost of a call, a result that fits the cache, and one that does not.
void sizes(benchmark::Benchmark* benchmark) {
  benchmark->Arg(4)->Arg(1 << 18)->Arg(1 << 24)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(create, empty, [](std::int64_t n) { return empty(n); })->Apply(sizes);
BENCHMARK_CAPTURE(create, zeros, [](std::int64_t n) { return zeros(n); })->Apply(sizes);
BENCHMARK_CAPTURE(create, full, [](std::int64_t n) { return full(n, 2.5); })->Apply(sizes);
BENCHMARK_CAPTURE(create, eye, [](std::int64_t n) { return eye(4, n / 4); })->Apply(sizes);
BENCHMARK_CAPTURE(create, arange, [](std::int64_t n) { return arange(n); })->Apply(sizes);
BENCHMARK_CAPTURE(create, arange_float32, [](std::int64_t n) {
  return arange(0.0, n);
})->Apply(sizes);
BENCHMARK_CAPTURE(create, linspace, [](std::int64_t n) {
  return linspace(-1, 1, n);
})->Apply(sizes);

}  // namespace
}  // namespace tessera::benchmarks
