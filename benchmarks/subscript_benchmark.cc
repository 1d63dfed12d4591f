#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/ops/view.h"

namespace tessera::benchmarks {
namespace {

constexpr std::int64_t kSide = 1024;

Tensor positions(IntList sizes, double count = kSide) {
  return random_input(sizes, {.low = 0, .high = count, .dtype = DType::kInt64});
}

// True in about half of the elements.
Tensor mask(IntList sizes) {
  const Tensor bytes = random_input(sizes, {.low = 0, .high = 2, .dtype = DType::kUInt8});
  return view(bytes, DType::kBool);
}

struct Key {
  const char* name;
  std::vector<Subscript> indices;
};

// For a matrix of kSide by kSide.
const Key& key_of(benchmark::State& state) {
  static const std::vector<Key> keys = {
      {"slices", {Slice(1), Slice{.step = 2}}},
      {"rows", {positions(4 * kSide)}},
      {"equal rows", {positions(4 * kSide, 1)}},
      {"columns", {Slice(), positions(kSide)}},
      {"elements", {positions({kSide, kSide}), positions({kSide, kSide}, kSide - 1)}},
      {"rows by columns", {positions({kSide, 1}), positions(kSide)}},
      {"mask", {mask({kSide, kSide})}},
      {"mask of rows", {mask(kSide)}},
  };
  state.SetLabel(keys[state.range(0)].name);
  return keys[state.range(0)];
}

void each_key(benchmark::Benchmark* benchmark) {
  benchmark->DenseRange(0, 7);
  wall_milliseconds(benchmark);
}

void index_forward(benchmark::State& state) {
  const Tensor x = random_input({kSide, kSide});
  const Key& key = key_of(state);
  measure(state, [&] { return index(x, key.indices); });
}
BENCHMARK(index_forward)->Apply(each_key);

void index_with_backward(benchmark::State& state) {
  const Tensor x = random_input({kSide, kSide});
  const Key& key = key_of(state);
  measure_with_backward(state, {x}, [&] { return index(x, key.indices); });
}
BENCHMARK(index_with_backward)->Apply(each_key);

void index_put_in_place(benchmark::State& state, bool accumulate) {
  const Tensor x = random_input({kSide, kSide});
  const Key& key = key_of(state);
  const Tensor values = random_input(index(x, key.indices).sizes());
  measure(state, [&] { return index_put_(x, key.indices, values, accumulate); });
}
BENCHMARK_CAPTURE(index_put_in_place, replace, false)->Apply(each_key);
BENCHMARK_CAPTURE(index_put_in_place, accumulate, true)->Apply(each_key);

}  // namespace
}  // namespace tessera::benchmarks
