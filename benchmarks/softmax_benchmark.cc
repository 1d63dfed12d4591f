#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/log_softmax.h"
#include "tessera/ops/nll_loss.h"
#include "tessera/ops/softmax.h"

namespace tessera::benchmarks {
namespace {

// Each works along dimension 1.
using Function = Tensor (*)(const Tensor& input, const Tensor& labels);

Tensor probabilities(const Tensor& input, const Tensor&) { return softmax(input, 1); }
Tensor logarithms(const Tensor& input, const Tensor&) { return log_softmax(input, 1); }
Tensor likelihood(const Tensor& input, const Tensor& labels) { return nll_loss(input, labels); }
Tensor entropy(const Tensor& input, const Tensor& labels) { return cross_entropy(input, labels); }

struct Inputs {
  explicit Inputs(const benchmark::State& state)
      : x(random_input({state.range(0), state.range(1), state.range(2)}, {.low = -4, .high = 4})),
        labels(random_input(
            {x.size(0), x.size(2)},
            {.low = 0, .high = static_cast<double>(x.size(1) - 1), .dtype = DType::kInt64})) {}

  Tensor x;
  Tensor labels;
};

void forward(benchmark::State& state, Function function) {
  const Inputs in(state);
  measure(state, [&] { return function(in.x, in.labels); });
}

void with_backward(benchmark::State& state, Function function) {
  const Inputs in(state);
  measure_with_backward(state, {in.x}, [&] { return function(in.x, in.labels); });
}

void every_shape(benchmark::Benchmark* benchmark) {
  benchmark->Args({4096, 1024, 1})
      ->Args({65536, 64, 1})
      ->Args({400000, 10, 1})
      ->Args({1, 4000000, 1})
      ->Args({1, 4096, 1024})
      ->Args({4, 21, 65536})
      ->Apply(wall_milliseconds);
}

BENCHMARK_CAPTURE(forward, softmax, probabilities)->Apply(every_shape);
BENCHMARK_CAPTURE(with_backward, softmax, probabilities)->Apply(every_shape);
BENCHMARK_CAPTURE(with_backward, log_softmax, logarithms)->Apply(every_shape);
BENCHMARK_CAPTURE(with_backward, nll_loss, likelihood)->Apply(every_shape);
BENCHMARK_CAPTURE(forward, cross_entropy, entropy)->Apply(every_shape);
BENCHMARK_CAPTURE(with_backward, cross_entropy, entropy)->Apply(every_shape);

}  // namespace
}  // namespace tessera::benchmarks
