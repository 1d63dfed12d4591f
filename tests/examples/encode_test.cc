// //examples:encode on a tiny model with random weights.

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/generator.h"
#include "tessera/core/io/npy.h"
#include "tessera/core/io/safetensors.h"
#include "tessera/examples/bert/checkpoint.h"
#include "tessera/examples/bert/command.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace bert {
namespace {

namespace io = tessera::io;
using tessera::tensor;
using Arguments = std::vector<std::string>;

// Later settings replace earlier ones.
std::string config_with(const std::string& settings) {
  return R"({"vocab_size": 20, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2,
             "intermediate_size": 32, "max_position_embeddings": 8, "initializer_range": 0.1, )" +
         settings + "}";
}

class Encode : public tessera::harness::ScratchFolder {
 public:
  Encode() {
    tessera::manual_seed(0);
    std::filesystem::create_directory(folder_ / "model");
    write("model/config.json", config_with(R"("model_type": "bert")"));
    weights_ = Model(read_config(folder_ / "model/config.json")).state_dict();
    io::save_safetensors(folder_ / "model/model.safetensors", weights_);
    write("ids", "1 5 2\n1 7 8 9 2\n");
  }

 protected:
  std::string output_of(const Arguments& arguments) const {
    std::ostringstream out;
    std::ostringstream errors;
    EXPECT_EQ(run_command(arguments, folder_, out, errors), 0) << errors.str();
    return out.str();
  }

  void expect_failure(const Arguments& arguments, const std::string& message,
                      int status = 1) const {
    std::ostringstream out;
    std::ostringstream errors;
    EXPECT_EQ(run_command(arguments, folder_, out, errors), status) << message;
    EXPECT_NE(errors.str().find(message), std::string::npos) << errors.str();
    EXPECT_EQ(out.str(), "");
  }

  tessera::TensorDict weights_;
};

TEST_F(Encode, PaddingChangesNoEmbedding) {
  output_of({"model", "ids", "--output", "alone.npy", "--batch-size=1"});
  const std::vector<float> alone = io::load_npy(folder_ / "alone.npy").to_vector<float>();
  ASSERT_EQ(alone.size(), 2 * 16);
  std::istringstream together(output_of({"model", "ids"}));
  for (const float expected : alone) {
    float printed = 0;
    ASSERT_TRUE(together >> printed);
    EXPECT_NEAR(printed, expected, 1e-5);
  }
}

TEST_F(Encode, ReadsIdsInAnyUsualForm) {
  const std::string expected = output_of({"model", "ids"});
  write("untidy", "\xEF\xBB\xBF[1, 5, 2, 0, 0]\r\n\r\n \t\r\n1\t7 8  9 2");
  EXPECT_EQ(output_of({"model", "untidy"}), expected);
  io::save_npy(folder_ / "ids.npy",
               tensor({{1, 5, 2, 0, 0, 0}, {1, 7, 8, 9, 2, 0}}, {.dtype = tessera::DType::kInt32}));
  EXPECT_EQ(output_of({"model", "ids.npy"}), expected);
}

TEST_F(Encode, LoadsOldNamesFromUnderAnotherHead) {
  const std::string expected = output_of({"model", "ids"});
  tessera::TensorDict old = {{"bert.embeddings.position_ids", tensor({{0, 1, 2}})},
                             {"cls.predictions.bias", tensor({0.5})}};
  for (const auto& [key, value] : weights_) {
    std::string name = "bert." + key;
    if (key.ends_with("LayerNorm.weight")) name.replace(name.rfind('.'), key.size(), ".gamma");
    if (key.ends_with("LayerNorm.bias")) name.replace(name.rfind('.'), key.size(), ".beta");
    if (!key.starts_with("pooler.")) old.emplace(name, value);
  }
  io::save_safetensors(folder_ / "model/model.safetensors", old);
  EXPECT_EQ(output_of({"model", "ids"}), expected);
}

TEST_F(Encode, FineTuningLearnsWhichTokenIsPresent) {
  // One of the tokens 2, 3 and 4 gives the class, at any place among others.
  std::string ids;
  std::string labels;
  for (int i = 0; i < 96; ++i) {
    const int length = 2 + i % 5;
    ids += "1";
    for (int j = 0; j < length; ++j) {
      ids.append(" ").append(
          std::to_string(j == i / 7 % length ? 2 + i % 3 : 5 + (i * 7 + j * j) % 13));
    }
    ids += "\n";
    labels += std::to_string(i % 3) + "\n";
  }
  write("train", ids);
  write("labels", labels);
  const std::string progress =
      output_of({"model", "train", "--fine-tune", "labels", "--output", "new/tuned", "--epochs=30",
                 "--learning-rate=5e-3", "--batch-size=16"});
  EXPECT_NE(progress.find("epoch 30/30  batch 6/6"), std::string::npos) << progress;

  write("unseen", "1 9 9 4\n1 2 6 11 12 7\n1 13 3 5\n");
  std::istringstream predictions(output_of({"new/tuned", "unseen", "--classify"}));
  for (const int expected : {2, 0, 1}) {
    int predicted = -1;
    double probability = 0;
    predictions >> predicted >> probability;
    EXPECT_EQ(predicted, expected) << progress;
    EXPECT_GT(probability, 0.8) << progress;
  }
  EXPECT_NE(output_of({"new/tuned", "ids"}), output_of({"model", "ids"}));
}

TEST_F(Encode, NamesWhatIsWrongWithIds) {
  const auto expect_refused = [&](const std::string& text, const std::string& message) {
    write("bad", text);
    expect_failure({"model", "bad"}, "bad: " + message);
  };
  expect_refused("1 2\n\n1 20\n", "line 3: a token id must be from 0 to 19, got 20");
  expect_refused("-1", "line 1: a token id must be from 0 to 19, got -1");
  expect_refused("1\n2.5", "line 2: expected an integer, got \"2.5\"");
  expect_refused("99999999999999999999", "line 1: expected an integer");
  expect_refused("1 1 1 1 1 1 1 1 1", "line 1: the model takes at most 8 tokens, got 9");
  expect_refused("0 0", "line 1: there is only padding");
  expect_refused("\n", "holds no numbers");
  expect_refused("\xFF\xFE", "is in UTF-16");
  expect_failure({"model", "absent"}, "absent: cannot be read");
  io::save_npy(folder_ / "bad.npy", tensor({1.5}));
  expect_failure({"model", "bad.npy"}, "expected integers in 1 or 2 dimensions, got float32 [1]");
  io::save_npy(folder_ / "bad.npy", tensor({{1, 2}, {1, 99}}));
  expect_failure({"model", "bad.npy"}, "row 1: a token id must be from 0 to 19, got 99");
}

TEST_F(Encode, NamesWhatIsWrongWithLabelsAndOutputs) {
  const auto expect_refused = [&](const std::string& labels, const std::string& message) {
    write("labels", labels);
    expect_failure({"model", "ids", "--fine-tune=labels", "--output=tuned"}, message);
  };
  expect_refused("0\n1\n1\n", "there are 3 labels for 2 sequences");
  expect_refused("0 1\n", "line 1: expected one label, got 2");
  expect_refused("0\n-1\n", "line 2: a label must be from 0");
  expect_refused("1\n1\n", "there is only one class");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "tuned"));
  write("tuned", "a file");
  expect_refused("0\n1\n", "tuned is no folder that can be written to");
  expect_failure({"model", "ids", "--output=absent/x.npy"}, "absent is no folder");
}

TEST_F(Encode, NamesWhatIsWrongWithAModel) {
  expect_failure({"absent", "ids"}, "absent: expected a folder with config.json");
  expect_failure({"model", "ids", "--classify"}, "fine-tune it first");
  const auto expect_refused = [&](const std::string& settings, const std::string& message) {
    write("model/config.json", config_with(settings));
    expect_failure({"model", "ids"}, message);
  };
  expect_refused("", "config.json: is not valid JSON");
  expect_refused(R"("model_type": "roberta")", R"(model_type must be "bert")");
  expect_refused(R"("position_embedding_type": "relative_key")", R"(must be "absolute")");
  expect_refused(R"("is_decoder": true)", "is_decoder must be false");
  expect_refused(R"("hidden_act": "silu")", "hidden_act must be gelu,");
  expect_refused(R"("hidden_size": "16")", "hidden_size must be an integer");
  expect_refused(R"("pad_token_id": 20)", "pad_token_id must be an integer from 0 to 19, got 20");
  expect_refused(R"("num_attention_heads": 3)", "must divide hidden_size, 16, got 3");
  expect_refused(R"("num_hidden_layers": 1)", "encoder.layer.1.");
  expect_refused(R"("num_hidden_layers": 1000000000)", "a far larger model");
}

TEST_F(Encode, ExplainsWrongArguments) {
  EXPECT_TRUE(output_of({"--help"}).starts_with("Usage:"));
  expect_failure({"model"}, "expected a model's folder and a file", 2);
  expect_failure({"model", "ids", "--fast"}, "unknown option --fast", 2);
  expect_failure({"model", "ids", "--output"}, "--output needs a value", 2);
  expect_failure({"model", "ids", "--output=x.txt"}, "must end in .npy", 2);
  expect_failure({"model", "ids", "--batch-size=0"}, "--batch-size must be an integer from 1", 2);
  expect_failure({"model", "ids", "--epochs=2"}, "--epochs does not apply to embedding", 2);
  expect_failure({"model", "ids", "--fine-tune=labels"}, "needs --output", 2);
  expect_failure({"model", "ids", "--fine-tune=labels", "--output=model/"}, "would replace", 2);
}

}  // namespace
}  // namespace bert
