#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/scatter_add.h"

namespace tessera::benchmarks {
namespace {

enum class Indices : std::uint8_t { kPerRow, kPerElement, kAllEqual };

// A table of N rows of D elements, and K rows of indices into it.
struct Inputs {
  Inputs(const benchmark::State& state, Indices kind)
      : table(random_input({state.range(0), state.range(1)})) {
    const std::int64_t width = state.range(1);
    const std::int64_t count = state.range(2);
    const double rows = kind == Indices::kAllEqual ? 1 : static_cast<double>(state.range(0));
    index = expand(random_input({count, kind == Indices::kPerElement ? width : 1},
                                {.low = 0, .high = rows, .dtype = DType::kInt64}),
                   {count, width});
  }

  Tensor table;
  Tensor index;
};

void sizes(benchmark::Benchmark* benchmark) {
  benchmark->ArgNames({"N", "D", "K"})
      ->Args({16, 16, 16})
      ->Args({128, 256, 256})
      ->Args({512, 16, 4096})
      ->Args({512, 1024, 4096})
      ->Args({1000, 1, 1000000});
  wall_milliseconds(benchmark);
}

void gather_forward(benchmark::State& state, Indices kind) {
  const Inputs in(state, kind);
  measure(state, [&] { return gather(in.table, 0, in.index); });
}
BENCHMARK_CAPTURE(gather_forward, rows, Indices::kPerRow)->Apply(sizes);
BENCHMARK_CAPTURE(gather_forward, elements, Indices::kPerElement)->Apply(sizes);

void gather_with_backward(benchmark::State& state) {
  const Inputs in(state, Indices::kPerRow);
  measure_with_backward(state, {in.table}, [&] { return gather(in.table, 0, in.index); });
}
BENCHMARK(gather_with_backward)->Apply(sizes);

void scatter_add_forward(benchmark::State& state, Indices kind) {
  const Inputs in(state, kind);
  const Tensor src = random_input(in.index.sizes());
  measure(state, [&] { return scatter_add(in.table, 0, in.index, src); });
}
BENCHMARK_CAPTURE(scatter_add_forward, rows, Indices::kPerRow)->Apply(sizes);
BENCHMARK_CAPTURE(scatter_add_forward, elements, Indices::kPerElement)->Apply(sizes);
BENCHMARK_CAPTURE(scatter_add_forward, colliding, Indices::kAllEqual)->Apply(sizes);

void scatter_forward(benchmark::State& state, Indices kind) {
  const Inputs in(state, kind);
  const Tensor src = random_input(in.index.sizes());
  measure(state, [&] { return scatter(in.table, 0, in.index, src); });
}
BENCHMARK_CAPTURE(scatter_forward, rows, Indices::kPerRow)->Apply(sizes);
BENCHMARK_CAPTURE(scatter_forward, elements, Indices::kPerElement)->Apply(sizes);

void embedding_with_backward(benchmark::State& state) {
  const Tensor weight = random_input({10000, 256});
  const Tensor tokens = random_input({32, 512}, {.low = 0, .high = 10000, .dtype = DType::kInt64});
  measure_with_backward(state, {weight}, [&] { return embedding(tokens, weight, 0); });
}
BENCHMARK(embedding_with_backward)->Apply(wall_milliseconds);

Tensor random_mask() {
  return random_input({1024, 1024}, {.low = 0, .high = 2, .dtype = DType::kUInt8}) == 1;
}

void nonzero_forward(benchmark::State& state) {
  const Tensor mask = random_mask();
  measure(state, [&] { return nonzero(mask); });
}
BENCHMARK(nonzero_forward)->Apply(wall_milliseconds);

void masked_select_with_backward(benchmark::State& state) {
  const Tensor mask = random_mask();
  const Tensor x = random_input(mask.sizes());
  measure_with_backward(state, {x}, [&] { return masked_select(x, mask); });
}
BENCHMARK(masked_select_with_backward)->Apply(wall_milliseconds);

}  // namespace
}  // namespace tessera::benchmarks
