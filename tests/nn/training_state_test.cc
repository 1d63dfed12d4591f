#include "tessera/nn/training_state.h"

#include <cstdint>
#include <stdexcept>

#include "gtest/gtest.h"

#include "tessera/core/io/safetensors.h"
#include "tessera/nn/data_loader.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/mse_loss.h"
#include "tessera/ops/rand.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace tessera::harness {
namespace {

struct Training {
  explicit Training(std::uint64_t seed) : seeded((manual_seed(seed), seed)) {}

  void run_to(std::int64_t last_step) {
    while (step < last_step) {
      const std::optional<nn::Batch> batch = loader.next();
      if (!batch) continue;
      optimizer.zero_grad();
      const Tensor error = mse_loss(model.forward(dropout(batch->at(0))), batch->at(1));
      error.backward();
      optimizer.step();
      scheduler.step();
      loss = error.item<double>();
      ++step;
    }
  }

  std::uint64_t seeded;
  nn::Linear model{3, 2};
  optim::AdamW optimizer{model.parameters(), {.lr = 0.1}};
  optim::LRScheduler scheduler{optimizer, optim::warmup_lr(3, optim::cosine_annealing_lr(30))};
  nn::DataLoader loader{
      {rand({10, 3}, {.generator = Generator(1)}), rand({10, 2}, {.generator = Generator(2)})},
      {.batch_size = 4, .shuffle = true}};
  std::int64_t step = 0;
  double loss = 0;
  nn::TrainingState state = {
      {"model", model},   {"optimizer", optimizer},        {"scheduler", scheduler},
      {"loader", loader}, {"random", default_generator()}, {"step", step},
      {"loss", loss}};
};

using TrainingState = ScratchFolder;

TEST_F(TrainingState, AResumedRunEqualsAnUninterruptedOne) {
  Training whole(7);
  whole.run_to(20);
  whole.state.save(folder_ / "whole");
  for (const int stop : {0, 3, 7}) {
    Training first(7);
    first.run_to(stop);
    first.state.save(folder_ / "stopped");
    Training second(8);
    second.run_to(2);
    second.state.load(folder_ / "stopped");
    second.run_to(20);
    second.state.save(folder_ / "resumed");
    EXPECT_EQ(read("resumed"), read("whole")) << stop;
  }
}

// The file holds step 7 of the run above. Instruction sets differ in the last bits.
TEST_F(TrainingState, ResumesFromVersion1) {
  Training whole(7);
  whole.run_to(20);
  Training resumed(8);
  resumed.state.load("tests/nn/state_version_1.safetensors");
  EXPECT_EQ(resumed.step, 7);
  resumed.run_to(20);
  EXPECT_TRUE(is_close(resumed.model.weight, whole.model.weight, {.absolute = 16}));
}

TEST_F(TrainingState, AFailedLoadChangesNothing) {
  Training source(7);
  source.run_to(5);
  source.state.save(folder_ / "damaged");
  TensorDict damaged = io::load_safetensors(folder_ / "damaged");
  damaged.erase("loss.value");
  io::save_safetensors(folder_ / "damaged", damaged);

  Training target(8);
  target.state.save(folder_ / "before");
  EXPECT_TRUE(throws([&] { target.state.load(folder_ / "damaged"); },
                     "cannot restore \"loss\": the state lacks \"value\""));
  target.state.save(folder_ / "after");
  EXPECT_EQ(read("after"), read("before"));
}

TEST_F(TrainingState, ALoadThatFailsWithAnotherExceptionChangesNothing) {
  struct Best {
    TensorDict state_dict() const { return {{"loss", loss}}; }
    void load_state_dict(const TensorDict& state) { loss = state.at("loss"); }

    Tensor loss = tensor(1.0);
  };
  std::int64_t step = 5;
  nn::TrainingState({{"step", step}}).save(folder_ / "older");

  step = 0;
  Best best;
  const nn::TrainingState state = {{"step", step}, {"best", best}};
  EXPECT_THROW(state.load(folder_ / "older"), std::out_of_range);
  EXPECT_EQ(step, 0);
}

}  // namespace
}  // namespace tessera::harness
