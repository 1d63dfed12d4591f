#include "tessera/jit/onnx/internal/survey.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/jit/onnx/internal/examples.h"
#include "tessera/jit/onnx/internal/formula.h"

namespace tessera::internal::onnx {
namespace {

// Beside the example's. The last of them confirms.
constexpr std::size_t kLeastSizes = 3;
constexpr std::size_t kUsualSizes = 6;

constexpr std::size_t kJointRuns = 3;
constexpr std::uint64_t kValueRuns = 8;

// Neighbours show how a model rounds, and a far size moves what lies behind many strides. The later
// ones are for a model that refuses those: it may have a limit, or want a multiple.
Ints usual_sizes(std::int64_t s) {
  return {s + 1, s + 2, 2 * s + 33, s / 2 + 1, s + 7, s + 12, s + 4, s - 1,  s - 2,  s - 7,
          2 * s, s + 8, s + 16,     s + 32,    s / 2, 3 * s,  s - 4, s - 32, s + 64, 4 * s};
}

// Every remainder up to 16, and both sides of the multiples of larger powers of two.
Ints dense_sizes(std::int64_t s) {
  Ints sizes;
  for (std::int64_t i = 3; i <= 17; ++i) sizes.push_back(s + i);
  const std::int64_t round = (s / 64 + 1) * 64;
  sizes.insert(sizes.end(), {round - 1, round, round + 1, round + 31, round + 32, round + 33, s - 1,
                             s - 2, s - 3, s / 3 + 2, s + 23, s + 46});
  return sizes;
}

bool have_same_bytes(const Tensor& a, const Tensor& b) {
  return a.sizes() == b.sizes() &&
         std::memcmp(a.data_ptr(), b.data_ptr(), a.numel() * a.element_size()) == 0;
}

// These say what `a` does differently from `b`, or nothing.

std::string difference(const Argument& a, const Argument& b, bool in_numbers) {
  const bool same = a.values == b.values && a.text == b.text &&
                    a.numbers.size() == b.numbers.size() &&
                    (!in_numbers || std::ranges::equal(a.numbers, b.numbers, is_same_number));
  return same ? "" : concat("another ", a.name);
}

std::string difference(const Step& a, const Step& b, bool in_numbers) {
  if (a.key != b.key && a.caller != b.caller) {
    return concat("calls ", a.caller, " in place of ", b.caller);
  }
  if (a.key != b.key) return concat("takes other steps at ", a.caller);
  if (a.key == kWeightKey && !is_same_view(a.tensor, b.tensor)) {
    return concat("gives ", a.caller, " another tensor that was not made in the trace");
  }
  if (a.key == kConstantKey && (a.tensor.defined() || b.tensor.defined()) &&
      !(a.tensor.defined() && b.tensor.defined() && have_same_bytes(a.tensor, b.tensor))) {
    return "makes a tensor from other numbers";
  }
  for (std::size_t i = 0; i < a.arguments.size(); ++i) {
    const std::string what = difference(a.arguments[i], b.arguments[i], in_numbers);
    if (what.empty()) continue;
    return concat("gives ", a.caller, " ", a.key == kConstantKey ? "other numbers" : what);
  }
  if (a.results.size() != b.results.size()) {
    return concat("gets ", a.results.size(), " results from ", a.caller, " in place of ",
                  b.results.size());
  }
  return "";
}

std::string difference(const Trace& a, const Trace& b, bool in_numbers) {
  const std::size_t shared = std::min(a.steps.size(), b.steps.size());
  for (std::size_t i = 0; i < shared; ++i) {
    std::string what = difference(a.steps[i], b.steps[i], in_numbers);
    if (!what.empty()) return what;
    for (const int result : a.steps[i].results) {
      const TracedValue& value = a.values[result];
      if (value.dtype != b.values[result].dtype ||
          value.sizes.size() != b.values[result].sizes.size()) {
        return concat("gets another dtype or number of dimensions from ", a.steps[i].caller);
      }
    }
  }
  if (a.steps.size() > shared) return concat("goes on to call ", a.steps[shared].caller);
  if (b.steps.size() > shared) return concat("does not call ", b.steps[shared].caller);
  return a.outputs == b.outputs ? "" : "returns other tensors";
}

}  // namespace

Survey::Survey(const Function& function, TensorList examples, std::vector<DynamicAxis> axes,
               const TensorDict& weight_names)
    : function_(function),
      examples_(examples),
      axes_(std::move(axes)),
      weight_names_(weight_names),
      accepted_(axes_.size()) {
  Ints sizes;
  for (const DynamicAxis& axis : axes_) sizes.push_back(axis.size);
  runs_.push_back({trace_at(sizes), sizes, std::nullopt});
  check_repeats();
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const DynamicAxis& axis = axes_[i];
    const bool is_chosen = !axis.trace_sizes.empty();
    vary_axis(i, is_chosen ? axis.trace_sizes : usual_sizes(axis.size),
              is_chosen ? axis.trace_sizes.size() : kUsualSizes);
    check(accepted_[i].size() >= kLeastSizes, "the dynamic axis \"", axis.name,
          "\" must be traced at ", kLeastSizes, " sizes beside ", axis.size,
          ", but the model takes only ", accepted_[i].size(),
          " of those tried (trace_sizes can name others). ", last_failure_);
  }
  vary_axes_together();
  vary_values();
}

bool Survey::widen() {
  if (std::exchange(is_wide_, true)) return false;
  const std::size_t known = runs_.size();
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (!axes_[i].trace_sizes.empty()) continue;
    const Ints candidates = dense_sizes(axes_[i].size);
    vary_axis(i, candidates, candidates.size());
  }
  if (runs_.size() == known) return false;
  for (std::size_t i = 0; i < known; ++i) runs_[i].confirms = false;
  vary_axes_together();
  return true;
}

Trace Survey::trace_at(const Ints& sizes) const {
  std::vector<Ints> shapes;
  for (const Tensor& example : examples_) shapes.push_back(example.sizes().to_vector());
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    for (const auto& [input, dim] : axes_[i].places) shapes[input][dim] = sizes[i];
  }
  std::vector<Tensor> inputs;
  for (const Tensor& example : examples_) inputs.push_back(resized(example, shapes[inputs.size()]));
  return record(function_, inputs, weight_names_);
}

// One trace cannot tell a weight from what another thread has computed, nor a constant from a
// counter.
void Survey::check_repeats() const {
  const std::string what = difference(trace_at(runs_[0].sizes), trace(), /*in_numbers=*/true);
  check(what.empty(), "the model cannot be traced: called again on the same inputs, it ", what,
        ". It must keep no state and use one thread; if it fills a cache, call it once beforehand");
}

bool Survey::try_sizes(const Ints& sizes, std::optional<std::size_t> axis) {
  std::string where;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (sizes[i] == axes_[i].size) continue;
    where += concat(where.empty() ? "" : " and ", "\"", axes_[i].name, "\" = ", sizes[i]);
  }
  Run run = {{}, sizes, axis};
  try {
    run.trace = trace_at(sizes);
  } catch (const Untraceable&) {
    throw;
  } catch (const std::exception& error) {
    last_failure_ = concat("With ", where, ": ", error.what());
    if (axis && !axes_[*axis].trace_sizes.empty()) {
      fail("the model must take each of trace_sizes. ", last_failure_);
    }
    return false;
  }
  const std::string what = difference(run.trace, trace(), /*in_numbers=*/false);
  check(what.empty(), "the effect of a dynamic axis cannot be explained: with ", where,
        ", the model ", what);
  runs_.push_back(std::move(run));
  return true;
}

void Survey::vary_axis(std::size_t axis, const Ints& candidates, std::size_t wanted) {
  Ints& accepted = accepted_[axis];
  Ints sizes = runs_[0].sizes;
  std::size_t count = 0;
  for (const std::int64_t size : candidates) {
    // At size 1 an axis broadcasts, and a model may well take another path.
    const bool is_useless = size == axes_[axis].size || std::ranges::count(accepted, size) > 0 ||
                            (size < 2 && axes_[axis].trace_sizes.empty());
    sizes[axis] = size;
    if (count == wanted || is_useless || !try_sizes(sizes, axis)) continue;
    accepted.push_back(size);
    ++count;
  }
  if (count > 0) runs_.back().confirms = true;
}

// One axis at a time does not tell a product from a sum.
void Survey::vary_axes_together() {
  if (axes_.size() < 2) return;
  const std::size_t known = runs_.size();
  for (std::size_t round = 0; round < kJointRuns; ++round) {
    Ints sizes;
    for (const Ints& accepted : accepted_) {
      // The first two sizes are small ones. The last is the one that confirms.
      sizes.push_back(round + 1 < kJointRuns ? accepted[(round + sizes.size()) % 2]
                                             : accepted.back());
    }
    const auto is_known = [&](const Run& run) { return run.sizes == sizes; };
    if (std::ranges::none_of(runs_, is_known)) try_sizes(sizes, std::nullopt);
  }
  if (runs_.size() > known) runs_.back().confirms = true;
}

// The program may have used the size of a result that depends on the values of the inputs. That
// shows only if the size changes.
void Survey::vary_values() {
  std::vector<std::size_t> steps;
  for (std::size_t i = 0; i < trace().steps.size(); ++i) {
    if (trace().steps[i].is_sized_by_inputs) steps.push_back(i);
  }
  if (steps.empty()) return;

  const std::size_t known = runs_.size();
  for (std::uint64_t seed = 0; seed < kValueRuns; ++seed) {
    std::vector<Tensor> inputs;
    for (const Tensor& example : examples_) {
      inputs.push_back(resampled(example, seed * examples_.size() + inputs.size()));
    }
    Run run = {{}, runs_[0].sizes, std::nullopt, seed + 1 == kValueRuns};
    try {
      run.trace = record(function_, inputs, weight_names_);
    } catch (const Untraceable&) {
      throw;
    } catch (const std::exception&) {
      continue;  // these values are not ones that the model takes
    }
    const std::string what = difference(run.trace, trace(), /*in_numbers=*/false);
    check(what.empty(), "the size of the result of ", trace().steps[steps[0]].caller,
          " depends on values, and its effect cannot be explained: with others, the model ", what);
    runs_.push_back(std::move(run));
  }
  for (const std::size_t i : steps) {
    const int result = trace().steps[i].results[0];
    const auto differs = [&](const Run& run) {
      return run.trace.values[result].sizes != trace().values[result].sizes;
    };
    check(i + 1 == trace().steps.size() || std::any_of(runs_.begin() + known, runs_.end(), differs),
          "the size of the result of ", trace().steps[i].caller,
          " depends on values, and its effect cannot be explained, since the elements of the "
          "examples give one size however they are drawn. Give examples that are more mixed");
  }
}

}  // namespace tessera::internal::onnx
