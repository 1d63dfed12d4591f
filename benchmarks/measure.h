// Inputs and timing loops for the families' Google Benchmark programs.
//
//   void gelu_with_backward(benchmark::State& state) {
//     const Tensor x = random_input({64, 128, 56, 56});
//     measure_with_backward(state, {x}, [&] { return gelu(x); });
//   }
//   BENCHMARK(gelu_with_backward)->Apply(wall_milliseconds);

#pragma once

#include <benchmark/benchmark.h>

#include "tessera/core/tensor.h"

namespace tessera::benchmarks {

struct RandomInputOptions {
  double low = -1;
  double high = 1;
  DType dtype = DType::kFloat32;
};

// A contiguous tensor of numbers drawn evenly from [low, high), the same in every run.
Tensor random_input(IntList sizes, const RandomInputOptions& options = {});

// Reports elapsed time, since the calling thread's CPU time says nothing of the pool's.
void wall_milliseconds(benchmark::Benchmark* benchmark);

// Times `forward`, which returns what it computes.
template <typename Forward>
void measure(benchmark::State& state, const Forward& forward) {
  for (auto _ : state) {
    auto result = forward();
    benchmark::DoNotOptimize(result);
  }
}

// Times `forward` and the backward pass from a dense gradient to `leaves`.
template <typename Forward>
void measure_with_backward(benchmark::State& state, TensorList leaves, const Forward& forward) {
  const Tensor sample = forward();
  const Tensor gradient = random_input(sample.sizes(), {.dtype = sample.dtype()});
  for (const Tensor& leaf : leaves) leaf.requires_grad_();
  for (auto _ : state) {
    forward().backward(gradient);
    for (const Tensor& leaf : leaves) leaf.clear_grad();
  }
}

}  // namespace tessera::benchmarks
