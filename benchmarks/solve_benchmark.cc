// inv, det and solve, from many tiny matrices to one large one. Arguments are the batch and n.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <utility>

#include "tessera/benchmarks/measure.h"
#include "tessera/ops/det.h"
#include "tessera/ops/inv.h"
#include "tessera/ops/solve.h"

namespace tessera::benchmarks {
namespace {

using Operation = Tensor (*)(const Tensor& a, const Tensor& b);

void run(benchmark::State& state, Operation operation, bool backward) {
  const std::int64_t batch = state.range(0);
  const std::int64_t n = state.range(1);
  const Tensor a = random_input({batch, n, n}, {.low = -0.5, .high = 0.5});
  const Tensor b = random_input({batch, n});
  const auto forward = [&] { return operation(a, b); };
  if (backward) {
    measure_with_backward(state, {a}, forward);
  } else {
    measure(state, forward);
  }
}

bool register_cases() noexcept {
  const std::pair<std::string, Operation> operations[] = {
      {"inv", [](const Tensor& a, const Tensor&) { return inv(a); }},
      {"det", [](const Tensor& a, const Tensor&) { return det(a); }},
      {"solve", [](const Tensor& a, const Tensor& b) { return solve(a, b); }},
  };
  for (const auto& [name, operation] : operations) {
    for (const bool backward : {false, true}) {
      benchmark::RegisterBenchmark(backward ? name + "/with_backward" : name, run, operation,
                                   backward)
          ->Args({100'000, 2})
          ->Args({100'000, 3})
          ->Args({100'000, 4})
          ->Args({1000, 16})
          ->Args({1000, 32})
          ->Args({1, 4})
          ->Args({1, 400})
          ->Apply(wall_milliseconds);
    }
  }
  return true;
}

[[maybe_unused]] const bool kIsRegistered = register_cases();

}  // namespace
}  // namespace tessera::benchmarks
