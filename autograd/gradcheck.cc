#include "tessera/autograd/gradcheck.h"

#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <string>

#include "tessera/autograd/grad.h"
#include "tessera/autograd/internal/recording.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"

namespace tessera::autograd {
namespace {

using internal::check;

// Of all outputs, laid end to end, by the elements of one input: [output element][input element].
using Jacobian = std::vector<std::vector<double>>;

bool is_real(const Tensor& output) { return output.defined() && output.is_floating_point(); }

std::vector<double> flatten(TensorList outputs) {
  std::vector<double> values;
  for (const Tensor& output : outputs) {
    if (!is_real(output)) continue;
    const std::vector<double> part = output.to_vector<double>();
    values.insert(values.end(), part.begin(), part.end());
  }
  return values;
}

// A 0-dimensional view of the element at a row-major position.
Tensor element_at(const Tensor& tensor, std::int64_t position) {
  std::int64_t offset = tensor.storage_offset();
  for (std::int64_t d = tensor.dim(); d-- > 0; position /= tensor.size(d)) {
    offset += position % tensor.size(d) * tensor.stride(d);
  }
  return internal::make_alias(tensor, {}, {}, offset);
}

// A leaf to perturb. It keeps its layout and surroundings, which a function may depend on.
Tensor private_copy(const Tensor& input) {
  if (!internal::requires_grad(input)) return input;
  if (internal::overlaps_itself(input.sizes(), input.strides())) {
    return internal::dense_copy(input, input.dtype()).requires_grad_();
  }
  const std::int64_t count = internal::impl_of(input).storage->bytes / input.element_size();
  const Tensor memory =
      internal::dense_copy(internal::make_alias(input, count, 1, 0), input.dtype());
  return internal::make_alias(memory, input.sizes(), input.strides(), input.storage_offset())
      .requires_grad_();
}

Jacobian numerical_jacobian(const CheckedFunction& function, TensorList inputs, const Tensor& input,
                            std::size_t rows, double eps) {
  Jacobian jacobian(rows, std::vector<double>(input.numel()));
  for (std::int64_t column = 0; column < input.numel(); ++column) {
    const Tensor element = element_at(input, column);
    const auto value = element.item<double>();
    const auto evaluate_at = [&](double moved) {
      internal::fill_elements(element, moved);
      std::vector<double> values = flatten(function(inputs));
      check(values.size() == rows, "the size of the outputs must not depend on the inputs' values");
      return values;
    };
    const std::vector<double> above = evaluate_at(value + eps);
    const std::vector<double> below = evaluate_at(value - eps);
    internal::fill_elements(element, value);
    for (std::size_t row = 0; row < rows; ++row) {
      jacobian[row][column] = (above[row] - below[row]) / (2 * eps);
    }
  }
  return jacobian;
}

std::vector<Jacobian> analytical_jacobians(TensorList outputs, TensorList inputs) {
  std::vector<Jacobian> jacobians(inputs.size());
  for (const Tensor& output : outputs) {
    for (std::int64_t row = 0; is_real(output) && row < output.numel(); ++row) {
      std::vector<Tensor> grads(inputs.size());
      if (output.requires_grad()) {
        const Tensor unit = internal::allocate_zeros(output.sizes(), output.options());
        internal::fill_elements(element_at(unit, row), 1);
        grads = grad(output, inputs,
                     {.grad_outputs = {unit}, .retain_graph = true, .allow_unused = true});
      }
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        jacobians[i].push_back(grads[i].defined() ? grads[i].to_vector<double>()
                                                  : std::vector<double>(inputs[i].numel()));
      }
    }
  }
  return jacobians;
}

std::string describe_row(TensorList outputs, std::int64_t row) {
  std::size_t output = 0;
  for (; !is_real(outputs[output]) || row >= outputs[output].numel(); ++output) {
    if (is_real(outputs[output])) row -= outputs[output].numel();
  }
  return internal::concat("element ", row, " of output ", output);
}

std::optional<std::string> first_mismatch(const CheckedFunction& function, TensorList given,
                                          const GradcheckOptions& options) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> checked;
  std::vector<std::size_t> positions;
  for (const Tensor& input : given) {
    inputs.push_back(private_copy(input));
    if (!internal::requires_grad(input)) continue;
    checked.push_back(inputs.back());
    positions.push_back(inputs.size() - 1);
    if (input.dtype() != DType::kFloat64) {
      internal::warn("gradcheck: input ", positions.back(), " is ", input.dtype(),
                     "; finite differences need float64");
    }
  }
  const std::vector<Tensor> outputs = function(inputs);
  const std::vector<Jacobian> analytical = analytical_jacobians(outputs, checked);
  for (std::size_t i = 0; i < checked.size(); ++i) {
    const Jacobian numerical =
        numerical_jacobian(function, inputs, checked[i], analytical[i].size(), options.eps);
    for (std::int64_t row = 0; row < std::ssize(numerical); ++row) {
      for (std::int64_t column = 0; column < checked[i].numel(); ++column) {
        const double expected = numerical[row][column];
        const double actual = analytical[i][row][column];
        if (std::abs(actual - expected) <= options.atol + options.rtol * std::abs(expected))
          continue;
        return internal::concat("the derivative of ", describe_row(outputs, row), " by element ",
                                column, " of input ", positions[i], " is ", actual,
                                " from backward, but ", expected, " from finite differences");
      }
    }
  }
  return std::nullopt;
}

bool run_check(const char* name, const CheckedFunction& function, TensorList inputs,
               const GradcheckOptions& options) {
  check(internal::requires_grad(inputs), name, ": at least one of inputs must require a gradient");
  check(options.eps > 0, name, ": eps must be positive, got ", options.eps);
  const GradModeGuard recording(true);
  const std::optional<std::string> mismatch = first_mismatch(function, inputs, options);
  if (mismatch && options.raise_exception) throw Error(name, *mismatch);
  return !mismatch;
}

}  // namespace

bool gradcheck(const CheckedFunction& function, TensorList inputs,
               const GradcheckOptions& options) {
  return run_check("gradcheck", function, inputs, options);
}

bool gradgradcheck(const CheckedFunction& function, TensorList inputs,
                   const GradcheckOptions& options) {
  const GradModeGuard recording(true);
  // The incoming gradients are further inputs. Their values are arbitrary, but the same each time.
  std::minstd_rand engine;  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Tensor> extended = inputs.to_vector();
  for (const Tensor& output : function(inputs)) {
    if (!internal::requires_grad(output)) continue;
    const Tensor incoming = internal::allocate(output.sizes(), output.options());
    for (std::int64_t i = 0; i < incoming.numel(); ++i) {
      internal::fill_elements(element_at(incoming, i), uniform(engine));
    }
    extended.push_back(incoming.requires_grad_());
  }

  const auto gradients = [&](TensorList all) {
    const TensorList arguments = all.first(inputs.size());
    std::vector<Tensor> outputs = function(arguments);
    std::vector<Tensor> wanted = arguments.to_vector();
    const auto is_constant = [](const Tensor& tensor) { return !internal::requires_grad(tensor); };
    std::erase_if(outputs, is_constant);
    std::erase_if(wanted, is_constant);
    if (outputs.empty()) return outputs;
    return grad(outputs, wanted,
                {.grad_outputs = all.drop_first(inputs.size()),
                 .create_graph = true,
                 .materialize_grads = true});
  };
  return run_check("gradgradcheck", gradients, extended, options);
}

}  // namespace tessera::autograd
