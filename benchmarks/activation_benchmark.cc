// The activations on a tensor that stays in cache, and on one that streams through memory.

#include <benchmark/benchmark.h>

#include <numbers>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/div.h"
#include "tessera/ops/erf.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/glu.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/silu.h"
#include "tessera/ops/softplus.h"

namespace tessera::benchmarks {
namespace {

Tensor gelu_exact(const Tensor& x) { return gelu(x); }
Tensor gelu_tanh(const Tensor& x) { return gelu(x, {.approximate = GeluMode::kTanh}); }
Tensor default_softplus(const Tensor& x) { return softplus(x); }
Tensor glu_of_channels(const Tensor& x) { return glu(x, 1); }

// For scale: gelu from five operators, and the least that any of these can cost.
Tensor gelu_unfused(const Tensor& x) { return x * 0.5 * (1 + erf(x / std::numbers::sqrt2)); }
Tensor plain_copy(const Tensor& x) { return clone(x); }

// The arguments are the batch, and whether to run backward too.
void activation(benchmark::State& state, Tensor (*f)(const Tensor&)) {
  const Tensor x = random_input({state.range(0), 128, 56, 56}, {.low = -4, .high = 4});
  if (state.range(1) == 0) {
    measure(state, [&] { return f(x); });
  } else {
    measure_with_backward(state, {x}, [&] { return f(x); });
  }
}

void cases(benchmark::Benchmark* benchmark) {
  wall_milliseconds(benchmark->ArgsProduct({{1, 64}, {0, 1}})->ArgNames({"batch", "backward"}));
}

BENCHMARK_CAPTURE(activation, relu, relu)->Apply(cases);
BENCHMARK_CAPTURE(activation, sigmoid, sigmoid)->Apply(cases);
BENCHMARK_CAPTURE(activation, silu, silu)->Apply(cases);
BENCHMARK_CAPTURE(activation, softplus, default_softplus)->Apply(cases);
BENCHMARK_CAPTURE(activation, glu, glu_of_channels)->Apply(cases);
BENCHMARK_CAPTURE(activation, gelu, gelu_exact)->Apply(cases);
BENCHMARK_CAPTURE(activation, gelu_tanh, gelu_tanh)->Apply(cases);
BENCHMARK_CAPTURE(activation, gelu_unfused, gelu_unfused)->Apply(cases);
BENCHMARK_CAPTURE(activation, copy, plain_copy)->Apply(cases);

}  // namespace
}  // namespace tessera::benchmarks
