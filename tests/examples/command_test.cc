#include "tessera/examples/alignment/command.h"

#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/examples/alignment/drawn_pair.h"
#include "tessera/examples/alignment/png_file.h"
#include "tessera/ops/cat.h"
#include "tessera/tests/harness/input.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace alignment {
namespace {

using tessera::harness::uniform;

class Command : public tessera::harness::ScratchFolder {
 protected:
  int run(const std::vector<std::string>& arguments) {
    std::ostringstream out_stream;
    std::ostringstream error_stream;
    const int status = run_command(arguments, folder_, out_stream, error_stream);
    out_ = out_stream.str();
    errors_ = error_stream.str();
    return status;
  }

  void save(const std::string& name, const tessera::Tensor& grey) const {
    write_png(folder_ / name, tessera::cat({grey, grey, grey}, 1));
  }

  std::string out_;
  std::string errors_;
};

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  return ::testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

double number_after(const std::string& text, const std::string& label) {
  return std::stod(text.substr(text.find(label) + label.size()));
}

TEST_F(Command, RecoversTheTransformOfItsOwnPair) {
  ASSERT_EQ(run({}), 0) << errors_;
  EXPECT_LT(number_after(out_, "anywhere in the picture is"), 0.1);
  EXPECT_EQ(errors_, "");
  EXPECT_EQ(read_png(folder_ / "aligned.png").size().height, 480);
}

TEST_F(Command, AlignsFilesInTheUsersFolder) {
  save("a.png", draw_scene({300, 200}, {}).brightness);
  save("b.png", draw_scene({200, 260}, Affine::shift(280, 0) * Affine::rotation(1.5)).brightness);
  ASSERT_EQ(run({"a.png", "b.png", "--output", "c.png"}), 0) << errors_;
  EXPECT_NEAR(number_after(out_, "rotation"), -85.94, 0.05);
  EXPECT_NEAR(number_after(out_, "scale"), 1, 0.001);
  EXPECT_GT(read_png(folder_ / "c.png").size().width, 600);
}

TEST_F(Command, WarnsAboutUnrelatedPicturesOfAnyShape) {
  save("a.png", draw_scene({300, 200}, {}).brightness);
  save("b.png", uniform({1, 1, 150, 150}, 0, 1).make());
  save("strip.png", uniform({1, 1, 8, 3000}, 0, 1).make());
  save("tiny.png", uniform({1, 1, 8, 8}, 0, 1).make());
  for (const char* const name : {"b.png", "strip.png"}) {
    EXPECT_EQ(run({"a.png", name}), 0) << errors_;
    EXPECT_TRUE(contains(errors_, "warning: the match is poor"));
  }
  EXPECT_EQ(run({"tiny.png", "a.png"}), 0) << errors_;
  EXPECT_EQ(out_.find("nan"), std::string::npos) << out_;
}

TEST_F(Command, ExplainsWrongArguments) {
  EXPECT_EQ(run({"--help"}), 0);
  EXPECT_TRUE(out_.starts_with("Usage: align"));
  EXPECT_EQ(run({"a.png"}), 2);
  EXPECT_TRUE(contains(errors_, "expected two pictures or none, got 1\n\nUsage"));
  EXPECT_EQ(run({"--fast"}), 2);
  EXPECT_TRUE(contains(errors_, "unknown option --fast"));
  EXPECT_EQ(run({"--output"}), 2);
  write("a.png", "precious");
  EXPECT_EQ(run({"a.png", "b.png", "--output=./a.png"}), 2);
  EXPECT_TRUE(contains(errors_, "the output would replace"));
}

TEST_F(Command, FailsCleanlyOnBadFiles) {
  save("a.png", draw_scene({60, 60}, {}).brightness);
  save("blank.png", uniform({1, 1, 20, 20}, 0.5, 0.5).make());
  save("thin.png", uniform({1, 1, 1, 20}, 0, 1).make());
  EXPECT_EQ(run({"a.png", "none.png"}), 1);
  EXPECT_TRUE(contains(errors_, "none.png: No such file or directory"));
  EXPECT_EQ(run({"blank.png", "a.png"}), 1);
  EXPECT_TRUE(contains(errors_, "blank.png is blank"));
  EXPECT_EQ(run({"a.png", "thin.png"}), 1);
  EXPECT_TRUE(contains(errors_, "thin.png is too small to align: 20 x 1 pixels"));
  EXPECT_EQ(run({"a.png", "a.png", "--output=missing/c.png"}), 1);
  EXPECT_TRUE(contains(errors_, "cannot write " + (folder_ / "missing/c.png").string()));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "aligned.png"));
}

}  // namespace
}  // namespace alignment
