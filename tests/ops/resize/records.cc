#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/resize/plain_resize.h"

namespace tessera::harness {
namespace {

Array reference_interpolate(const Call& call) {
  const auto is_set = [&](const char* name) { return call.has(name) && call.flag(name); };
  const PlainResize resize = {.mode = call.text("mode"),
                              .size = call.ints("size"),
                              .scale_factor = call.floats("scale_factor"),
                              .align_corners = is_set("align_corners"),
                              .recompute_scale_factor = is_set("recompute_scale_factor"),
                              .antialias = call.flag("antialias")};
  Array exact = resize.apply(call.array("input"));
  if (exact.dtype() != DType::kUInt8) return exact;
  return map(exact, DType::kUInt8, [](Real x) { return std::rint(std::clamp<Real>(x, 0, 255)); });
}

Input pixels(IntList sizes) { return uniform(sizes, -255, 255); }

// The samples that every mode takes, in each number of axes that it has.
void add_samples(Record op, const char* name, std::int64_t axes) {
  const Argument mode("mode", name);
  Ints shape = {2, 2, 3, 4, 5};
  shape.erase(shape.begin() + 2, shape.end() - axes);
  const Ints mixed = {2, 5, 7};
  op.sample({pixels(shape), Ints(mixed.end() - axes, mixed.end()), mode});
  op.sample({pixels(shape), 3, mode});
  op.sample({pixels(shape), 1, mode});
  op.sample({pixels(shape), {"scale_factor", 1.22}, mode});
  op.sample({pixels(shape), {"scale_factor", Floats(axes, 0.7)}, mode});
  op.sample({pixels(shape), {"scale_factor", 0.7}, {"recompute_scale_factor", true}, mode});
  shape[0] = 0;
  op.sample({pixels(shape), 2, mode});
}

void add_filter_samples(Record op, const char* name, std::int64_t axes) {
  add_samples(op, name, axes);
  const Argument mode("mode", name);
  Ints shape(2 + axes, 3);
  shape[0] = 1;
  shape.back() = 9;
  for (const bool corners : {false, true}) {
    for (const bool antialias : {false, true}) {
      for (const std::int64_t size : {1, 4}) {
        op.sample(
            {pixels(shape), size, mode, {"align_corners", corners}, {"antialias", antialias}});
      }
    }
  }
  op.sample({pixels(shape), {"scale_factor", 0.4}, mode, {"antialias", true}});
  op.sample({pixels(Ints(2 + axes, 1)), 3, mode, {"align_corners", true}});
}

void add_errors(Record op) {
  const Input image = uniform({1, 2, 3, 4});
  op.error({uniform({}), 2}, "input must have shape [N, C, W], [N, C, H, W] or [N, C, D, H, W]");
  op.error({uniform({3, 4}), 2}, "for mode nearest, got [3, 4]");
  op.error({uniform({1, 1, 1, 1, 1, 1}), 2}, "for mode nearest, got [1, 1, 1, 1, 1, 1]");
  op.error({image, 2, {"mode", "linear"}}, "shape [N, C, W] for mode linear, got [1, 2, 3, 4]");
  op.error({image, 2, {"mode", "trilinear"}}, "shape [N, C, D, H, W] for mode trilinear");
  op.error({uniform({1, 2, 3}), 2, {"mode", "bicubic"}}, "shape [N, C, H, W] for mode bicubic");
  op.error({uniform({1, 2, 0, 4}), 2}, "no empty spatial dimension, got shape [1, 2, 0, 4]");
  op.error({image}, "exactly one of size and scale_factor must be given, got neither");
  op.error({image, 2, {"scale_factor", 2.0}}, "must be given, got both");
  op.error({image, {2, 3, 4}}, "size must have one value, or one for each of the 2 spatial");
  op.error({image, {"scale_factor", {2.0, 2.0, 2.0}}}, "scale_factor must have one value");
  op.error({image, {2, 0}}, "size must be at least 1, got [2, 0]");
  op.error({image, {2, -1}, {"mode", "area"}}, "size must be at least 0, got [2, -1]");
  for (const double scale : {0.0, -1.0, kInf, kNaN}) {
    op.error({image, {"scale_factor", scale}}, "scale_factor must be positive and finite");
  }
  op.error({image, {"scale_factor", 0.25}}, "got 0.25 for a dimension of size 3");
  op.error({image, {"scale_factor", 1e30}}, "scale_factor must give a size from 1 to below 2^62");
  op.error({image, 2, {"recompute_scale_factor", true}}, "needs scale_factor, got size [2]");
  op.error({image, 2, {"align_corners", false}}, "align_corners needs mode linear, bilinear");
  op.error({image, 2, {"mode", "area"}, {"antialias", true}}, "or lanczos, got area");
}

OPERATOR_RECORD(interpolate) {
  op.dtypes(kFloating | DType::kUInt8).reference(reference_interpolate).tolerance({.absolute = 8});
  // One level, for a result that lies on a half. paths_test.cc holds uint8 to half a level.
  op.tolerance(DType::kUInt8, {.relative = 0, .absolute = 1.0 / 128});

  for (const std::int64_t axes : {1, 2, 3}) {
    for (const char* mode : {"nearest", "nearest-exact", "area"}) add_samples(op, mode, axes);
  }
  add_filter_samples(op, "linear", 1);
  for (const char* mode : {"bilinear", "bicubic", "lanczos"}) add_filter_samples(op, mode, 2);
  add_filter_samples(op, "trilinear", 3);
  op.sample({pixels({2, 0, 3, 4}), 2, {"mode", "bilinear"}});
  op.sample({pixels({1, 2, 3, 4}), {2, 0}, {"mode", "area"}});
  op.sample({pixels({1, 2, 3}), 5, {"align_corners", std::nullopt}});

  const DTypeSet common = DTypeSet(DType::kFloat32) | DType::kUInt8;
  op.sample({pixels({1, 3, 60, 70}), {"scale_factor", 2.0}}).dtypes(common);
  op.sample({pixels({1, 3, 60, 70}), {110, 130}, {"mode", "bicubic"}}).dtypes(common);
  add_errors(op);
}

}  // namespace
}  // namespace tessera::harness
