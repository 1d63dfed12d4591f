#include <string_view>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/warp/reference.h"

namespace tessera::harness {
namespace {

OPERATOR_RECORD(grid_sample) {
  // A position is off by an epsilon of its axis's length, and neighbouring pixels are unrelated.
  op.dtypes(kFloating).tolerance({.absolute = 32}).gradient_tolerance({.absolute = 64});
  op.reference([](const Call& call) {
    return reference_grid_sample(
        call.array("input"), call.array("grid"),
        {call.text("mode"), call.text("padding_mode"), call.flag("align_corners")});
  });

  const Input unusual = literal(
      {{{{kNaN, 0.3}, {0.3, kNaN}, {kInf, 0.3}, {-kInf, 0.3}, {kInf, -kInf}, {0.3, 60000}}}});
  for (const char* mode : {"bilinear", "nearest", "bicubic"}) {
    for (const char* padding : {"zeros", "border", "reflection"}) {
      for (const bool align : {false, true}) {
        const auto sample = [&](const Input& input, const Input& grid) {
          op.sample(
              {input, grid, {"mode", mode}, {"padding_mode", padding}, {"align_corners", align}});
        };
        sample(uniform({2, 2, 4, 5}), uniform({2, 3, 3, 2}, -1.6, 1.6));
        sample(uniform({1, 1, 1, 3}), uniform({1, 2, 5, 2}, -4, 4));  // smaller than a window
        sample(uniform({1, 1, 2, 4}), unusual);
        if (std::string_view(mode) != "bicubic") {
          sample(uniform({1, 2, 3, 2, 4}), uniform({1, 2, 2, 3, 3}, -1.6, 1.6));
        }
      }
    }
  }
  op.sample({uniform({1, 2, 1, 1, 1}), uniform({1, 1, 2, 3, 3}, -2, 2)});
  op.sample({uniform({1, 5, 8, 8}), uniform({1, 90, 80, 2}, -1.2, 1.2)}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 2, 3, 3}), uniform({0, 2, 2, 2})});
  op.sample({uniform({1, 0, 3, 3}), uniform({1, 2, 2, 2})});
  op.sample({uniform({1, 2, 3, 3, 3}), uniform({1, 2, 0, 2, 3})});

  const Input image = uniform({8, 1, 3, 3});
  const Input volume = uniform({1, 1, 3, 3, 3});
  op.error({image, uniform({4, 32, 32, 2})},
           "grid_sample: grid must have shape [N, H, W, 2] with N = 8 (the batch of input), got "
           "[4, 32, 32, 2]");
  op.error({image, uniform({8, 2, 2, 3})}, "grid must have shape [N, H, W, 2]");
  op.error({image, uniform({})}, "grid must have shape [N, H, W, 2]");
  op.error({volume, uniform({1, 2, 2, 3})}, "grid must have shape [N, D, H, W, 3] with N = 1");
  op.error({uniform({}), uniform({})},
           "input must have shape [N, C, H, W] or [N, C, D, H, W], got []");
  op.error({uniform({1, 1, 0, 3}), uniform({1, 2, 2, 2})},
           "input must have at least one pixel along each spatial dimension, got [1, 1, 0, 3]");
  op.error({image, uniform({8, 2, 2, 2}).as(DType::kFloat64)},
           "grid must have dtype float32 (that of input), got float64");
  op.error({volume, uniform({1, 2, 2, 2, 3}), {"mode", "bicubic"}},
           "mode bicubic needs an input of shape [N, C, H, W], got [1, 1, 3, 3, 3]");
}

OPERATOR_RECORD(affine_grid) {
  op.dtypes(kFloating).tolerance({.absolute = 4});
  op.reference([](const Call& call) {
    return reference_affine_grid(call.array("theta"), call.ints("size"),
                                 call.flag("align_corners"));
  });

  for (const bool align : {false, true}) {
    op.sample({uniform({2, 2, 3}), {2, 3, 4, 19}, {"align_corners", align}});
    op.sample({uniform({2, 3, 4}), {2, 1, 2, 3, 7}, {"align_corners", align}});
  }
  op.sample({uniform({1, 2, 3}), {1, 1, 1, 1}});
  op.sample({uniform({1, 3, 4}), {1, 1, 2, 1, 3}});
  op.sample({uniform({2, 2, 3}), {2, 1, 20, 600}}).dtypes(DType::kFloat32);
  op.sample({uniform({1, 3, 4}), {1, 1, 9, 40, 37}}).dtypes(kFloating - k16BitFloats);

  op.error({uniform({1, 2, 3}), {1, 4, 4}},
           "affine_grid: size must be [N, C, H, W] or [N, C, D, H, W], got [1, 4, 4]");
  op.error({uniform({0, 2, 3}), {0, 1, 4, 4}},
           "size must be positive in every dimension, got [0, 1, 4, 4]");
  op.error({uniform({1, 2, 3}), {1, 1, -4, 4}}, "size must be positive");
  op.error({uniform({1, 2, 3}), {2, 1, 4, 4}},
           "theta must have shape [N, 2, 3] with N = 2 (the batch of size [2, 1, 4, 4]), got "
           "[1, 2, 3]");
  op.error({uniform({1, 2, 3}), {1, 1, 4, 4, 4}}, "theta must have shape [N, 3, 4]");
  op.error({uniform({}), {1, 1, 4, 4}}, "theta must have shape [N, 2, 3]");
}

}  // namespace
}  // namespace tessera::harness
