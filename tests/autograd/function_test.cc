#include "tessera/autograd/function.h"

#include <vector>

#include "tessera/ops/exp.h"
#include "tessera/ops/neg.h"
#include "tessera/tests/autograd/fixtures.h"

namespace tessera {
namespace {

using autograd::Context;

struct ScaledCube {
  static constexpr const char* kName = "ScaledCubeBackward";

  Tensor forward(Context& context, const Tensor& x) const {
    EXPECT_FALSE(is_grad_enabled());
    context.save_for_backward(x);
    return scale * x * x * x;
  }
  Tensor backward(const Context& context, const Tensor& grad) const {
    const Tensor& x = context.saved_tensors()[0];
    return slope * scale * x * x * grad;
  }

  double scale = 2;
  double slope = 3;
};

// Returns exp(a), a * b and a constant.
struct Several {
  static std::vector<Tensor> forward(Context& context, const Tensor& a, const Tensor& b) {
    std::vector<Tensor> results = {exp(a), a * b, b * 0};
    context.save_for_backward({a, b, results[0]});
    context.mark_non_differentiable(results[2]);
    return results;
  }
  static std::vector<Tensor> backward(const Context& context, TensorList grads) {
    const std::vector<Tensor>& saved = context.saved_tensors();
    return {grads[0] * saved[2] + grads[1] * saved[1],
            context.needs_input_grad(1) ? grads[1] * saved[0] : Tensor()};
  }
};

// The identity, with whatever gradients it is given.
struct Fixed {
  static Tensor forward(Context& /*context*/, TensorList inputs) { return inputs[0]; }
  std::vector<Tensor> backward(const Context& /*context*/, const Tensor& /*grad*/) const {
    return grads;
  }

  std::vector<Tensor> grads;
};

struct Overwriting {
  static Tensor forward(Context& /*context*/, const Tensor& x) { return x += 1; }
  static Tensor backward(const Context& /*context*/, const Tensor& grad) { return grad; }
};

// Right once, but its gradient has no history.
struct OnceDifferentiable {
  static Tensor forward(Context& context, const Tensor& x) {
    context.save_for_backward(x);
    return x * x;
  }
  static Tensor backward(const Context& context, const Tensor& grad) {
    return 2 * context.saved_tensors()[0].detach() * grad;
  }
};

// Has a second result that it leaves out, and saves.
struct WithoutSecond {
  static std::vector<Tensor> forward(Context& context, const Tensor& x) {
    context.save_for_backward({x, Tensor()});
    return {x * x, Tensor()};
  }
  static Tensor backward(const Context& context, TensorList grads) {
    EXPECT_FALSE(context.saved_tensors()[1].defined());
    return 2 * context.saved_tensors()[0] * grads[0];
  }
};

// Returns two multiples, and notes the gradient that it gets for the second.
struct Watching {
  std::vector<Tensor> forward(Context& context, const Tensor& x) const {
    if (!materializes) context.set_materialize_grads(false);
    return {2 * x, 3 * x};
  }
  Tensor backward(const Context& /*context*/, TensorList grads) const {
    *second = grads[1];
    return 2 * grads[0];
  }

  bool materializes;
  Tensor* second;
};

TEST(Function, GetsZerosForAnUnusedResultUnlessItDeclinesThem) {
  const Tensor x = leaf({1, 2});
  Tensor second;
  sum(autograd::apply(Watching{.materializes = true, .second = &second}, x)[0]).backward();
  EXPECT_TRUE(has_elements(second, {0, 0}));
  sum(autograd::apply(Watching{.materializes = false, .second = &second}, x)[0]).backward();
  EXPECT_FALSE(second.defined());
  EXPECT_TRUE(has_elements(x.grad(), {4, 4}));
}

TEST(Function, MaySaveAResultThatIsUndefined) {
  const Tensor x = leaf({1, 2});
  sum(autograd::apply(WithoutSecond(), x)[0]).backward({.create_graph = true});
  EXPECT_TRUE(has_elements(x.grad(), {2, 4}));
}

TEST(Function, IsRecordedUnderItsName) {
  const Tensor x = leaf({1, 2});
  const Tensor y = autograd::apply(ScaledCube(), x);
  EXPECT_EQ(y.grad_fn_name(), "ScaledCubeBackward");
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {6, 24}));
  EXPECT_FALSE(autograd::apply(ScaledCube(), x.detach()).requires_grad());
}

TEST(Function, DifferentiatesTwiceThroughSavedInputsAndResults) {
  expect_two_derivatives([](TensorList in) { return autograd::apply(ScaledCube(), in[0]); },
                         leaf({1, -2}));
  const auto several = [](TensorList in) { return autograd::apply(Several(), in[0], in[1]); };
  expect_two_derivatives(several, {leaf({1, -2}), leaf({3, 4})});
  expect_two_derivatives(several, {leaf({1, -2}), constant({3, 4})});
  EXPECT_FALSE(several({leaf(1), leaf(1)})[2].requires_grad());
}

TEST(Function, ChecksTheVersionsOfWhatItSaved) {
  const Tensor x = leaf(1) * 1;
  const Tensor y = autograd::apply(ScaledCube(), x);
  x += 1;
  EXPECT_TRUE(throws([&] { y.backward(); }, "ScaledCubeBackward needs an argument"));
}

TEST(Function, MayReturnItsInputWhichKeepsItsOwnHistory) {
  const Tensor x = leaf({1, 2});
  const Tensor y = autograd::apply(Fixed{{constant({-1, -1})}}, TensorList(x));
  EXPECT_TRUE(x.is_leaf());
  EXPECT_TRUE(throws([&] { y += 1; }, "custom function"));
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {-1, -1}));
}

TEST(Function, IsToldWhatItGotWrong) {
  const Tensor x = leaf({1, 2});
  const auto run = [&](const Fixed& function) {
    sum(autograd::apply(function, TensorList(x))).backward();
  };
  EXPECT_TRUE(throws([&] { run({{x, x}}); }, "one gradient for each of 1 inputs, got 2"));
  EXPECT_TRUE(
      throws([&] { run({{constant({1, 2, 3})}}); }, "shape [3] for input 0, which has shape [2]"));
  EXPECT_TRUE(throws([&] { autograd::apply(Overwriting(), x * 1); }, "wrote to an input"));
}

TEST(Gradcheck, FindsAWrongGradientAndSaysWhere) {
  const auto wrong = [](TensorList in) { return autograd::apply(ScaledCube{.slope = 3.1}, in[1]); };
  const Tensor x = leaf({0, 1});
  EXPECT_TRUE(
      throws([&] { autograd::gradcheck(wrong, {constant(0), x}); },
             "gradcheck: the derivative of element 1 of output 0 by element 1 of input 1 is 6.2"));
  EXPECT_FALSE(autograd::gradcheck(wrong, {x, x}, {.raise_exception = false}));
  EXPECT_TRUE(has_elements(x, {0, 1}));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Gradcheck, FindsAMissingGradientOrANan) {
  const autograd::GradcheckOptions quietly = {.raise_exception = false};
  EXPECT_FALSE(
      autograd::gradcheck([](TensorList in) { return -in[0].detach(); }, leaf(1), quietly));
  EXPECT_FALSE(
      autograd::gradcheck([](TensorList in) { return exp(in[0]) * 0; }, leaf(1000), quietly));
  const auto once = [](TensorList in) { return autograd::apply(OnceDifferentiable(), in[0]); };
  EXPECT_TRUE(autograd::gradcheck(once, leaf({1, 2})));
  EXPECT_FALSE(autograd::gradgradcheck(once, leaf({1, 2}), quietly));
  EXPECT_TRUE(throws([&] { autograd::gradcheck(once, constant(1)); }, "must require a gradient"));
}

}  // namespace
}  // namespace tessera
