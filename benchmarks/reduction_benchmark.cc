#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"

namespace tessera::benchmarks {
namespace {

struct Case {
  List<std::int64_t> sizes;
  List<std::int64_t> dim;
  DType dtype = DType::kFloat32;
};

void sum_over(benchmark::State& state, const Case& c) {
  const Tensor x = random_input(c.sizes, {.dtype = c.dtype});
  measure(state, [&] { return sum(x, c.dim); });
  state.SetBytesProcessed(state.iterations() * x.numel() * x.element_size());
}
BENCHMARK_CAPTURE(sum_over, all, Case{{4096, 1024}, {}})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, columns, Case{{4096, 1024}, 0})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, rows, Case{{4096, 1024}, 1})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, narrow_columns, Case{{1000000, 3}, 0})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, short_rows, Case{{1000000, 3}, 1})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, small_blocks, Case{{16384, 16, 16}, 1})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, channels, Case{{32, 64, 56, 56}, {0, 2, 3}})->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(sum_over, float16_rows, Case{{4096, 1024}, 1, DType::kFloat16})
    ->Apply(wall_milliseconds);

void mean_with_backward(benchmark::State& state) {
  const Tensor x = random_input({4096, 1024});
  measure_with_backward(state, {x}, [&] { return mean(x, 1); });
}
BENCHMARK(mean_with_backward)->Apply(wall_milliseconds);

void tiny_sum(benchmark::State& state) {
  const Tensor x = random_input({4});
  measure(state, [&] { return sum(x); });
}
BENCHMARK(tiny_sum);

void tiny_sum_of_products_with_backward(benchmark::State& state) {
  const Tensor a = random_input({4}).requires_grad_();
  const Tensor b = random_input({4}).requires_grad_();
  for (auto _ : state) sum(a * b).backward();
}
BENCHMARK(tiny_sum_of_products_with_backward);

}  // namespace
}  // namespace tessera::benchmarks
