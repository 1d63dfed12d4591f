#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

Value filler(const Call& c, Scalar usual) {
  return c.has("fill_value") ? c.scalar("fill_value", c.result_dtype())
                             : c.graph().scalar(usual, c.result_dtype());
}

template <int kUsual>
Value filled(const Call& c) {
  return expanded(filler(c, kUsual), c.sizes("size"));
}

template <int kUsual>
Value filled_like(const Call& c) {
  return expanded_like(filler(c, kUsual), c.tensor("input"));
}

Value map_eye(const Call& c) {
  const Value rows = range(c.graph(), 0, c.size("n"));
  return equals(unsqueezed(rows, 1), c.has("m") ? range(c.graph(), 0, c.size("m")) : rows);
}

// A Range of reals would add up its errors.
Value map_arange(const Call& c) {
  const auto given = [&](const char* name, Scalar usual, DType dtype) {
    return c.has(name) ? c.scalar(name, dtype) : c.graph().scalar(usual, dtype);
  };
  Size count = c.result_shape()[0];
  if (count.is(kDynamic)) {
    constexpr DType kReal = DType::kFloat64;
    const bool is_plain = !c.has("start") && c.result_dtype() == DType::kInt64 && !c.is_real("end");
    if (is_plain) return range(c.graph(), 0, c.size("end"));
    const Value span = c.scalar("end", kReal) - given("start", 0, kReal);
    count = to_size(node("Ceil", {span / given("step", 1, kReal)}));
  }
  const DType dtype = is_floating_point(c.result_dtype()) ? DType::kFloat64 : DType::kInt64;
  const Value offsets = cast(range(c.graph(), 0, count), dtype) * given("step", 1, dtype);
  return c.has("start") ? offsets + c.scalar("start", dtype) : offsets;
}

// From the nearer end. For an integer dtype, the ends are truncated first.
Value map_linspace(const Call& c) {
  constexpr DType kReal = DType::kFloat64;
  const auto end_named = [&](const char* name) {
    const Value given = c.tensor(name);
    return cast(is_floating_point(c.result_dtype()) ? given : cast(given, DType::kInt64), kReal);
  };
  const Value start = end_named("start");
  const Value end = end_named("end");
  const Size steps = c.size("steps");
  const Value gaps = max_size(steps - 1, 1).scalar(c.graph(), kReal);
  const Value step = (end - start) / gaps;
  const Value i = cast(range(c.graph(), 0, steps), kReal);
  return where(i < gaps * 0.5, start + i * step, end - (gaps - i) * step);
}

constexpr Mapping kMappings[] = {
    {"empty", filled<0>},
    {"zeros", filled<0>},
    {"ones", filled<1>},
    {"full", filled<0>},
    {"empty_like", filled_like<0>},
    {"zeros_like", filled_like<0>},
    {"ones_like", filled_like<1>},
    {"full_like", filled_like<0>},
    {"eye", map_eye},
    {"eye.m", map_eye},
    {"arange", map_arange},
    {"arange.start", map_arange},
    {"arange.start_step", map_arange},
    {"linspace", map_linspace},
};

}  // namespace

Mappings creation_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
