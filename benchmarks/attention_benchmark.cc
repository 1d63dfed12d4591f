#include <benchmark/benchmark.h>

#include <cstdint>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/multi_head_attention_forward.h"
#include "tessera/ops/scaled_dot_product_attention.h"

namespace tessera::benchmarks {
namespace {

enum class Pass : std::uint8_t { kForward, kWithBackward };

template <typename Forward>
void measure_pass(benchmark::State& state, Pass pass, TensorList leaves, const Forward& forward) {
  pass == Pass::kForward ? measure(state, forward) : measure_with_backward(state, leaves, forward);
}

// The arguments are the heads, the queries, the keys and the width.
void heads(benchmark::State& state, Pass pass, const ScaledDotProductAttentionOptions& options) {
  const Tensor query = random_input({state.range(0), state.range(1), state.range(3)});
  const Tensor key = random_input({state.range(0), state.range(2), state.range(3)});
  const Tensor value = random_input(key.sizes());
  measure_pass(state, pass, {query, key, value},
               [&] { return scaled_dot_product_attention(query, key, value, options); });
}

void shapes(benchmark::Benchmark* benchmark) {
  benchmark->Args({64, 512, 512, 64})
      ->Args({1, 4096, 4096, 64})
      ->Args({96, 128, 128, 32})
      ->Args({96, 16, 16, 32})
      ->Args({32, 1, 2048, 128})
      ->Apply(wall_milliseconds);
}

void multi_head(benchmark::State& state, Pass pass) {
  constexpr std::int64_t kWidth = 512;
  constexpr RandomInputOptions kSmall = {.low = -0.1, .high = 0.1};
  const Tensor x = random_input({512, 8, kWidth});
  const Tensor in_weight = random_input({3 * kWidth, kWidth}, kSmall);
  const Tensor out_weight = random_input({kWidth, kWidth}, kSmall);
  measure_pass(state, pass, {x, in_weight, out_weight}, [&] {
    return multi_head_attention_forward(x, x, x, kWidth, 8, in_weight, {}, {}, {}, false, 0,
                                        out_weight, {}, {.need_weights = false})
        .attn_output;
  });
}

BENCHMARK_CAPTURE(heads, forward, Pass::kForward, {})->Apply(shapes);
BENCHMARK_CAPTURE(heads, with_backward, Pass::kWithBackward, {})->Apply(shapes);
BENCHMARK_CAPTURE(heads, causal, Pass::kWithBackward, {.is_causal = true})->Apply(shapes);
BENCHMARK_CAPTURE(heads, dropout, Pass::kWithBackward, {.dropout_p = 0.1})->Apply(shapes);
BENCHMARK_CAPTURE(multi_head, forward, Pass::kForward)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(multi_head, with_backward, Pass::kWithBackward)->Apply(wall_milliseconds);

}  // namespace
}  // namespace tessera::benchmarks
