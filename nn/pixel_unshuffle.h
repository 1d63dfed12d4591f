// pixel_unshuffle as a module.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/pixel_unshuffle.h"

namespace tessera::nn {

class PixelUnshuffle : public Module {
 public:
  explicit PixelUnshuffle(std::int64_t value) : downscale_factor(value) {}

  Tensor forward(const Tensor& input) const { return pixel_unshuffle(input, downscale_factor); }

  std::string extra_repr() const override {
    return internal::keyword("downscale_factor", downscale_factor);
  }

  std::int64_t downscale_factor;
};

}  // namespace tessera::nn
