#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/examples/stn/command.h"
#include "tessera/examples/stn/shapes.h"
#include "tessera/examples/stn/trainer.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace stn {
namespace {

using alignment::Affine;
using alignment::Point;

// How far a figure's centre strays in the view, in units of the figure's size there: the root mean
// square distance from the place that is usual for its class.
double scatter(const SpatialTransformer& model, const Samples& samples) {
  const std::vector<double> thetas = model.locate(samples.images).to_vector<double>();
  const std::vector<std::int64_t> labels = samples.labels.to_vector<std::int64_t>();
  std::array<std::vector<Point>, kClasses> centres;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const double* const t = &thetas[6 * i];
    const Affine to_view =
        Affine{t[0], t[1], t[2], t[3], t[4], t[5]}.inverse() * samples.distortions[i];
    const double size = std::sqrt(std::abs(to_view.determinant()));
    centres[labels[i]].push_back({to_view.x0 / size, to_view.y0 / size});
  }
  double squares = 0;
  for (const std::vector<Point>& points : centres) {
    Point total = {0, 0};
    for (const auto [x, y] : points) {
      total = {total.x + x, total.y + y};
      squares += x * x + y * y;
    }
    squares -= (total.x * total.x + total.y * total.y) / static_cast<double>(points.size());
  }
  return std::sqrt(squares / static_cast<double>(labels.size()));
}

TEST(SpatialTransformer, ConvergesByUndoingTheDistortion) {
  const Samples test = draw_samples(1000, tessera::Generator(99));
  const Recipe recipe = {.epochs = 6};
  Trainer trainer(recipe);
  const double scatter_before = scatter(trainer.model(), test);
  while (!trainer.is_done()) trainer.train_epoch();
  const double errors = 1 - accuracy(trainer.model(), test);
  EXPECT_LT(errors, 0.02);
  EXPECT_LT(scatter(trainer.model(), test), 0.5 * scatter_before);

  Trainer unwarped(recipe);
  unwarped.model().localization.requires_grad_(false);
  while (!unwarped.is_done()) unwarped.train_epoch();
  EXPECT_GT(1 - accuracy(unwarped.model(), test), 3 * errors);
}

class TrainingCommand : public tessera::harness::ScratchFolder {
 protected:
  int run(const std::vector<std::string>& arguments) {
    std::ostringstream stream;
    const int status = run_command(arguments, folder_, stream, stream);
    text_ = stream.str();
    return status;
  }

  ::testing::AssertionResult said(const std::string& part) const {
    return ::testing::AssertionResult(text_.find(part) != std::string::npos) << text_;
  }

  std::string text_;
};

TEST_F(TrainingCommand, ResumesBitForBit) {
  ASSERT_EQ(run({"--epochs=2", "--checkpoint", "whole"}), 0) << text_;
  ASSERT_EQ(run({"--epochs=2", "--checkpoint=parts", "--stop-after=1"}), 0) << text_;
  EXPECT_TRUE(said("Stopped"));
  EXPECT_FALSE(read("parts") == read("whole"));

  EXPECT_EQ(run({"--epochs=3", "--checkpoint=parts"}), 1);
  EXPECT_TRUE(said("a run of 2 epochs with seed 0, not 3 epochs with seed 0"));

  for (const char* resumed : {"after epoch 1", "after epoch 2"}) {
    ASSERT_EQ(run({"--epochs=2", "--checkpoint=parts"}), 0) << text_;
    EXPECT_TRUE(said(resumed));
    EXPECT_TRUE(said("is complete"));
    EXPECT_TRUE(read("parts") == read("whole"));
  }
}

TEST_F(TrainingCommand, LeavesAnotherFileAlone) {
  write("notes.txt", "These are not weights.");
  EXPECT_EQ(run({"--checkpoint=notes.txt"}), 1);
  EXPECT_TRUE(said("cannot resume"));
  EXPECT_EQ(read("notes.txt"), "These are not weights.");
}

TEST_F(TrainingCommand, ExplainsWrongArguments) {
  for (const char* wrong :
       {"--epochs=0", "--epochs=2x", "--seed", "--checkpoint=", "--fast", "a"}) {
    EXPECT_EQ(run({wrong}), 2) << wrong;
    EXPECT_TRUE(said("Usage:"));
  }
  EXPECT_EQ(run({"--help"}), 0);
}

}  // namespace
}  // namespace stn
