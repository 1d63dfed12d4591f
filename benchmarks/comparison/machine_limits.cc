// Measures what this machine can do on TESSERA_NUM_THREADS threads.
//
//   machine_limits fma          prints float32 operations per second
//   machine_limits copy BYTES   prints the bytes read plus written per second by memcpy

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "tessera/benchmarks/comparison/fma_loop_cpu.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/threads.h"

namespace tessera::internal {
namespace {

constexpr int kRuns = 15;

// Some milliseconds: long against waking a thread, short against a time slice.
constexpr std::int64_t kFmaSteps = 2'000'000;

// The work per second of each run, in rising order. `run` returns how much work it did.
std::vector<double> rates_of(const std::function<std::int64_t()>& run) {
  std::vector<double> rates;
  for (int i = 0; i < kRuns; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const auto work = static_cast<double>(run());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    rates.push_back(work / elapsed.count());
  }
  std::ranges::sort(rates);
  return rates;
}

// A peak, so the best run counts, with the widest instructions whatever TESSERA_CPU says.
double fma_peak() {
  set_instruction_set(host_instruction_set());
  const auto run = [] {
    std::atomic<std::int64_t> operations = 0;
    parallel_for(get_num_threads(), 1, [&](std::int64_t, std::int64_t) {
      operations += with_isa([](auto isa) { return fma_loop_cpu(isa, kFmaSteps); });
    });
    return operations.load();
  };
  return rates_of(run).back();
}

// The median counts, as it does for the operators that are compared with this.
double copy_rate(std::int64_t bytes) {
  const Tensor source = allocate(bytes, {.dtype = DType::kUInt8});
  const Tensor destination = allocate(bytes, {.dtype = DType::kUInt8});
  auto* from = source.data<std::uint8_t>();
  auto* to = destination.data<std::uint8_t>();
  std::memset(from, 1, bytes);
  std::memset(to, 0, bytes);
  const std::int64_t share = (bytes + get_num_threads() - 1) / get_num_threads();
  const auto run = [&] {
    parallel_for(bytes, share, [&](std::int64_t begin, std::int64_t end) {
      std::memcpy(to + begin, from + begin, end - begin);
    });
    return 2 * bytes;
  };
  return rates_of(run)[kRuns / 2];
}

}  // namespace
}  // namespace tessera::internal

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "fma") {
    std::printf("%.6g\n", tessera::internal::fma_peak());
  } else if (words.size() == 2 && words[0] == "copy") {
    std::printf("%.6g\n", tessera::internal::copy_rate(std::stoll(words[1])));
  } else {
    std::fputs("usage: machine_limits fma | copy BYTES\n", stderr);
    return 2;
  }
  return 0;
}
