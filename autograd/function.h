// Functions with a gradient of your own.
//
//   struct ScaledCube {
//     static constexpr const char* kName = "ScaledCubeBackward";  // optional
//
//     Tensor forward(autograd::Context& context, const Tensor& x) const {
//       context.save_for_backward(x);
//       return scale * x * x * x;
//     }
//     Tensor backward(const autograd::Context& context, const Tensor& grad) const {
//       const Tensor& x = context.saved_tensors()[0];
//       return 3 * scale * x * x * grad;
//     }
//
//     double scale;
//   };
//
//   Tensor y = autograd::apply(ScaledCube{.scale = 2}, x);
//
// `forward` takes the tensors given to `apply` and runs with gradients off. It must not write to
// one that requires a gradient. It returns a Tensor, or a std::vector<Tensor>, in which case
// `backward` takes a TensorList. `backward` returns one gradient per input, as a Tensor or a
// vector; any may be undefined. If it is written in operators, it can be differentiated in turn.
// Anything that is not a tensor belongs in the function object, which the graph keeps.

#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera {
namespace internal {
class CustomCall;
}  // namespace internal

namespace autograd {

class Context {
 public:
  // In forward. Keeps inputs, results or other tensors; backward fails if one has changed by then.
  void save_for_backward(TensorList tensors) { saved_ = tensors.to_vector(); }

  // In forward. These results get no history.
  void mark_non_differentiable(TensorList results) { constant_results_ = results.to_vector(); }

  // In forward. By default the gradient of an unused result is zeros; after `false`, undefined.
  void set_materialize_grads(bool materialize) { materialize_grads_ = materialize; }

  const std::vector<Tensor>& saved_tensors() const { return saved_; }

  // Whether the gradient of this input is wanted.
  bool needs_input_grad(std::size_t input) const;

 private:
  friend class internal::CustomCall;

  std::vector<Tensor> saved_;
  std::vector<Tensor> constant_results_;
  std::vector<bool> needs_input_grad_;
  bool materialize_grads_ = true;
};

}  // namespace autograd

namespace internal {

class CustomCall {
 public:
  using Forward = std::function<std::vector<Tensor>(autograd::Context&)>;
  using Backward = std::function<std::vector<Tensor>(const autograd::Context&, TensorList grads)>;

  static std::vector<Tensor> run(const char* name, TensorList inputs, const Forward& forward,
                                 Backward backward);
};

template <typename Function, typename... Inputs>
auto apply_custom(Function function, TensorList all_inputs, const Inputs&... inputs) {
  constexpr bool kOneResult = requires(autograd::Context context) {
    { function.forward(context, inputs...) } -> std::convertible_to<Tensor>;
  };
  const char* name = "FunctionBackward";
  if constexpr (requires { Function::kName; }) name = Function::kName;

  const auto kept = std::make_shared<Function>(std::move(function));
  std::vector<Tensor> results = CustomCall::run(
      name, all_inputs,
      [&](autograd::Context& context) {
        return std::vector<Tensor>{kept->forward(context, inputs...)};
      },
      [kept](const autograd::Context& context, TensorList grads) {
        if constexpr (kOneResult) {
          return std::vector<Tensor>{kept->backward(context, grads[0])};
        } else {
          return std::vector<Tensor>{kept->backward(context, grads)};
        }
      });
  if constexpr (kOneResult) {
    return Tensor(std::move(results[0]));
  } else {
    return results;
  }
}

}  // namespace internal

namespace autograd {

// Calls `function.forward(context, inputs...)` and records `function.backward` as its derivative.
template <typename Function, std::same_as<Tensor>... Tensors>
auto apply(Function function, const Tensors&... inputs) {
  return internal::apply_custom(std::move(function), {inputs...}, inputs...);
}

// The same for a `forward` that takes a TensorList.
template <typename Function>
auto apply(Function function, TensorList inputs) {
  return internal::apply_custom(std::move(function), inputs, inputs);
}

}  // namespace autograd
}  // namespace tessera
