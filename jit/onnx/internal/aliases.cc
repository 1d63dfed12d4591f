#include "tessera/jit/onnx/internal/aliases.h"

#include <algorithm>
#include <utility>

namespace tessera::internal::onnx {
namespace {

bool only_reshapes(std::string_view key) {
  constexpr std::string_view kKeys[] = {"view",    "reshape",     "flatten",  "unflatten",
                                        "squeeze", "squeeze.dim", "unsqueeze"};
  return std::ranges::count(kKeys, key) > 0;
}

int add_value_like(Trace& trace, int other, DType dtype) {
  trace.values.push_back({.dtype = dtype, .sizes = trace.values[other].sizes});
  return static_cast<int>(trace.values.size()) - 1;
}

// Takes a view again, of another value of the same shape.
int replay(Trace& trace, const Alias::Origin& origin, int source) {
  Step step = trace.steps[origin.step];
  step.arguments[origin.argument].values[origin.item] = source;
  for (int& result : step.results) {
    result = add_value_like(trace, result, trace.values[source].dtype);
  }
  const int view = step.results[origin.result];
  append_step(trace, std::move(step));
  return view;
}

// What `whole` becomes when its view is given the value `part`. The same view of the positions of
// its elements says where they go, whatever kind of view that is.
int written_back(Trace& trace, const Alias::Origin& origin, int whole, int part) {
  const std::string_view caller = trace.steps[origin.step].caller;
  const auto emit = [&](std::string_view key, DType dtype, std::vector<Argument> arguments) {
    const int result = add_value_like(trace, whole, dtype);
    append_step(trace, {key, caller, std::move(arguments), {result}});
    return result;
  };
  const DType dtype = trace.values[whole].dtype;
  if (only_reshapes(trace.steps[origin.step].key)) {
    return emit(kReshapeAsKey, dtype, {{"input", {part}}, {"other", {whole}}});
  }
  const int all = emit(kPositionsKey, DType::kInt64, {{"input", {whole}}});
  const int positions = replay(trace, origin, all);
  return emit(kPutKey, dtype, {{"input", {whole}}, {"positions", {positions}}, {"values", {part}}});
}

}  // namespace

void append_step(Trace& trace, Step step) {
  bool reads_inputs = false;
  for (const Argument& argument : step.arguments) {
    for (const int value : argument.values) reads_inputs |= trace.values[value].reads_inputs;
  }
  for (const int result : step.results) trace.values[result].reads_inputs = reads_inputs;
  trace.steps.push_back(std::move(step));
}

int read_alias(Trace& trace, Alias& alias) {
  if (alias.parent) {
    const int source = read_alias(trace, *alias.parent);
    if (source != alias.parent_value) alias.value = replay(trace, alias.origin, source);
    alias.parent_value = source;
  }
  return alias.value;
}

void write_alias(Trace& trace, Alias& alias, int value) {
  if (alias.parent) {
    alias.parent_value = written_back(trace, alias.origin, read_alias(trace, *alias.parent), value);
    write_alias(trace, *alias.parent, alias.parent_value);
  }
  alias.value = value;
}

}  // namespace tessera::internal::onnx
