#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/amax.h"
#include "tessera/ops/argmax.h"
#include "tessera/ops/logsumexp.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/var.h"
#include "tessera/ops/vector_norm.h"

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

// The argument is the dimension.
void over_each_axis(benchmark::State& state, Tensor (*reduce)(const Tensor&, std::int64_t)) {
  const Tensor x = random_input({4096, 1024});
  measure(state, [&] { return reduce(x, state.range(0)); });
  state.SetBytesProcessed(state.iterations() * x.numel() * x.element_size());
}
BENCHMARK_CAPTURE(over_each_axis, amax,
                  [](const Tensor& x, std::int64_t dim) { return amax(x, dim); })
    ->DenseRange(0, 1)
    ->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(over_each_axis, argmax,
                  [](const Tensor& x, std::int64_t dim) { return argmax(x, dim); })
    ->DenseRange(0, 1)
    ->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(over_each_axis, var,
                  [](const Tensor& x, std::int64_t dim) { return var(x, dim); })
    ->DenseRange(0, 1)
    ->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(over_each_axis, vector_norm,
                  [](const Tensor& x, std::int64_t dim) { return vector_norm(x, 2, dim); })
    ->DenseRange(0, 1)
    ->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(over_each_axis, logsumexp,
                  [](const Tensor& x, std::int64_t dim) { return logsumexp(x, dim); })
    ->DenseRange(0, 1)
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
