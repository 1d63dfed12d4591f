// Checking gradients against finite differences.
//
//   Tensor x = randn({3, 4}, {.dtype = DType::kFloat64, .requires_grad = true});
//   autograd::gradcheck([](TensorList in) { return my_function(in[0]); }, x);

#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::autograd {

// Anything that takes a TensorList and returns a Tensor or a std::vector<Tensor>.
class CheckedFunction {
 public:
  template <std::invocable<TensorList> F>
  // NOLINTNEXTLINE(google-explicit-constructor): made from a lambda at the call.
  CheckedFunction(F function)
      : function_([f = std::move(function)](TensorList inputs) {
          return std::vector<Tensor>{f(inputs)};
        }) {}

  std::vector<Tensor> operator()(TensorList inputs) const { return function_(inputs); }

 private:
  std::function<std::vector<Tensor>(TensorList)> function_;
};

struct GradcheckOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  double eps = 1e-6;  // the step of the central differences
  double atol = 1e-5;
  double rtol = 1e-3;
  // Throw an Error that names the entry of the Jacobian that differs, rather than return false.
  bool raise_exception = true;
};

// Compares every entry of the Jacobian of `function`, for the inputs that require a gradient.
// Those should be float64, and are left unchanged.
bool gradcheck(const CheckedFunction& function, TensorList inputs,
               const GradcheckOptions& options = {});

// The same for the gradients of `function`, as functions of the inputs and of the incoming
// gradients.
bool gradgradcheck(const CheckedFunction& function, TensorList inputs,
                   const GradcheckOptions& options = {});

}  // namespace tessera::autograd
