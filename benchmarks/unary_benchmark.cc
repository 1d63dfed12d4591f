// Each unary operator on a tensor that stays in cache, where the arithmetic is what is timed.

#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/abs.h"
#include "tessera/ops/cos.h"
#include "tessera/ops/erf.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/floor.h"
#include "tessera/ops/log.h"
#include "tessera/ops/log1p.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/reciprocal.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/sign.h"
#include "tessera/ops/sin.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/square.h"
#include "tessera/ops/tanh.h"

namespace tessera::benchmarks {
namespace {

// The arguments are the bits of the dtype, and whether to run backward too.
void unary(benchmark::State& state, Tensor (*f)(const Tensor&)) {
  const DType dtype = state.range(0) == 32 ? DType::kFloat32 : DType::kFloat64;
  const Tensor x = random_input({512, 1024}, {.low = 0.01, .high = 4, .dtype = dtype});
  if (state.range(1) == 0) {
    measure(state, [&] { return f(x); });
  } else {
    measure_with_backward(state, {x}, [&] { return f(x); });
  }
}

void cases(benchmark::Benchmark* benchmark) {
  wall_milliseconds(benchmark->ArgsProduct({{32, 64}, {0, 1}})->ArgNames({"bits", "backward"}));
}

BENCHMARK_CAPTURE(unary, abs, abs)->Apply(cases);
BENCHMARK_CAPTURE(unary, neg, neg)->Apply(cases);
BENCHMARK_CAPTURE(unary, sign, sign)->Apply(cases);
BENCHMARK_CAPTURE(unary, floor, floor)->Apply(cases);
BENCHMARK_CAPTURE(unary, square, square)->Apply(cases);
BENCHMARK_CAPTURE(unary, reciprocal, reciprocal)->Apply(cases);
BENCHMARK_CAPTURE(unary, sqrt, sqrt)->Apply(cases);
BENCHMARK_CAPTURE(unary, rsqrt, rsqrt)->Apply(cases);
BENCHMARK_CAPTURE(unary, exp, exp)->Apply(cases);
BENCHMARK_CAPTURE(unary, log, log)->Apply(cases);
BENCHMARK_CAPTURE(unary, log1p, log1p)->Apply(cases);
BENCHMARK_CAPTURE(unary, sin, sin)->Apply(cases);
BENCHMARK_CAPTURE(unary, cos, cos)->Apply(cases);
BENCHMARK_CAPTURE(unary, tanh, tanh)->Apply(cases);
BENCHMARK_CAPTURE(unary, erf, erf)->Apply(cases);

}  // namespace
}  // namespace tessera::benchmarks
