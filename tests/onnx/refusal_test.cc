// What must not be exported, since the model would compute something else.

#include <bit>
#include <cmath>
#include <thread>

#include "tessera/nn/batch_norm.h"
#include "tessera/ops/add.h"
#include "tessera/ops/as_strided.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/inv.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/max_pool1d.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/randn_like.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/select.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/unbind.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/onnx/export_fixture.h"

namespace tessera::onnx_tests {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Refusal = ExportFixture;

TEST_F(Refusal, NamesTheOperatorAndTheLowestOpset) {
  const Tensor image = randn({1, 1, 4, 4});
  EXPECT_EQ(refusal([](const Tensor& x) { return relu(x); }, image, {.opset_version = 10}),
            "export_onnx: relu needs opset 11, but opset_version is 10");
  const Unary halved = [](const Tensor& x) { return interpolate(x, {.scale_factor = 0.5}); };
  EXPECT_THAT(refusal(halved, image, {.opset_version = 10}),
              HasSubstr("interpolate to a smaller size needs opset 11"));
  const Unary smooth = [](const Tensor& x) {
    return interpolate(x, {.scale_factor = 2, .mode = InterpolateMode::kBilinear});
  };
  EXPECT_THAT(refusal(smooth, image, {.opset_version = 7}),
              HasSubstr("interpolate with mode bilinear needs opset 11"));
  EXPECT_THAT(refusal([](const Tensor& x) { return to(x, DType::kBFloat16); }, image,
                      {.opset_version = 12}),
              HasSubstr("to of bfloat16 needs opset 13"));
}

TEST_F(Refusal, NamesAnOpsetThatTakesTheWholeModel) {
  const Unary both = [](const Tensor& x) {
    const Tensor flat = grid_sample(relu(x), zeros({1, 2, 2, 2}));
    return grid_sample(reshape(flat, {1, 1, 1, 2, 2}), zeros({1, 1, 1, 1, 3}));
  };
  EXPECT_EQ(refusal(both, randn({1, 1, 4, 4}), {.opset_version = 9}),
            "export_onnx: grid_sample of volumes needs opset 20, but opset_version is 9");
}

TEST_F(Refusal, SaysWhenNoOpsetWouldDo) {
  const Tensor x = randn({3, 3});
  EXPECT_THAT(refusal([](const Tensor& a) { return relu(inv(a)); }, x, {.opset_version = 9}),
              HasSubstr("export_onnx: inv cannot be exported at any opset"));
  EXPECT_THAT(refusal([](const Tensor& a) { return a + randn_like(a); }, x),
              HasSubstr("randn_like cannot be exported"));
  EXPECT_THAT(refusal([](const Tensor& a) { return dropout(a); }, x),
              AllOf(HasSubstr("dropout in training cannot be exported"), HasSubstr("eval()")));
  const Unary through_strides = [](const Tensor& a) {
    return fill_(as_strided(a, {2}, {4}), 1), a;
  };
  EXPECT_THAT(refusal(through_strides, x), HasSubstr("as_strided cannot be exported"));
}

TEST_F(Refusal, LeavesAnOldFileAsItWas) {
  write("model.onnx", "old");
  EXPECT_THAT(refusal([](const Tensor& x) { return inv(x); }, randn({2, 2})), HasSubstr("inv"));
  EXPECT_EQ(read("model.onnx"), "old");
}

TEST_F(Refusal, OfReadingValues) {
  const Tensor x = ones({2});
  const auto reads = HasSubstr("cannot be traced: it reads the elements of a tensor");
  EXPECT_THAT(refusal([](const Tensor& a) { return a * sum(a).item<float>(); }, x), reads);
  EXPECT_THAT(refusal([](const Tensor& a) { return *a.data<float>() = 1, a; }, x), reads);
  EXPECT_THAT(refusal([](const Tensor& a) { return equal(a, a) ? a : a * 2; }, x),
              HasSubstr("it calls equal"));
  const Unary hides_it = [](const Tensor& a) {
    try {
      return a * a.to_vector<float>()[0];
    } catch (const Error&) {
      return a;
    }
  };
  EXPECT_THAT(refusal(hides_it, x), reads);
  // The thread is as it was.
  EXPECT_EQ(sum(x).item<float>(), 2);
}

TEST_F(Refusal, OfGoingOnAfterAnError) {
  const Unary tries = [](const Tensor& a) {
    try {
      return inv(a);
    } catch (const Error&) {
      return a;
    }
  };
  EXPECT_THAT(refusal(tries, zeros({2, 2})), HasSubstr("goes on after an error of inv"));
  EXPECT_THAT(refusal([](const Tensor& a) { return mm(a, a); }, ones({2, 3})),
              HasSubstr("export_onnx: mm: "));
}

TEST_F(Refusal, OfChangingStateComesBeforeTheChange) {
  const Tensor total = zeros({2});
  EXPECT_THAT(
      refusal([&](const Tensor& x) { return add_(select(total, 0, 1), sum(x)); }, ones({2})),
      HasSubstr("changes a tensor that it captures in add_"));
  EXPECT_THAT(refusal([&](const Tensor& x) { return mul_out(total, x, x); }, ones({2})),
              HasSubstr("changes a tensor that it captures in mul_out"));
  EXPECT_THAT(total.to_vector<float>(), ElementsAre(0, 0));

  const Tensor table = ones({1, 2});
  EXPECT_THAT(refusal([&](const Tensor& ids) { return embedding(ids, table, {.max_norm = 1}); },
                      tensor({0}), {.weight_names = {{"table", table}}}),
              HasSubstr("changes table in embedding"));
  EXPECT_THAT(table.to_vector<float>(), ElementsAre(1, 1));

  nn::BatchNorm1d norm(2);
  EXPECT_THAT(refusal_of(norm, randn({4, 2})), HasSubstr("training mode"));
  EXPECT_THAT(norm.running_mean.to_vector<float>(), ElementsAre(0, 0));
  EXPECT_EQ(norm.num_batches_tracked.item<std::int64_t>(), 0);
  norm.eval();
  EXPECT_THAT(exported(norm, randn({4, 2})).nodes, ElementsAre("BatchNormalization"));
}

TEST_F(Refusal, OfStateOutsideTensorsAndOfOtherThreads) {
  const auto differs = HasSubstr("called again on the same inputs");
  int calls = 0;
  EXPECT_THAT(refusal([&](const Tensor& x) { return x * ++calls; }, ones({2})), differs);
  Tensor carried = zeros({2});
  EXPECT_THAT(refusal([&](const Tensor& x) { return carried = carried + x; }, ones({2})), differs);
  const Unary threaded = [](const Tensor& x) {
    Tensor y;
    std::thread([&] { y = x * 2; }).join();
    return y + 1;
  };
  EXPECT_THAT(refusal(threaded, ones({2})), differs);
}

TEST_F(Refusal, OfStepsThatDependOnADynamicAxis) {
  const Tensor x = ones({4, 1});
  EXPECT_THAT(refusal([](const Tensor& a) { return stack(unbind(a)); }, x, dynamic()),
              HasSubstr("cannot be explained: with \"n\" = 5, the model calls unbind in place of"));
  EXPECT_THAT(
      refusal([](const Tensor& a) { return a.size(0) > 30 ? relu(a) : a * 2; }, x, dynamic()),
      HasSubstr("with \"n\" = 41, the model calls relu in place of mul"));
  EXPECT_THAT(refusal([](const Tensor& a) { return squeeze(a); }, x, dynamic()),
              HasSubstr("squeeze of a dynamic axis cannot be exported"));
  const Unary whole_window = [](const Tensor& a) {
    return max_pool1d(reshape(a, {1, -1}), a.size(0));
  };
  EXPECT_THAT(refusal(whole_window, x, dynamic()),
              HasSubstr("ONNX needs a fixed kernel_size, but it is 4, 5, 6, 41, 3, 11"));
}

TEST_F(Refusal, OfNumbersThatNoFormulaGives) {
  const Tensor x = ones({4});
  EXPECT_THAT(
      refusal([](const Tensor& a) { return zeros({std::bit_ceil<std::uint16_t>(a.size(0))}); }, x,
              dynamic()),
      HasSubstr(
          "the effect of a dynamic axis on zeros cannot be explained: no formula of sizes "
          "gives size if it is 4, 8, 8, 64, 4, 16, 16 where \"n\" is 4, 5, 6, 41, 3, 11, 16"));
  EXPECT_THAT(refusal([](const Tensor& a) { return a * std::log(a.size(0)); }, x, dynamic()),
              HasSubstr("on mul cannot be explained"));
  // Only the size that confirms shows this.
  EXPECT_THAT(refusal([](const Tensor& a) { return a * (a.size(0) == 16 ? 2 : 1); }, x, dynamic()),
              HasSubstr("on mul cannot be explained"));
}

TEST_F(Refusal, OfAnAxisThatTheModelFixes) {
  EXPECT_THAT(refusal([](const Tensor& x) { return mm(ones({2, 4}), x); }, ones({4, 1}), dynamic()),
              AllOf(HasSubstr("the dynamic axis \"n\" must be traced at 3 sizes beside 4"),
                    HasSubstr(": mm: ")));
}

TEST_F(Refusal, IsAvoidedByNamingTheSizesThatAModelIsFor) {
  const Unary by_hundreds = [](const Tensor& x) { return reshape(x, {x.size(0) / 101, 101}); };
  const Unary if_long = [](const Tensor& x) { return x.size(0) > 100 ? relu(x) : x; };
  Options options = dynamic();
  EXPECT_THAT(refusal(if_long, ones({101}), options), HasSubstr("cannot be explained"));
  options.trace_sizes = {{"n", {202, 505, 303}}};
  EXPECT_THAT(exported(if_long, ones({101}), options).nodes, ElementsAre("Relu"));
  EXPECT_THAT(exported(by_hundreds, ones({101}), options).nodes, ElementsAre("Reshape"));
  options.trace_sizes = {{"n", {202, 505, 300}}};
  EXPECT_THAT(refusal(by_hundreds, ones({101}), options),
              HasSubstr("must take each of trace_sizes. With \"n\" = 300: reshape: "));
}

TEST_F(Refusal, OfASizeFromValuesThatTheExamplesHide) {
  const Unary mean_of_positives = [](const Tensor& x) {
    const Tensor positives = masked_select(x, x > 0);
    return sum(positives) / positives.numel();
  };
  EXPECT_THAT(refusal(mean_of_positives, ones({8})),
              HasSubstr("the size of the result of masked_select depends on values"));
  EXPECT_THAT(exported(mean_of_positives, tensor({1, -1, 2, -2, 3, -3, 4, -4})).nodes,
              ::testing::Contains("Shape"));
}

}  // namespace
}  // namespace tessera::onnx_tests
