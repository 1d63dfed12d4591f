// What an export takes and what it writes. The Python tests check what the models compute.

#include <sys/resource.h>

#include <csignal>
#include <tuple>

#include "tessera/nn/linear.h"
#include "tessera/ops/add.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/inv.h"
#include "tessera/ops/max.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/max_pool2d_with_indices.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/onnx/export_fixture.h"

namespace tessera::onnx_tests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;

using Export = ExportFixture;

std::string bytes_of(const Tensor& x) {
  const std::vector<float> elements = x.to_vector<float>();
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(float)};
}

Tensor rectified(const Tensor& x) { return relu(x); }

struct Scaled : nn::Module {
  Tensor forward(const Tensor& x, const Tensor& shift = {}) const {
    const Tensor y = head.forward(x) * gain;
    return shift.defined() ? y + shift : y;
  }

  nn::Linear& head = register_module("head", nn::Linear(3, 2));
  Tensor& gain = register_buffer("gain", ones({2}), {.persistent = false});
  Tensor& unused = register_parameter("unused", ones({5}));
};

TEST_F(Export, NamesInputsOutputsAndAxes) {
  const ModelSummary model =
      exported([](const Tensor& x,
                  const Tensor& y) { return std::tuple(x + y, reshape(x, {-1}), max(x, 0)); },
               {randn({2, 3}), ones({2, 1}, {.dtype = DType::kInt64})},
               {.input_names = {"x", "y"},
                .output_names = {"total", "flat", "largest", "place"},
                .dynamic_axes = {{"x", {{0, "batch"}}}, {"y", {{-2, "batch"}}}}});
  EXPECT_THAT(model.inputs, ElementsAre("x: FLOAT[batch, 3]", "y: INT64[batch, 1]"));
  EXPECT_THAT(model.outputs, ElementsAre("total: FLOAT[batch, 3]", "flat: FLOAT[flat_dim0]",
                                         "largest: FLOAT[3]", "place: INT64[3]"));
}

TEST_F(Export, NamesAnAxisOfAnOutputOnRequest) {
  const Unary flat = [](const Tensor& x) { return reshape(x, {-1}); };
  Options options = dynamic();
  options.dynamic_axes["output"] = {{0, "elements"}};
  EXPECT_THAT(exported(flat, randn({2, 3}), options).outputs,
              ElementsAre("output: FLOAT[elements]"));
  options.dynamic_axes["output"] = {{0, "n"}};
  EXPECT_THAT(refusal(flat, randn({2, 3}), options), HasSubstr("not have the size of that axis"));
}

TEST_F(Export, TakesFunctionsOfTensorsAndOfLists) {
  const Tensor x = randn({2});
  EXPECT_THAT(exported(rectified, x).nodes, ElementsAre("Relu"));
  EXPECT_THAT(exported([](const auto& a) { return relu(a); }, x).inputs,
              ElementsAre("input: FLOAT[2]"));
  EXPECT_THAT(exported([](TensorList all) { return all[0] * all[2]; }, {x, x, x}).inputs,
              ElementsAre("input_0: FLOAT[2]", "input_1: FLOAT[2]", "input_2: FLOAT[2]"));
  EXPECT_THAT(exported([] { return ones({2}); }, {}).inputs, IsEmpty());
  EXPECT_THAT(refusal_of(rectified, {x, x}), HasSubstr("cannot be called with 2 tensors"));
}

TEST_F(Export, KeepsTheNamesAndElementsOfTheWeightsThatAModuleUses) {
  const Scaled module;
  const ModelSummary model = exported(module, randn({4, 3}));
  EXPECT_THAT(model.nodes, ElementsAre("Gemm", "Mul"));
  EXPECT_THAT(model.initializers, ElementsAre(Key("gain"), Key("head.bias"), Key("head.weight")));
  EXPECT_EQ(model.initializers.at("head.weight").bytes, bytes_of(module.head.weight));
  EXPECT_THAT(exported(module, {randn({4, 3}), randn({2})}).nodes,
              ElementsAre("Gemm", "Mul", "Add"));
}

TEST_F(Export, StoresACapturedTensorOnceAndInRowMajorOrder) {
  const Tensor weight = t(randn({2, 3}));
  const Tensor tied = weight.detach();
  const ModelSummary model = exported([&](const Tensor& x) { return x * weight + tied; },
                                      randn({3, 2}), {.weight_names = {{"w", weight}}});
  ASSERT_THAT(model.initializers, ElementsAre(Key("w")));
  EXPECT_EQ(model.initializers.at("w").bytes, bytes_of(weight));
}

TEST_F(Export, KeepsNamesApart) {
  const Tensor weight = randn({2});
  const ModelSummary model =
      exported([&](const Tensor& x) { return std::vector{x, relu(relu(x)), weight, x}; },
               randn({2}), {.input_names = {"relu_1"}, .weight_names = {{"output_2", weight}}});
  EXPECT_THAT(model.nodes, ElementsAre("Relu", "Relu", "Identity", "Identity", "Identity"));
  EXPECT_THAT(model.initializers, ElementsAre(Key("output_2_1")));
}

TEST_F(Export, LeavesTheExamplesAndTheGradientModeAlone) {
  const Tensor x = tensor({-1.F, 2.F}).requires_grad_();
  EXPECT_THAT(exported([](const Tensor& a) { return relu_(a); }, x).nodes, ElementsAre("Relu"));
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(-1, 2));
  EXPECT_TRUE(is_grad_enabled());
}

TEST_F(Export, DropsWhatNoOutputNeeds) {
  const Unary with_side_line = [](const Tensor& x) { return inv(x + 1), relu(x); };
  EXPECT_THAT(exported(with_side_line, randn({3, 3})).nodes, ElementsAre("Relu"));
}

TEST_F(Export, PoolsWithIndicesOnlyIfTheyAreUsed) {
  const Tensor image = randn({1, 1, 4, 4}).requires_grad_();
  const Unary plain = [](const Tensor& x) { return max_pool2d(x, 2); };
  const Unary values = [](const Tensor& x) { return max_pool2d_with_indices(x, 2).values; };
  const Unary indices = [](const Tensor& x) { return max_pool2d_with_indices(x, 2).indices; };
  EXPECT_THAT(exported(plain, image).nodes, ElementsAre("MaxPool"));
  EXPECT_THAT(exported(values, image).nodes, ElementsAre("MaxPool"));
  EXPECT_THAT(exported(indices, image).nodes, Contains("MaxPool/2"));
}

TEST_F(Export, ReflectsBetweenTwoPixelsAtLeast) {
  const Tensor grid = randn({1, 2, 2, 2});
  const Unary reflect = [&](const Tensor& x) {
    return grid_sample(x, grid, {.padding_mode = PaddingMode::kReflection, .align_corners = true});
  };
  EXPECT_THAT(exported(reflect, randn({1, 1, 1, 3})).nodes, ElementsAre("Expand", "GridSample"));
  EXPECT_THAT(exported(reflect, randn({1, 1, 2, 3})).nodes, ElementsAre("GridSample"));
}

TEST_F(Export, WritesEachOpsetInAFormatThatHasIt) {
  const Unary doubled = [](const Tensor& x) { return interpolate(x, {.scale_factor = 2}); };
  for (const auto& [opset, format, node] :
       {std::tuple(7, 4, "Upsample"), std::tuple(9, 4, "Upsample"), std::tuple(10, 5, "Resize"),
        std::tuple(11, 6, "Resize"), std::tuple(14, 7, "Resize"), std::tuple(18, 8, "Resize"),
        std::tuple(20, 9, "Resize")}) {
    const ModelSummary model = exported(doubled, randn({1, 1, 3}), {.opset_version = opset});
    EXPECT_EQ(model.opset, opset);
    EXPECT_EQ(model.ir_version, format);
    EXPECT_THAT(model.nodes, ElementsAre(node));
  }
}

TEST_F(Export, PutsLargeWeightsInASecondFileOnRequest) {
  const Tensor first = randn({300});
  const Tensor second = randn({300});
  const Tensor small = randn({1});
  const ModelSummary model =
      exported([&](const Tensor& x) { return x * first * second * small; }, randn({300}),
               {.weight_names = {{"first", first}, {"second", second}, {"small", small}},
                .external_data = true});
  EXPECT_EQ(model.initializers.at("small").bytes, bytes_of(small));
  const auto& [bytes, place] = model.initializers.at("second");
  EXPECT_THAT(bytes, IsEmpty());
  EXPECT_EQ(std::stoi(place.at("offset")) % 64, 0);
  EXPECT_EQ(read(place.at("location")).substr(std::stoi(place.at("offset"))), bytes_of(second));
  EXPECT_EQ(place.at("length"), "1200");
  EXPECT_EQ(place.at("location"), "model.onnx.data");
}

TEST_F(Export, RefusesOneFileOfOverTwoGibibytes) {
  const Tensor huge = expand(zeros({1}), {1 << 29});
  EXPECT_THAT(refusal_of([&] { return huge.detach(); }, {}, {.external_data = false}),
              HasSubstr("protobuf's limit is 2 GiB"));
}

TEST_F(Export, LeavesTheOldFilesIfWritingFails) {
  write("model.onnx", "old model");
  write("model.onnx.data", "old weights");
  const Tensor weight = randn({1 << 19});
  const Unary weighed = [&](const Tensor& x) { return sum(x * weight); };

  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight = {.rlim_cur = 1 << 16, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const std::string one_file = refusal(weighed, ones({1}));
  const std::string two_files = refusal(weighed, ones({1}), {.external_data = true});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(one_file, HasSubstr("model.onnx: cannot write it"));
  EXPECT_THAT(two_files, HasSubstr("model.onnx: cannot write it"));
  EXPECT_EQ(read("model.onnx"), "old model");
  EXPECT_EQ(read("model.onnx.data"), "old weights");
}

TEST_F(Export, NamesAPathThatCannotBeWritten) {
  std::filesystem::create_directory(path_);
  EXPECT_THAT(refusal(rectified, ones({1})), HasSubstr("export_onnx: " + path_.string() + ": "));
}

TEST_F(Export, ChecksItsOptions) {
  const auto with = [&](const Options& options) {
    return refusal(rectified, ones({2, 3}), options);
  };
  using Axes = decltype(Options::dynamic_axes);
  const auto with_axes = [&](const Axes& axes) { return with({.dynamic_axes = axes}); };
  EXPECT_EQ(with({.opset_version = 6}), "export_onnx: opset_version must be from 7 to 20, got 6");
  EXPECT_THAT(with({.opset_version = 21}), HasSubstr("from 7 to 20, got 21"));
  EXPECT_THAT(with({.input_names = {"a", "b"}}), HasSubstr("each of the 1 inputs, got 2"));
  EXPECT_THAT(with({.output_names = {"a", "b"}}), HasSubstr("each of the 1 outputs, got 2"));
  EXPECT_THAT(with({.input_names = {"output"}}), HasSubstr("must differ, got \"output\" twice"));
  EXPECT_THAT(with({.output_names = {""}}), HasSubstr("must not be empty"));
  EXPECT_THAT(with_axes({{"x", {{0, "n"}}}}), HasSubstr("\"x\", which is neither"));
  EXPECT_THAT(with_axes({{"input", {{2, "n"}}}}), HasSubstr("which has shape [2, 3]"));
  EXPECT_THAT(with_axes({{"output", {{-3, "n"}}}}), HasSubstr("which has shape [2, 3]"));
  EXPECT_THAT(with_axes({{"input", {{0, ""}}}}), HasSubstr("a name"));
  EXPECT_THAT(with_axes({{"input", {{1, "n"}, {-1, "m"}}}}), HasSubstr("twice"));
  EXPECT_THAT(with_axes({{"input", {{0, "n"}, {1, "n"}}}}), HasSubstr("one size in the examples"));
  EXPECT_THAT(with({.trace_sizes = {{"n", {3, 4, 5}}}}), HasSubstr("no dynamic axis"));
  Options options = dynamic();
  options.trace_sizes = {{"n", {2, 3, 4, 4}}};
  EXPECT_THAT(with(options), HasSubstr("at least 3 positive sizes"));
  EXPECT_THAT(refusal(rectified, ones({0}), dynamic()), HasSubstr("must not be empty along"));
  EXPECT_THAT(refusal(rectified, Tensor()), HasSubstr("inputs[0] must be a tensor"));
  EXPECT_THAT(refusal([](const Tensor&) { return Tensor(); }, ones({1})),
              HasSubstr("must return a tensor"));
}

}  // namespace
}  // namespace tessera::onnx_tests
