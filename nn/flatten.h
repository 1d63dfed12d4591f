// flatten as a module, which by default keeps the batch.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/flatten.h"

namespace tessera::nn {

struct FlattenOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t start_dim = 1;
  std::int64_t end_dim = -1;
};

class Flatten : public internal::WithOptions<FlattenOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const {
    return flatten(input, {.start_dim = options.start_dim, .end_dim = options.end_dim});
  }

  std::string extra_repr() const override {
    return internal::repr(internal::keyword("start_dim", options.start_dim),
                          internal::keyword("end_dim", options.end_dim));
  }
};

}  // namespace tessera::nn
