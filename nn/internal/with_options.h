// Bases of the modules that only call one operator, with the options that they were given.

#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"

namespace tessera::internal {

template <typename Options>
class WithOptions : public nn::Module {
 public:
  explicit WithOptions(Options settings = {}) : options(std::move(settings)) {}

  Options options;
};

// A loss whose `weight` is a buffer, and so follows the module's dtype and device.
template <typename Options>
class WeightedLoss : public WithOptions<Options> {
 public:
  explicit WeightedLoss(Options settings = {}) : WithOptions<Options>(std::move(settings)) {}

  Tensor& weight = this->register_buffer("weight", std::exchange(this->options.weight, {}));

 protected:
  Options with_weight() const {
    Options all = this->options;
    all.weight = weight;
    return all;
  }
};

template <typename Options>
class WithKernel : public WithOptions<Options> {
 public:
  explicit WithKernel(List<std::int64_t> size, Options settings = {})
      : WithOptions<Options>(std::move(settings)), kernel_size(std::move(size)) {}

  List<std::int64_t> kernel_size;

  std::string extra_repr() const override {
    const Options& o = this->options;
    std::string text = repr(keyword("kernel_size", kernel_size),
                            keyword("stride", o.stride.empty() ? kernel_size : o.stride),
                            keyword("padding", o.padding));
    if constexpr (requires { o.dilation; }) {
      return repr(text, keyword("dilation", o.dilation), keyword("ceil_mode", o.ceil_mode));
    } else {
      return text;
    }
  }
};

class WithProbability : public nn::Module {
 public:
  explicit WithProbability(double probability = 0.5) : p(probability) {
    check(p >= 0 && p <= 1, "Dropout: p must be in [0, 1], got ", p);
  }

  std::string extra_repr() const override { return repr(keyword("p", p), "inplace=False"); }

  double p;
};

}  // namespace tessera::internal
