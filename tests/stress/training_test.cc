// A training run under hardship: no memory, a kill, a full disk, a fork, and a very long life.

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <limits>
#include <new>

#include "gtest/gtest.h"

#include "tessera/core/memory.h"
#include "tessera/nn/batch_norm.h"
#include "tessera/nn/conv2d.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/training_state.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/relu.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/scratch_folder.h"
#include "tessera/tests/stress/failing_allocations.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kChannels = 8;
constexpr std::int64_t kClasses = 5;

// Large enough for threads and the page pool; small enough for 100,000 steps.
constexpr std::int64_t kLargeSide = 48;
constexpr std::int64_t kSmallSide = 4;

struct Training {
  explicit Training(std::int64_t image_side) : side((manual_seed(1), image_side)) {}

  void step() {
    optimizer.zero_grad();
    const Tensor features = max_pool2d(relu(norm.forward(conv.forward(images))), 2);
    cross_entropy(head.forward(dropout(flatten(features, 1))), labels).backward();
    optimizer.step();
    ++steps;
  }

  std::vector<Tensor> parameters() const {
    return {conv.weight, conv.bias, norm.weight, norm.bias, head.weight, head.bias};
  }

  std::vector<Tensor> snapshot() const {
    std::vector<Tensor> copies = parameters();
    for (Tensor& copy : copies) copy = clone(copy.detach());
    return copies;
  }

  bool has_parameters(const std::vector<Tensor>& expected) const {
    return std::ranges::equal(parameters(), expected,
                              [](const Tensor& a, const Tensor& b) { return equal(a, b); });
  }

  std::int64_t side;
  Tensor images = uniform({4, 3, side, side}).make();
  Tensor labels = indices({4}, kClasses).make();
  nn::Conv2d conv{3, kChannels, 3, {.padding = 1}};
  nn::BatchNorm2d norm{kChannels};
  nn::Linear head{kChannels * side * side / 4, kClasses};
  optim::AdamW optimizer{parameters()};
  std::int64_t steps = 0;
  nn::TrainingState state = {{"conv", conv},
                             {"norm", norm},
                             {"head", head},
                             {"optimizer", optimizer},
                             {"random", default_generator()},
                             {"steps", steps}};
};

std::vector<Tensor> parameters_after(std::int64_t side, std::int64_t steps) {
  Training training(side);
  while (training.steps < steps) training.step();
  return training.snapshot();
}

// The result of `action` is its exit code.
pid_t start_child(absl::FunctionRef<int()> action) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);  // a deadlock fails instead of hanging
  _exit(action());
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// Whether the step threw.
bool step_short_of_memory(Training& training, std::int64_t granted, std::int64_t refused) {
  empty_cache();
  try {
    const FailingAllocations failing(granted, refused);
    training.step();
    return false;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("out of memory"), std::string_view::npos)
        << error.what();
  } catch (const std::bad_alloc&) {
    EXPECT_TRUE(FailingAllocations::has_refused());
  }
  return true;
}

using Hardship = ScratchFolder;

// The first step also makes the optimiser's state. Two refusals defeat the allocator's retry.
TEST_F(Hardship, AStepThatRunsOutOfMemoryAnywhereChangesNoParameter) {
  const std::vector<Tensor> before = parameters_after(kLargeSide, 0);
  const std::vector<Tensor> after = parameters_after(kLargeSide, 1);
  const std::int64_t live_bytes = memory_stats().allocated_bytes;
  for (const std::int64_t refused : {std::int64_t{2}, std::numeric_limits<std::int64_t>::max()}) {
    std::int64_t granted = 0;
    for (bool has_refused = true; has_refused; ++granted) {
      ASSERT_EQ(memory_stats().allocated_bytes, live_bytes) << "a leak at " << granted - 1;
      Training training(kLargeSide);
      const GeneratorState random_state = default_generator().state();
      const bool threw = step_short_of_memory(training, granted, refused);
      has_refused = FailingAllocations::has_refused();
      if (threw) {
        ASSERT_TRUE(training.has_parameters(before)) << "allocation " << granted;
        default_generator().set_state(random_state);
        training.step();
      }
      ASSERT_TRUE(training.has_parameters(after)) << "allocation " << granted;
    }
    EXPECT_GT(granted, 50);
  }
}

TEST_F(Hardship, AKillWhileSavingLeavesAWholeCheckpoint) {
  const std::filesystem::path path = folder_ / "state";
  for (useconds_t delay = 0; delay < 20'000; delay += 1000) {
    std::array<int, 2> saved = {};
    ASSERT_EQ(pipe(saved.data()), 0);
    const pid_t child = start_child([&] {
      Training training(kLargeSide);
      training.step();
      training.state.save(path);
      close(saved[1]);
      while (true) training.state.save(path);
      return 0;
    });
    close(saved[1]);
    char byte = 0;
    ASSERT_EQ(::read(saved[0], &byte, 1), 0);
    close(saved[0]);
    usleep(delay);
    kill(child, SIGKILL);
    ASSERT_EQ(WTERMSIG(status_of(child)), SIGKILL);

    const std::vector<Tensor> expected = parameters_after(kLargeSide, 2);
    Training resumed(kLargeSide);
    resumed.state.load(path);
    resumed.step();
    EXPECT_TRUE(resumed.has_parameters(expected));
  }
}

TEST_F(Hardship, AFullDiskLeavesTheLastCheckpointAndNothingElse) {
  const std::filesystem::path path = folder_ / "state";
  Training training(kLargeSide);
  training.step();
  training.state.save(path);
  const std::string last = read("state");
  for (const rlim_t room : {rlim_t{0}, rlim_t{100}, last.size() / 2, last.size() - 1}) {
    const pid_t child = start_child([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      const rlimit limit = {.rlim_cur = room, .rlim_max = room};
      setrlimit(RLIMIT_FSIZE, &limit);
      training.step();
      return throws([&] { training.state.save(path); }, "cannot write it") ? 0 : 1;
    });
    EXPECT_EQ(status_of(child), 0) << room;
    EXPECT_TRUE(read("state") == last) << room;
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 1) << room;
  }
}

TEST_F(Hardship, BothSidesOfAForkTrainOn) {
  const std::vector<Tensor> expected = parameters_after(kLargeSide, 3);
  Training training(kLargeSide);
  training.step();
  const auto finish = [&] {
    training.step();
    training.step();
    return training.has_parameters(expected) ? 0 : 1;
  };
  const pid_t child = start_child(finish);
  EXPECT_EQ(finish(), 0);
  EXPECT_EQ(status_of(child), 0);
}

TEST_F(Hardship, AHundredThousandStepsLeaveMemoryFlat) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  Training training(kSmallSide);
  while (training.steps < 1000) training.step();
  const MemoryStats warm = memory_stats();
  const std::size_t warm_heap = heap_bytes();
  while (training.steps < 100'000) training.step();
  EXPECT_EQ(memory_stats().allocated_bytes, warm.allocated_bytes);
  EXPECT_EQ(memory_stats().cached_bytes, warm.cached_bytes);
  EXPECT_LE(heap_bytes(), warm_heap + 16'384);  // less than a byte in six steps
}

}  // namespace
}  // namespace tessera::harness
