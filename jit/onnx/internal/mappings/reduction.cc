#include <algorithm>
#include <cmath>
#include <utility>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// The dimensions of a reduction of `x`, which is any tensor with the input's shape.
struct Over {
  Over(const Call& c, Value x)
      : Over(c, x, c.has("dim") ? c.axes("dim", x.dim()) : axes_from(0, x.dim())) {}

  Over(const Call& c, Value x, Ints given) : axes(std::move(given)), keepdim(c.flag("keepdim")) {
    if (x.dim() == 0) axes.clear();
    std::ranges::sort(axes);
    for (const std::int64_t axis : axes) count = count * extent(x, axis);
  }

  Value operator()(std::string_view type, Value x) const { return reduced(type, x, axes, keepdim); }

  Value mean(Value x) const {
    // ONNX leaves the mean of nothing open.
    return count.is(0) ? (*this)("ReduceSum", x) / 0 : (*this)("ReduceMean", x);
  }

  Ints axes;
  bool keepdim;
  Size count = 1;
};

Value reduce(const Call& c, std::string_view type, Value x) { return Over(c, x)(type, x); }

// The input, converted to the result's dtype first.
Value accumulated(const Call& c) {
  const DType dtype = c.has("dtype") ? c.choice<DType>("dtype") : c.result_dtype();
  return cast(cast(c.tensor("input"), dtype), compute_dtype(dtype));
}

// The index of the first extreme along `dim`, or in the flattened input.
Value located(const Call& c, std::string_view type) {
  const Value x = c.wide("input");
  const bool keepdim = c.flag("keepdim");
  if (c.has("dim") && x.dim() > 0) {
    return node(DType::kInt64, type, {x},
                {{"axis", c.axis("dim", x.dim())}, {"keepdims", keepdim ? 1 : 0}});
  }
  const Value index = node(DType::kInt64, type, {flattened(x)}, {{"axis", 0}, {"keepdims", 0}});
  return keepdim ? unsqueezed(index, axes_from(0, x.dim())) : index;
}

Value count_of(const Over& over, Value truths) {
  return over("ReduceSum", cast(truths, DType::kInt64));
}

Value truths_of(const Call& c) { return cast(c.tensor("input"), DType::kBool); }

// In the overload with a list, an empty one reduces nothing.
template <bool kTakesList>
Over logical_over(const Call& c) {
  const Value x = c.tensor("input");
  return kTakesList ? Over(c, x, c.axes("dim", x.dim())) : Over(c, x);
}

template <bool kTakesList>
Value map_any(const Call& c) {
  return count_of(logical_over<kTakesList>(c), truths_of(c)) > 0;
}

template <bool kTakesList>
Value map_all(const Call& c) {
  return equals(count_of(logical_over<kTakesList>(c), ~truths_of(c)), 0);
}

Value map_var(const Call& c) {
  const Value x = c.wide("input");
  const Over over(c, x);
  const Value deviation = x - reduced("ReduceMean", x, over.axes, true);
  const Value count = over.count.scalar(c.graph(), x.dtype());
  const Value freedom = c.has("correction") ? count - c.scalar("correction", x.dtype()) : count - 1;
  return over("ReduceSum", deviation * deviation) / larger(freedom, 0);
}

Value map_logsumexp(const Call& c) {
  const Value input = c.tensor("input");
  const Value x = is_floating_point(input.dtype()) ? widened(input) : cast(input, DType::kFloat32);
  return reduce(c, "ReduceLogSumExp", x);
}

Value norm_of(const Over& over, Value x, double order) {
  const Value size = absolute(x);
  if (order == 0) return over("ReduceSum", cast(~equals(x, 0), x.dtype()));
  if (std::isinf(order)) return over(order > 0 ? "ReduceMax" : "ReduceMin", size);
  if (order == 1 || over.axes.empty()) return over("ReduceSum", size);
  if (order == 2) return over("ReduceL2", x);
  const auto power = [&](Value base, double exponent) {
    return node("Pow", {base, x.graph().scalar(exponent, x.dtype())});
  };
  return power(over("ReduceSum", power(size, order)), 1 / order);
}

Value map_vector_norm(const Call& c) {
  const Value x = c.operand("x", c.result_dtype());
  return norm_of(Over(c, x), x, c.real("ord"));
}

Value map_normalize(const Call& c) {
  const Value x = c.wide("input");
  Over over(c, x);
  over.keepdim = true;
  return x / larger(norm_of(over, x, c.real("p")), c.scalar("eps", x.dtype()));
}

Value map_amax(const Call& c) { return reduce(c, "ReduceMax", c.wide("input")); }
Value map_amin(const Call& c) { return reduce(c, "ReduceMin", c.wide("input")); }
Value map_prod(const Call& c) { return reduce(c, "ReduceProd", accumulated(c)); }

constexpr Mapping kMappings[] = {
    {"sum", [](const Call& c) { return reduce(c, "ReduceSum", accumulated(c)); }},
    {"mean", [](const Call& c) { return Over(c, c.tensor("input")).mean(accumulated(c)); }},
    {"prod", map_prod},
    {"prod.dim", map_prod},
    {"amax", map_amax},
    {"amin", map_amin},
    {"max", map_amax},
    {"min", map_amin},
    {"max.dim", [](const Call& c) { return Values{map_amax(c), located(c, "ArgMax")}; }},
    {"min.dim", [](const Call& c) { return Values{map_amin(c), located(c, "ArgMin")}; }},
    {"argmax", [](const Call& c) { return located(c, "ArgMax"); }},
    {"argmin", [](const Call& c) { return located(c, "ArgMin"); }},
    {"any", map_any<false>},
    {"any.dims", map_any<true>},
    {"all", map_all<false>},
    {"all.dims", map_all<true>},
    {"count_nonzero", [](const Call& c) { return count_of(logical_over<false>(c), truths_of(c)); }},
    {"var", map_var},
    {"std", [](const Call& c) { return square_root(map_var(c)); }},
    {"logsumexp", map_logsumexp},
    {"vector_norm", map_vector_norm},
    {"normalize", map_normalize},
};

}  // namespace

Mappings reduction_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
