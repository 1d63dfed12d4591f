// Each operator on a batch of images, beside clone, which is the bandwidth of memory.

#include <benchmark/benchmark.h>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/flip.h"
#include "tessera/ops/pad.h"
#include "tessera/ops/pixel_shuffle.h"
#include "tessera/ops/pixel_unshuffle.h"
#include "tessera/ops/repeat.h"
#include "tessera/ops/repeat_interleave.h"
#include "tessera/ops/roll.h"
#include "tessera/ops/tril.h"

namespace tessera::benchmarks {
namespace {

using Operation = Tensor (*)(const Tensor& x);

Tensor images() { return random_input({16, 64, 112, 112}); }

void forward(benchmark::State& state, Operation operation) {
  const Tensor x = images();
  measure(state, [&] { return operation(x); });
}

void with_backward(benchmark::State& state, Operation operation) {
  const Tensor x = images();
  measure_with_backward(state, {x}, [&] { return operation(x); });
}

Tensor cloned(const Tensor& x) { return clone(x); }
Tensor mirrored(const Tensor& x) { return flip(x, -1); }
Tensor rolled(const Tensor& x) { return roll(x, {3, 3}, {2, 3}); }
Tensor zero_padded(const Tensor& x) { return pad(x, {1, 1, 1, 1}); }
Tensor reflected(const Tensor& x) { return pad(x, {3, 3, 3, 3}, PadMode::kReflect); }
Tensor tiled(const Tensor& x) { return repeat(x, {1, 1, 1, 2}); }
Tensor interleaved(const Tensor& x) { return repeat_interleave(x, 2, -1); }
Tensor lower(const Tensor& x) { return tril(x); }
Tensor shuffled(const Tensor& x) { return pixel_shuffle(x, 2); }
Tensor unshuffled(const Tensor& x) { return pixel_unshuffle(x, 2); }

BENCHMARK_CAPTURE(forward, clone, cloned)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, flip, mirrored)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, roll, rolled)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, pad_constant, zero_padded)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, pad_reflect, reflected)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, repeat, tiled)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, repeat_interleave, interleaved)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, tril, lower)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, pixel_shuffle, shuffled)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(forward, pixel_unshuffle, unshuffled)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(with_backward, pad_reflect, reflected)->Apply(wall_milliseconds);
BENCHMARK_CAPTURE(with_backward, repeat_interleave, interleaved)->Apply(wall_milliseconds);

}  // namespace
}  // namespace tessera::benchmarks
