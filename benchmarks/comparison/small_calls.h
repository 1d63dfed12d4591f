// The rows that measure the cost of a call, written once for Tessera and for libtorch.
//
// Usage: PROGRAM add|backward WARMUP REPEATS
// Prints the elements of the result on one line, and the seconds per call of each repeat on the
// next.

#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

namespace tessera::benchmarks {

template <typename Call>
void time_small_call(const Call& call, int warmup, int repeats) {
  constexpr int kCallsPerRepeat =
      5000;  // at least a hundred microseconds, which the clock resolves
  const auto result = call();
  for (int i = 0; i < result.numel(); ++i) {
    std::printf("%.9g ", static_cast<const float*>(result.data_ptr())[i]);
  }
  std::printf("\n");
  for (int repeat = -warmup; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCallsPerRepeat; ++i) call();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (repeat >= 0) std::printf("%.6g ", elapsed.count() / kCallsPerRepeat);
  }
  std::printf("\n");
}

// `make` turns a std::vector<float> into a tensor, whose namespace supplies the operators.
template <typename Make>
int run_small_calls(int argc, char** argv, const Make& make) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "add" && words[0] != "backward")) {
    std::fputs("expected the arguments add|backward WARMUP REPEATS\n", stderr);
    return 2;
  }
  const int warmup = std::stoi(words[1]);
  const int repeats = std::stoi(words[2]);
  const auto a = make(std::vector<float>{1, 2, 3, 4});
  const auto b = make(std::vector<float>{0.5, -1, 2, 8});
  if (words[0] == "add") {
    time_small_call([&] { return add(a, b); }, warmup, repeats);
    return 0;
  }
  a.requires_grad_();
  b.requires_grad_();
  const auto step = [&] {
    sum(a * b).backward();
    return a.grad();
  };
  time_small_call(step, warmup, repeats);
  return 0;
}

}  // namespace tessera::benchmarks
