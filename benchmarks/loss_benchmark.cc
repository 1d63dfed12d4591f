#include <benchmark/benchmark.h>

#include "tessera/autograd/grad.h"
#include "tessera/benchmarks/measure.h"
#include "tessera/ops/binary_cross_entropy_with_logits.h"
#include "tessera/ops/huber_loss.h"
#include "tessera/ops/kl_div.h"
#include "tessera/ops/mse_loss.h"
#include "tessera/ops/poisson_nll_loss.h"
#include "tessera/ops/soft_margin_loss.h"
#include "tessera/ops/sum.h"

namespace tessera::benchmarks {
namespace {

using Loss = Tensor (*)(const Tensor& input, const Tensor& target);

Tensor soft_margin(const Tensor& input, const Tensor& target) {
  return soft_margin_loss(input, target);
}
Tensor mse(const Tensor& input, const Tensor& target) { return mse_loss(input, target); }
Tensor huber(const Tensor& input, const Tensor& target) { return huber_loss(input, target); }
Tensor poisson(const Tensor& input, const Tensor& target) {
  return poisson_nll_loss(input, target);
}
Tensor logistic(const Tensor& input, const Tensor& target) {
  return binary_cross_entropy_with_logits(input, target);
}
Tensor divergence(const Tensor& input, const Tensor& target) { return kl_div(input, target); }

struct Inputs {
  explicit Inputs(const benchmark::State& state)
      : x(random_input(state.range(0), {.low = -3, .high = 3})),
        y(random_input(state.range(0), {.low = 0})) {}

  Tensor x;
  Tensor y;
};

void forward(benchmark::State& state, Loss loss) {
  const Inputs in(state);
  measure(state, [&] { return loss(in.x, in.y); });
}

void with_backward(benchmark::State& state, Loss loss) {
  const Inputs in(state);
  measure_with_backward(state, {in.x}, [&] { return loss(in.x, in.y); });
}

// The gradient of the summed gradient.
void with_second_backward(benchmark::State& state, Loss loss) {
  const Inputs in(state);
  in.x.requires_grad_();
  measure(state, [&] {
    const Tensor slope = autograd::grad(loss(in.x, in.y), in.x, {.create_graph = true})[0];
    return autograd::grad(sum(slope), in.x);
  });
}

void every_size(benchmark::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)
      ->Range(1000, 100000000)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(forward, soft_margin_loss, soft_margin)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, soft_margin_loss, soft_margin)->Apply(every_size);
BENCHMARK_CAPTURE(with_second_backward, soft_margin_loss, soft_margin)->Apply(every_size);
BENCHMARK_CAPTURE(forward, mse_loss, mse)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, mse_loss, mse)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, huber_loss, huber)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, poisson_nll_loss, poisson)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, binary_cross_entropy_with_logits, logistic)->Apply(every_size);
BENCHMARK_CAPTURE(with_backward, kl_div, divergence)->Apply(every_size);

}  // namespace
}  // namespace tessera::benchmarks
