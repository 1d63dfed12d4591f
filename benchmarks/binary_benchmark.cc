// The costlier binary operators at a size that stays in cache, where the arithmetic is what is
// timed.

#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/addcdiv.h"
#include "tessera/ops/addcmul.h"
#include "tessera/ops/allclose.h"
#include "tessera/ops/atan2.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/fmod.h"
#include "tessera/ops/lerp.h"
#include "tessera/ops/remainder.h"
#include "tessera/ops/xlogy.h"

namespace tessera::benchmarks {
namespace {

using Operator = Tensor (*)(const Tensor&, const Tensor&);

// The arguments are the bits of the dtype, and whether to run backward too.
void binary(benchmark::State& state, Operator f) {
  const DType dtype = state.range(0) == 32 ? DType::kFloat32 : DType::kFloat64;
  const Tensor x = random_input({512, 1024}, {.low = -100, .high = 100, .dtype = dtype});
  const Tensor y = random_input({512, 1024}, {.low = 0.01, .high = 1, .dtype = dtype});
  if (state.range(1) == 0) {
    measure(state, [&] { return f(x, y); });
  } else {
    measure_with_backward(state, {x, y}, [&] { return f(x, y); });
  }
}

void cases(benchmark::Benchmark* benchmark) {
  wall_milliseconds(benchmark->ArgsProduct({{32, 64}, {0, 1}})->ArgNames({"bits", "backward"}));
}

// Nothing differs, so every element is read.
void whole_tensors(benchmark::State& state, bool exactly) {
  const Tensor x = random_input({512, 1024});
  measure(state, [&] { return exactly ? equal(x, x) : allclose(x, x); });
}

Tensor midway(const Tensor& x, const Tensor& y) { return lerp(x, y, 0.5); }
Tensor plus_product(const Tensor& x, const Tensor& y) { return addcmul(x, x, y, {.value = 0.1}); }
Tensor plus_quotient(const Tensor& x, const Tensor& y) { return addcdiv(x, x, y, {.value = 0.1}); }

BENCHMARK_CAPTURE(binary, fmod, fmod)->Apply(cases);
BENCHMARK_CAPTURE(binary, remainder, remainder)->Apply(cases);
BENCHMARK_CAPTURE(binary, atan2, atan2)->Apply(cases);
BENCHMARK_CAPTURE(binary, xlogy, xlogy)->Apply(cases);
BENCHMARK_CAPTURE(binary, lerp, midway)->Apply(cases);
BENCHMARK_CAPTURE(binary, addcmul, plus_product)->Apply(cases);
BENCHMARK_CAPTURE(binary, addcdiv, plus_quotient)->Apply(cases);
BENCHMARK_CAPTURE(whole_tensors, equal, true)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(whole_tensors, allclose, false)->Apply(wall_milliseconds);

}  // namespace
}  // namespace tessera::benchmarks
