// interpolate as a module. Give either `size` or `scale_factor`.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tessera/nn/internal/with_options.h"
#include "tessera/ops/interpolate.h"

namespace tessera::nn {

struct UpsampleOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  List<std::int64_t> size = {};
  List<double> scale_factor = {};
  InterpolateMode mode = InterpolateMode::kNearest;
  std::optional<bool> align_corners = std::nullopt;
  std::optional<bool> recompute_scale_factor = std::nullopt;
};

class Upsample : public internal::WithOptions<UpsampleOptions> {
 public:
  using WithOptions::WithOptions;

  Tensor forward(const Tensor& input) const {
    return interpolate(input, options.size,
                       {.scale_factor = options.scale_factor,
                        .mode = options.mode,
                        .align_corners = options.align_corners,
                        .recompute_scale_factor = options.recompute_scale_factor});
  }

  std::string extra_repr() const override {
    return internal::repr(options.scale_factor.empty()
                              ? internal::keyword("size", options.size)
                              : internal::keyword("scale_factor", options.scale_factor),
                          internal::concat("mode='", options.mode, "'"));
  }
};

}  // namespace tessera::nn
