#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/io/safetensors.h"
#include "tessera/examples/alignment/png_file.h"
#include "tessera/examples/resnet/command.h"
#include "tessera/examples/resnet/model.h"
#include "tessera/examples/resnet/preprocess.h"
#include "tessera/ops/full.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace resnet {
namespace {

class Classify : public tessera::harness::ScratchFolder {
 protected:
  Classify() { alignment::write_png(folder_ / "a.png", tessera::full({1, 3, 20, 30}, 0.5)); }

  void save(const tessera::TensorDict& weights) const {
    tessera::io::save_safetensors(folder_ / "model.safetensors", weights);
  }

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

TEST_F(Classify, RanksAndNamesTheClasses) {
  tessera::TensorDict weights = ResNet18(3).state_dict();
  weights["fc.weight"] = tessera::zeros({3, ResNet18::kFeatures});
  weights["fc.bias"] = tessera::tensor({0.F, 2.F, 1.F});
  save(weights);
  write("config.json", R"({"input_size": [3, 32, 32], "label_names": ["ant", "bee", "cat"]})");
  ASSERT_EQ(run({".", "a.png"}), 0) << text_;
  EXPECT_EQ(text_,
            "a.png\n   66.52%  class 1  bee\n   24.47%  class 2  cat\n    9.00%  class 0  ant\n");

  write("names.txt", "x\r\ny\r\nz\r\n\r\n");
  write("text.png", "not a picture");
  EXPECT_EQ(run({"model.safetensors", "text.png", "none.png", "a.png", "--labels", "names.txt"}),
            1);
  EXPECT_TRUE(said("text.png: it is not a PNG file"));
  EXPECT_TRUE(said("none.png: No such file"));
  EXPECT_TRUE(said("class 1  y\n"));

  write("names.txt", "x\ny\n");
  EXPECT_EQ(run({".", "a.png", "--labels=names.txt"}), 1);
  EXPECT_TRUE(said("names.txt has 2 labels, but the weights have 3 classes"));
}

TEST_F(Classify, RefusesOtherWeights) {
  EXPECT_EQ(run({"none", "a.png"}), 1);
  for (const char* key : {"weight", "fc.bias"}) {
    save({{key, tessera::zeros({4})}});
    EXPECT_EQ(run({".", "a.png"}), 1);
    EXPECT_TRUE(said("is not a ResNet-18"));
  }
}

TEST_F(Classify, RefusesABadConfig) {
  save({});
  for (const auto& [config, message] : {
           std::pair{"{", "config.json: is not valid JSON"},
           {"[]", "expected a JSON object"},
           {R"({"architecture": "resnet50"})", R"(must be "resnet18", got "resnet50")"},
           {R"({"pretrained_cfg": {"crop_pct": 0}})", "crop_pct must be"},
           {R"({"pretrained_cfg": {"std": [1, 0, 1]}})", "std must be"},
           {R"({"pretrained_cfg": {"input_size": [1, 9, 9]}})", "input_size must be"},
           {R"({"label_names": [[1]]})", "label_names must be"},
       }) {
    write("config.json", config);
    EXPECT_EQ(run({".", "a.png"}), 1);
    EXPECT_TRUE(said(message));
  }
}

TEST_F(Classify, ExplainsWrongArguments) {
  EXPECT_EQ(run({"."}), 2);
  EXPECT_EQ(run({".", "a.png", "--labels"}), 2);
  EXPECT_EQ(run({".", "a.png", "--top=3"}), 2);
  EXPECT_EQ(run({"--help"}), 0);
  EXPECT_TRUE(said("Usage:"));
}

TEST(Preprocess, TakesAnyShape) {
  const Config config;
  for (const auto& [height, width] : {std::pair{1, 1}, {1, 1'000'000}, {700, 3}, {300, 301}}) {
    const Tensor input = preprocess(
        tessera::full({height, width, 3}, 51, {.dtype = tessera::DType::kUInt8}), config);
    ASSERT_EQ(input.sizes(), tessera::IntList({1, 3, 224, 224}));
    EXPECT_NEAR(input.to_vector<double>().back(), (0.2 - config.mean[2]) / config.deviation[2],
                1e-5);
  }
}

}  // namespace
}  // namespace resnet
