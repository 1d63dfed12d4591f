#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/bmm.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/t.h"

namespace tessera::benchmarks {
namespace {

void report_flops(benchmark::State& state, std::int64_t multiply_adds) {
  state.counters["FLOP"] = {2 * static_cast<double>(multiply_adds),
                            benchmark::Counter::kIsIterationInvariantRate};
}

// The arguments are m, n and k.
void products(benchmark::State& state, DType dtype, bool transpose_a, bool transpose_b) {
  const std::int64_t m = state.range(0);
  const std::int64_t n = state.range(1);
  const std::int64_t k = state.range(2);
  const auto matrix = [&](std::int64_t rows, std::int64_t cols, bool transposed) {
    return transposed ? t(random_input({cols, rows}, {.dtype = dtype}))
                      : random_input({rows, cols}, {.dtype = dtype});
  };
  const Tensor a = matrix(m, k, transpose_a);
  const Tensor b = matrix(k, n, transpose_b);
  measure(state, [&] { return mm(a, b); });
  report_flops(state, m * n * k);
}

void square_sizes(benchmark::Benchmark* benchmark) {
  for (const std::int64_t side : {4, 64, 256, 2048}) benchmark->Args({side, side, side});
  wall_milliseconds(benchmark);
}

// Those of recurrent cells, and a long sum with a small result.
void thin_sizes(benchmark::Benchmark* benchmark) {
  benchmark->Args({10, 512, 128})->Args({2, 3, 65536});
  for (const std::int64_t rows : {1, 4, 16, 32}) benchmark->Args({rows, 2048, 512});
  wall_milliseconds(benchmark);
}

BENCHMARK_CAPTURE(products, nn, DType::kFloat32, false, false)
    ->Apply(square_sizes)
    ->Apply(thin_sizes);
BENCHMARK_CAPTURE(products, nt, DType::kFloat32, false, true)
    ->Apply(square_sizes)
    ->Apply(thin_sizes);
BENCHMARK_CAPTURE(products, tn, DType::kFloat32, true, false)->Apply(square_sizes);
BENCHMARK_CAPTURE(products, float64, DType::kFloat64, false, false)->Apply(square_sizes);
BENCHMARK_CAPTURE(products, bfloat16, DType::kBFloat16, false, false)->Apply(square_sizes);

// The arguments are the batch and the side of its square matrices.
void batched(benchmark::State& state) {
  const std::int64_t side = state.range(1);
  const Tensor a = random_input({state.range(0), side, side});
  const Tensor b = random_input(a.sizes());
  measure(state, [&] { return bmm(a, b); });
  report_flops(state, a.numel() * side);
}
BENCHMARK(batched)->Args({10000, 4})->Args({1000, 16})->Args({64, 128})->Apply(wall_milliseconds);

// The arguments are the batch, the outputs and the inputs.
void linear_with_backward(benchmark::State& state) {
  const Tensor x = random_input({state.range(0), state.range(2)});
  const Tensor weight = random_input({state.range(1), state.range(2)});
  const Tensor bias = random_input({state.range(1)});
  measure_with_backward(state, {x, weight, bias}, [&] { return linear(x, weight, bias); });
  report_flops(state, 3 * state.range(0) * weight.numel());
}
BENCHMARK(linear_with_backward)->Args({8192, 1024, 1024})->Apply(thin_sizes);

}  // namespace
}  // namespace tessera::benchmarks
