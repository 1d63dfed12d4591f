// Usage: faulty_job FAULT CHECKPOINT
//
// Trains for six steps, and rank 0 saves each. FAULT strikes the last rank after three, or for
// "killed_saving" rank 0. "resume" checks a checkpoint instead, and prints its step.

#include <mpi.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tessera/nn/optim/sgd.h"
#include "tessera/nn/training_state.h"
#include "tessera/tests/parallel/fixtures.h"

namespace tessera::parallel {
namespace {

constexpr std::int64_t kLength = 50'000;
constexpr std::int64_t kGoodSteps = 3;

// The kernel kills the process once a file has the first of three parameters.
void die_in_the_next_save() {
  const rlimit no_core = {0, 0};
  const rlimit short_files = {kLength * sizeof(float), kLength * sizeof(float)};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &short_files);
  std::signal(SIGXFSZ, SIG_DFL);
}

// In the middle of the pass, when a bucket is under way.
void die_in_the_next_pass(const Weights& model, const std::string& fault) {
  model[1].register_hook([fault](const Tensor& /*grad*/) {
    if (fault == "killed") std::raise(SIGKILL);
    if (fault.starts_with("exits_")) std::exit(fault == "exits_0" ? 0 : 1);
    return Tensor();
  });
}

void train(const std::string& fault, const std::string& path) {
  Weights model(fault == "differs" && is_last() ? 4 : 3, kLength);
  const DistributedDataParallel ddp(model, {.bucket_cap_mb = 0});
  optim::SGD optimizer(model.parameters(), {.lr = 1});
  std::int64_t step = 0;
  const nn::TrainingState state = {{"model", model}, {"step", step}};
  while (step < 2 * kGoodSteps) {
    const bool is_due = step == kGoodSteps && is_last();
    if (is_due && (fault == "returns" || fault == "finalizes")) return;
    if (is_due) die_in_the_next_pass(model, fault);
    if (step == kGoodSteps && rank() == 0 && fault == "killed_saving") die_in_the_next_save();
    optimizer.zero_grad();
    const double factor = own_factor() - mean_factor() + 1;
    (is_due && fault == "unused" ? model.loss({0, 2}) : model.loss({0, 1, 2}, factor)).backward();
    optimizer.step();
    ++step;
    if (rank() == 0) state.save(path);
  }
}

int resume(const std::string& path) {
  Weights model(3, kLength);
  std::int64_t step = 0;
  nn::TrainingState{{"model", model}, {"step", step}}.load(path);
  for (const Tensor& parameter : model.parameters()) {
    if (!is_all(parameter, -static_cast<double>(step))) return 1;
  }
  std::cout << step;
  return 0;
}

int run(const std::string& fault, const std::string& path) try {
  if (fault == "resume") return resume(path);
  const bool owns_mpi = fault == "own_mpi" || fault == "finalizes";
  int level = 0;
  if (owns_mpi) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  train(fault, path);
  if (owns_mpi) MPI_Finalize();
  return 0;
} catch (const Error& error) {
  std::cerr << std::string(error.what()) + "\n";
  return 1;
}

}  // namespace
}  // namespace tessera::parallel

int main(int argc, char** argv) { return argc == 3 ? tessera::parallel::run(argv[1], argv[2]) : 2; }
