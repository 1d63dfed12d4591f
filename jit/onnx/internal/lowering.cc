#include "tessera/jit/onnx/internal/lowering.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// From which on every mapping applies.
constexpr int kGeneralOpset = 11;

// How many traces a message quotes.
constexpr std::size_t kQuotedRuns = 7;

std::string subject_of(const Step& step, std::string_view feature) {
  return concat(step.caller, feature.empty() ? "" : " ", feature);
}

Size whole_formula(const Formula& f, const Size& x) {
  const Size line = x * f.a + f.b;
  switch (f.kind) {
    case Formula::Kind::kAtMost:
      return min_size(line, f.c);
    case Formula::Kind::kAtLeast:
      return max_size(line, f.c);
    case Formula::Kind::kRemainder:
      return line % f.q + f.c;
    case Formula::Kind::kQuotient:
      return line / f.q * f.k + f.c;
    default:
      return line;
  }
}

Value real_formula(const Formula& f, Value x) {
  Value y = x * f.slope;
  if (f.intercept != 0) y = y + f.intercept;
  if (std::abs(f.power) < 1) y = square_root(y);
  return f.power < 0 ? f.k / y : y * f.k;
}

}  // namespace

Refusal::Refusal(const Step& step, std::string_view feature, std::string_view reason)
    : Error(subject_of(step, feature), reason) {}

std::string_view Refusal::subject() const {
  const std::string_view message = what();
  return message.substr(0, message.size() - cause().size() - 2);
}

Lowering::Lowering(const Survey& survey, const tessera::jit::ExportOnnxOptions& options, int opset)
    : survey_(survey),
      options_(options),
      graph_(std::make_unique<Graph>(opset)),
      values_(trace().values.size()),
      failures_(trace().values.size()) {
  for (const bool confirms : {false, true}) {
    fitted_ = runs_.size();
    for (const Run& run : survey.runs()) {
      if (run.confirms == confirms) runs_.push_back(&run);
    }
  }
  add_inputs();
  for (std::size_t i = 0; i < trace().steps.size(); ++i) lower_step(i);
  add_outputs();
  graph_->finish();
}

Value Lowering::value(int id) const {
  if (failures_[id]) std::rethrow_exception(failures_[id]);
  return values_[id];
}

Ints Lowering::shape(int id) const {
  Ints shape = trace().values[id].sizes;
  for (const Run* const run : runs_) {
    for (std::size_t d = 0; d < shape.size(); ++d) {
      if (run->trace.values[id].sizes[d] != shape[d]) shape[d] = kDynamic;
    }
  }
  // The survey lets the last step be sized by values without showing how.
  const Step* const last = trace().steps.empty() ? nullptr : &trace().steps.back();
  if (last != nullptr && last->is_sized_by_inputs && std::ranges::count(last->results, id) > 0) {
    std::ranges::fill(shape, kDynamic);
  }
  return shape;
}

void Lowering::define(int id, Value value) {
  values_[id] = value;
  const Ints sizes = shape(id);
  graph_->info(value.id()).shape = sizes;
  for (std::int64_t d = 0; d < std::ssize(sizes); ++d) {
    if (sizes[d] == kDynamic) dynamic_.push_back({id, d});
  }
}

void Lowering::add_inputs() {
  for (int id = 0; std::cmp_less(id, survey_.input_count()); ++id) {
    const TracedValue& input = trace().values[id];
    if (input.dtype == DType::kBFloat16 && graph_->opset() < 13) {
      throw Refusal({"$", "an input"}, "of bfloat16", "it needs opset 13");
    }
    define(id, graph_->input(options_.input_names[id], input.dtype));
    graph_->info(values_[id].id()).axis_names.resize(input.sizes.size());
  }
  for (const DynamicAxis& axis : survey_.axes()) {
    for (const auto& [input, dim] : axis.places) {
      graph_->info(values_[input].id()).axis_names[dim] = axis.name;
    }
  }
}

// That of an input's axis, if it always has the size of one.
std::string Lowering::axis_name(Dimension dimension) const {
  for (const DynamicAxis& axis : survey_.axes()) {
    const auto& [input, dim] = axis.places[0];
    const Dimension own = {static_cast<int>(input), static_cast<std::int64_t>(dim)};
    if (sizes_of(own) == sizes_of(dimension)) return axis.name;
  }
  return "";
}

void Lowering::add_outputs() {
  for (std::size_t i = 0; i < trace().outputs.size(); ++i) {
    const int id = trace().outputs[i];
    const std::string& name = options_.output_names[i];
    const Ints sizes = shape(id);
    const std::int64_t rank = std::ssize(sizes);
    std::vector<std::string> names(rank);
    for (std::int64_t d = 0; d < rank; ++d) {
      if (sizes[d] == kDynamic) names[d] = axis_name({id, d});
      if (sizes[d] == kDynamic && names[d].empty()) names[d] = concat(name, "_dim", d);
    }
    if (const auto given = options_.dynamic_axes.find(name); given != options_.dynamic_axes.end()) {
      for (const auto& [dim, axis] : given->second) {
        // A runtime may rely on it that axes of one name have one size.
        const std::int64_t d = dim < 0 ? dim + rank : dim;
        const bool is_of_input = std::ranges::count(survey_.axes(), axis, &DynamicAxis::name) > 0;
        check(!is_of_input || names[d] == axis, "dynamic_axes calls dimension ", dim, " of \"",
              name, "\" \"", axis, "\", but it does not have the size of that axis");
        if (sizes[d] == kDynamic) names[d] = axis;
      }
    }
    ValueInfo& info = graph_->info(graph_->output(value(id), name).id());
    info.shape = sizes;
    info.axis_names = std::move(names);
  }
}

void Lowering::lower_step(std::size_t index) {
  const Step& step = trace().steps[index];
  graph_->set_origin(step.caller);
  const auto spoil = [&] {
    for (const int id : step.results) failures_[id] = std::current_exception();
  };
  try {
    const Values results = results_of(index);
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      const int id = step.results[i];
      define(id, cast(results.at(i), trace().values[id].dtype));
    }
  } catch (const Refusal&) {
    spoil();
  } catch (const Unexplained&) {
    spoil();
  }
}

Values Lowering::results_of(std::size_t index) {
  const Step& step = trace().steps[index];
  const Call call(*this, index);
  for (const int id : step.results) {
    if (trace().values[id].dtype == DType::kBFloat16) call.require_opset(13, "of bfloat16");
  }
  if (step.key == kWeightKey) {
    const std::string name = name_of_weight(step.tensor, options_.weight_names);
    return {graph_->weight(step.tensor, name.empty() ? "weight" : name)};
  }
  if (step.key == kConstantKey) return {constant(index)};

  // Runtimes disagree about empty tensors, and there is nothing to compute.
  const auto is_empty = [&](int id) {
    const Ints sizes = shape(id);
    return std::ranges::count(sizes, 0) > 0 && std::ranges::count(sizes, kDynamic) == 0;
  };
  const Mapping* const mapping = find_mapping(step.key);
  if (mapping == nullptr) call.refuse("", "it has no mapping to ONNX's operators");
  if (std::ranges::all_of(step.results, is_empty)) {
    Values results;
    for (const int id : step.results) {
      results.push_back(graph_->constant(allocate(shape(id), {.dtype = trace().values[id].dtype})));
    }
    return results;
  }
  if (step.key != "interpolate") call.require_opset(kGeneralOpset);
  return mapping->one != nullptr ? Values{mapping->one(call)} : mapping->several(call);
}

Value Lowering::constant(std::size_t index) {
  const Step& step = trace().steps[index];
  if (step.tensor.defined())
    return graph_->constant(as_contiguous(step.tensor, step.tensor.dtype()));
  const Argument& elements = step.arguments[0];
  const TracedValue& traced = trace().values[step.results[0]];
  const Call call(*this, index);
  const Ints sizes = shape(step.results[0]);
  if (std::ranges::count(sizes, kDynamic) > 0) call.refuse("", "its shape is not fixed");

  const Tensor data = allocate(sizes, {.dtype = traced.dtype});
  bool is_fixed = true;
  for (std::size_t i = 0; i < elements.numbers.size(); ++i) {
    fill_elements(make_alias(data, {}, {}, static_cast<std::int64_t>(i)), elements.numbers[i]);
    is_fixed &= !varies(index, elements, i);
  }
  if (is_fixed) return graph_->constant(data);

  call.require_opset(kGeneralOpset);
  const DType dtype = compute_dtype(traced.dtype);
  if (sizes.empty()) return call.scalar("elements", dtype);
  Values pieces;
  for (std::size_t i = 0; i < elements.numbers.size(); ++i) {
    pieces.push_back(unsqueezed(call.scalar("elements", dtype, i), 0));
  }
  return reshaped(concatenated(pieces, 0), Sizes(sizes.begin(), sizes.end()));
}

Ints Lowering::sizes_of(Dimension dimension) const {
  Ints sizes;
  sizes.reserve(runs_.size());
  for (const Run* const run : runs_) {
    sizes.push_back(run->trace.values[dimension.value].sizes[dimension.dim]);
  }
  return sizes;
}

std::vector<Scalar> Lowering::numbers_of(std::size_t step, const Argument& argument,
                                         std::size_t item) const {
  const std::size_t position = &argument - trace().steps[step].arguments.data();
  std::vector<Scalar> numbers;
  numbers.reserve(runs_.size());
  for (const Run* const run : runs_) {
    numbers.push_back(run->trace.steps[step].arguments[position].numbers.at(item));
  }
  return numbers;
}

bool Lowering::varies(std::size_t step, const Argument& argument, std::size_t item) const {
  const std::vector<Scalar> numbers = numbers_of(step, argument, item);
  return !std::ranges::all_of(numbers, [&](Scalar x) { return is_same_number(x, numbers[0]); });
}

// Two dimensions may agree in every trace and still part at another size. The program most likely
// read those of the step's own arguments, or else of the inputs, or else of a recent result.
std::vector<Lowering::Dimension> Lowering::readable_dimensions(const Step& step) const {
  std::vector<Dimension> dimensions;
  const auto is_own = [&](const Dimension& dimension) {
    return std::ranges::any_of(step.arguments, [&](const Argument& argument) {
      return std::ranges::count(argument.values, dimension.value) > 0;
    });
  };
  for (const Dimension& dimension : dynamic_) {
    if (is_own(dimension)) dimensions.push_back(dimension);
  }
  for (const Dimension& dimension : dynamic_) {
    if (std::cmp_less(dimension.value, survey_.input_count())) dimensions.push_back(dimension);
  }
  dimensions.insert(dimensions.end(), dynamic_.rbegin(), dynamic_.rend());
  return dimensions;
}

Lowering::Explanation Lowering::explain(std::size_t step, const Argument& argument,
                                        std::size_t item) {
  std::vector<Dimension> dimensions;
  std::vector<Ints> sizes;
  for (const Dimension& dimension : readable_dimensions(trace().steps[step])) {
    Ints series = sizes_of(dimension);
    if (std::ranges::count(sizes, series) > 0) continue;
    dimensions.push_back(dimension);
    sizes.push_back(std::move(series));
  }
  const std::optional<Formula> formula =
      find_formula(sizes, numbers_of(step, argument, item), fitted_);
  if (!formula) {
    const Step& called = trace().steps[step];
    throw Unexplained(concat("the effect of a dynamic axis on ", subject_of(called, ""),
                             " cannot be explained: no formula of sizes gives ",
                             called.key == kConstantKey ? "a number" : argument.name, " if ",
                             story(step, argument, item)));
  }
  is_tentative_ |= formula->is_piecewise();

  const auto size = [&](std::size_t i) {
    return extent(values_[dimensions[i].value], dimensions[i].dim);
  };
  Size x = 1;
  for (const std::size_t factor : formula->factors) x = x * size(factor);
  if (formula->sign != 0)
    x = formula->sign > 0 ? x + size(formula->added) : x - size(formula->added);
  return {*formula, x};
}

Size Lowering::explain_size(std::size_t step, const Argument& argument, std::size_t item) {
  const auto [formula, x] = explain(step, argument, item);
  if (formula.kind != Formula::Kind::kReal) return whole_formula(formula, x);
  return to_size(real_formula(formula, x.scalar(*graph_, DType::kFloat64)));
}

Value Lowering::explain_scalar(std::size_t step, const Argument& argument, std::size_t item) {
  const auto [formula, x] = explain(step, argument, item);
  if (formula.kind != Formula::Kind::kReal) return whole_formula(formula, x).scalar(*graph_);
  return real_formula(formula, x.scalar(*graph_, DType::kFloat64));
}

std::string Lowering::story(std::size_t step, const Argument& argument, std::size_t item) const {
  const std::vector<Scalar> numbers = numbers_of(step, argument, item);
  std::size_t first = 1;
  while (is_same_number(numbers[first], numbers[0])) ++first;
  const std::optional<std::size_t> axis = runs_[first]->axis;

  std::string quoted = concat(numbers[0]);
  std::string sizes = axis ? concat(runs_[0]->sizes[*axis]) : "";
  for (std::size_t i = 1, count = 2; i < runs_.size(); ++i) {
    if (runs_[i]->axis != axis || (i != first && count++ >= kQuotedRuns)) continue;
    quoted += concat(", ", numbers[i]);
    if (axis) sizes += concat(", ", runs_[i]->sizes[*axis]);
  }
  if (!axis) return concat("it is ", quoted, " for various inputs");
  return concat("it is ", quoted, " where \"", survey_.axes()[*axis].name, "\" is ", sizes);
}

}  // namespace tessera::internal::onnx
