// pixel_shuffle as a module.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/internal/repr.h"
#include "tessera/nn/module.h"
#include "tessera/ops/pixel_shuffle.h"

namespace tessera::nn {

class PixelShuffle : public Module {
 public:
  explicit PixelShuffle(std::int64_t value) : upscale_factor(value) {}

  Tensor forward(const Tensor& input) const { return pixel_shuffle(input, upscale_factor); }

  std::string extra_repr() const override {
    return internal::keyword("upscale_factor", upscale_factor);
  }

  std::int64_t upscale_factor;
};

}  // namespace tessera::nn
