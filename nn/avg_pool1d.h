// avg_pool1d as a module.

#pragma once

#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/avg_pool1d.h"

namespace tessera::nn {

class AvgPool1d : public internal::WithKernel<AvgPool1dOptions> {
 public:
  using WithKernel::WithKernel;

  Tensor forward(const Tensor& input) const { return avg_pool1d(input, kernel_size, options); }

  std::string extra_repr() const override {
    const auto tuple = [](const char* name, IntList values) {
      return internal::keyword(name, internal::python_tuple(values));
    };
    return internal::repr(tuple("kernel_size", kernel_size),
                          tuple("stride", options.stride.empty() ? kernel_size : options.stride),
                          tuple("padding", options.padding));
  }
};

}  // namespace tessera::nn
