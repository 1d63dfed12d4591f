// How the throughput of fine-tuning the encoder grows with the ranks. Run it under mpirun.
//
// Three kinds of step take turns, so that a change in the machine's speed meets them alike: rank 0
// alone while the others sleep; all ranks without communication, which is the machine's limit; and
// all ranks under DistributedDataParallel.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <format>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"

#include "tessera/core/threads.h"
#include "tessera/examples/bert/model.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/parallel/distributed_data_parallel.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/randint.h"

ABSL_FLAG(int, batch, 8, "Sequences in a step of one rank.");
ABSL_FLAG(int, length, 128, "Tokens in a sequence.");
ABSL_FLAG(int, threads, 1, "Threads of each rank.");
ABSL_FLAG(int, repeats, 7, "Timed steps of each kind, after one that is not.");
ABSL_FLAG(double, bucket_cap_mb, 25, "The option of DistributedDataParallel.");

namespace tessera::benchmarks {
namespace {

// That of all-MiniLM-L6-v2, which has 22.7 million parameters.
constexpr bert::Config kConfig = {
    .hidden_size = 384, .num_hidden_layers = 6, .intermediate_size = 1536};
constexpr std::int64_t kClasses = 2;

struct Run {
  void step() {
    const std::int64_t batch = absl::GetFlag(FLAGS_batch);
    const Tensor ids = randint(kConfig.vocab_size, {batch, absl::GetFlag(FLAGS_length)});
    optimizer.zero_grad();
    cross_entropy(model.forward(ids), randint(kClasses, {batch})).backward();
    optimizer.step();
  }

  bert::Classifier model = bert::Classifier(bert::Model(kConfig), kClasses);
  optim::AdamW optimizer = optim::AdamW(model.parameters(), {.lr = 2e-5});
};

// Until the slowest rank is done.
template <typename Step>
double seconds_of(const Step& step) {
  parallel::barrier();
  const auto start = std::chrono::steady_clock::now();
  step();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const Tensor seconds = tensor(elapsed.count(), {.dtype = DType::kFloat64});
  return parallel::all_reduce(seconds, parallel::ReduceOp::kMax).item<double>();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void check_replicas_agree(const nn::Module& model) {
  for (const auto& [name, parameter] : model.named_parameters()) {
    if (!equal(parameter, parallel::broadcast(clone(parameter.detach())))) {
      throw std::runtime_error(name + " differs between the ranks");
    }
  }
}

// A ratio compares the steps of one turn.
void report(const std::array<std::vector<double>, 3>& seconds) {
  constexpr std::array kTitles = {"alone", "without communication", "DistributedDataParallel"};
  std::cout << std::format("{:<24} {:>5} {:>8} {:>12} {:>6} {:>13}\n", "Medians", "ranks",
                           "ms/step", "sequences/s", "ratio", "range");
  for (std::size_t kind = 0; kind < kTitles.size(); ++kind) {
    const int ranks = kind == 0 ? 1 : parallel::world_size();
    std::vector<double> ratios(seconds[0].size());
    std::ranges::transform(seconds[0], seconds[kind], ratios.begin(),
                           [&](double alone, double step) { return ranks * alone / step; });
    const double step = median(seconds[kind]);
    std::cout << std::format("{:<24} {:>5} {:8.0f} {:12.2f} {:6.2f} {:5.2f} to {:4.2f}\n",
                             kTitles[kind], ranks, 1000 * step,
                             ranks * absl::GetFlag(FLAGS_batch) / step, median(ratios),
                             std::ranges::min(ratios), std::ranges::max(ratios));
  }
}

void measure() {
  const int repeats = absl::GetFlag(FLAGS_repeats);
  if (repeats < 1) throw std::runtime_error("--repeats must be positive");
  manual_seed(parallel::rank());
  set_num_threads(absl::GetFlag(FLAGS_threads));
  Run local;
  Run shared;
  const parallel::DistributedDataParallel ddp(
      shared.model, {.bucket_cap_mb = absl::GetFlag(FLAGS_bucket_cap_mb)});
  const auto local_step = [&](bool takes_part) {
    const auto guard = ddp.no_sync();
    if (takes_part) local.step();
  };

  std::array<std::vector<double>, 3> seconds;
  for (int repeat = -1; repeat < repeats; ++repeat) {
    const std::array turn = {seconds_of([&] { local_step(parallel::rank() == 0); }),
                             seconds_of([&] { local_step(true); }),
                             seconds_of([&] { shared.step(); })};
    if (repeat < 0) continue;
    for (std::size_t kind = 0; kind < turn.size(); ++kind) seconds[kind].push_back(turn[kind]);
  }
  check_replicas_agree(shared.model);
  if (parallel::rank() == 0) report(seconds);
}

}  // namespace
}  // namespace tessera::benchmarks

int main(int argc, char** argv) try {
  absl::ParseCommandLine(argc, argv);
  tessera::benchmarks::measure();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "encoder: " << error.what() << "\n";
  return 1;
}
