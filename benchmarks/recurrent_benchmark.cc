#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/forget_mult.h"
#include "tessera/ops/lstm.h"
#include "tessera/ops/lstm_cell.h"

namespace tessera::benchmarks {
namespace {

template <typename Forward>
void run(benchmark::State& state, bool backward, TensorList leaves, const Forward& forward) {
  backward ? measure_with_backward(state, leaves, forward) : measure(state, forward);
}

// The arguments are the steps, the batch, the inputs and the hidden units.
std::vector<Tensor> weights(const benchmark::State& state) {
  const std::int64_t gates = 4 * state.range(3);
  const RandomInputOptions small = {.low = -0.05, .high = 0.05};
  return {random_input({gates, state.range(2)}, small),
          random_input({gates, state.range(3)}, small), random_input({gates}, small),
          random_input({gates}, small)};
}

void cells(benchmark::State& state, bool backward) {
  const std::vector<Tensor> w = weights(state);
  const Tensor x = random_input({state.range(1), state.range(2)});
  const Tensor start = random_input({state.range(1), state.range(3)});
  run(state, backward, w, [&] {
    LstmCellResult now = {start, start};
    for (std::int64_t step = 0; step < state.range(0); ++step) {
      now = lstm_cell(x, {now.h, now.c}, w[0], w[1], w[2], w[3]);
    }
    return now.h;
  });
}

void layer(benchmark::State& state, bool backward) {
  const std::vector<Tensor> w = weights(state);
  const Tensor x = random_input({state.range(0), state.range(1), state.range(2)});
  const Tensor start = random_input({1, state.range(1), state.range(3)});
  run(state, backward, w,
      [&] { return lstm(x, {start, start}, w, true, 1, 0, backward, false, false).output; });
}

void lstm_sizes(benchmark::Benchmark* benchmark) {
  benchmark->Args({32, 1, 256, 512})->Args({32, 32, 256, 512})->Args({100, 10, 128, 128});
  wall_milliseconds(benchmark);
}

BENCHMARK_CAPTURE(cells, forward, false)->Apply(lstm_sizes);
BENCHMARK_CAPTURE(cells, with_backward, true)->Apply(lstm_sizes);
BENCHMARK_CAPTURE(layer, forward, false)->Apply(lstm_sizes);
BENCHMARK_CAPTURE(layer, with_backward, true)->Apply(lstm_sizes);

// The arguments are the steps, the batch and the hidden units.
void quasi(benchmark::State& state, bool backward) {
  const Tensor f = random_input({state.range(0), state.range(1), state.range(2)}, {.low = 0});
  const Tensor z = random_input(f.sizes());
  run(state, backward, {f, z}, [&] { return forget_mult(f, z); });
}

void quasi_sizes(benchmark::Benchmark* benchmark) {
  benchmark->Args({20, 20, 256})->Args({512, 32, 512})->Args({100000, 1, 4});
  wall_milliseconds(benchmark);
}

BENCHMARK_CAPTURE(quasi, forward, false)->Apply(quasi_sizes);
BENCHMARK_CAPTURE(quasi, with_backward, true)->Apply(quasi_sizes);

}  // namespace
}  // namespace tessera::benchmarks
