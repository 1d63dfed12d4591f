// An export from start to end: the options, the survey, the search for an opset, and the file.

#include <algorithm>
#include <memory>
#include <set>
#include <string>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/io/internal/file.h"
#include "tessera/jit/onnx/internal/callable.h"
#include "tessera/jit/onnx/internal/lowering.h"
#include "tessera/jit/onnx/internal/model_file.h"

namespace tessera::internal::onnx {
namespace {

using Options = tessera::jit::ExportOnnxOptions;

constexpr const char* kOperation = "export_onnx";
constexpr int kFirstOpset = 7;
constexpr int kLastOpset = 20;

void complete_names(std::vector<std::string>& names, std::size_t count, const char* noun) {
  for (std::size_t i = 0, missing = names.empty() ? count : 0; i < missing; ++i) {
    names.push_back(count == 1 ? noun : concat(noun, "_", i));
  }
  check(names.size() == count, noun, "_names must have a name for each of the ", count, " ", noun,
        "s, got ", names.size());
}

void check_distinct(const Options& options) {
  std::set<std::string> seen;
  for (const auto* const names : {&options.input_names, &options.output_names}) {
    for (const std::string& name : *names) {
      check(!name.empty(), "the names of inputs and outputs must not be empty");
      check(seen.insert(name).second, "the names of inputs and outputs must differ, got \"", name,
            "\" twice");
    }
  }
}

// The dynamic axes of one input or output, by their dimensions from the front.
std::map<std::size_t, std::string> axes_of(const Options& options, const std::string& tensor,
                                           IntList shape) {
  std::map<std::size_t, std::string> axes;
  const auto given = options.dynamic_axes.find(tensor);
  if (given == options.dynamic_axes.end()) return axes;
  const std::int64_t rank = std::ssize(shape);
  for (const auto& [dim, name] : given->second) {
    check(dim >= -rank && dim < rank, "dynamic_axes names dimension ", dim, " of \"", tensor,
          "\", which has shape ", shape);
    check(!name.empty(), "dynamic_axes must give dimension ", dim, " of \"", tensor, "\" a name");
    check(axes.emplace(dim < 0 ? dim + rank : dim, name).second, "dynamic_axes names dimension ",
          dim, " of \"", tensor, "\" twice");
  }
  return axes;
}

std::vector<DynamicAxis> dynamic_axes_of(TensorList inputs, const Options& options) {
  std::vector<DynamicAxis> axes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& input = options.input_names[i];
    for (const auto& [dim, name] : axes_of(options, input, inputs[i].sizes())) {
      const std::int64_t size = inputs[i].sizes()[dim];
      check(size > 0, "the example of \"", input, "\" must not be empty along the dynamic axis \"",
            name, "\"");
      auto axis = std::ranges::find(axes, name, &DynamicAxis::name);
      if (axis == axes.end()) axis = axes.insert(axis, {name, {}, size});
      check(axis->size == size, "the dynamic axis \"", name,
            "\" must have one size in the examples, got ", axis->size, " and ", size);
      axis->places.push_back({i, dim});
    }
  }
  for (const auto& [name, sizes] : options.trace_sizes) {
    const auto axis = std::ranges::find(axes, name, &DynamicAxis::name);
    check(axis != axes.end(), "trace_sizes names \"", name,
          "\", which is no dynamic axis of an input");
    std::set<std::int64_t> others(sizes.begin(), sizes.end());
    others.erase(axis->size);
    check(others.size() >= 3 && *others.begin() > 0, "trace_sizes must give \"", name,
          "\" at least 3 positive sizes beside the example's ", axis->size, ", got ", sizes);
    axis->trace_sizes = sizes;
  }
  return axes;
}

void check_outputs(const Trace& trace, Options& options) {
  check(!trace.outputs.empty(), "the model must return a tensor");
  complete_names(options.output_names, trace.outputs.size(), "output");
  check_distinct(options);
  for (std::size_t i = 0; i < trace.outputs.size(); ++i) {
    axes_of(options, options.output_names[i], trace.values[trace.outputs[i]].sizes);
  }
  for (const auto& [name, axes] : options.dynamic_axes) {
    check(std::ranges::count(options.input_names, name) > 0 ||
              std::ranges::count(options.output_names, name) > 0,
          "dynamic_axes names \"", name, "\", which is neither an input nor an output");
  }
}

// Traces at more sizes if the first ones leave a doubt.
std::unique_ptr<Lowering> lower_at(Survey& survey, const Options& options, int opset) {
  try {
    auto lowering = std::make_unique<Lowering>(survey, options, opset);
    if (!lowering->is_tentative() || !survey.widen()) return lowering;
  } catch (const Unexplained&) {
    if (!survey.widen()) throw;
  }
  return std::make_unique<Lowering>(survey, options, opset);
}

// An error names the lowest opset that takes the whole model, and what stands in the way below it.
std::unique_ptr<Lowering> lower(Survey& survey, const Options& options) {
  std::string obstacle;
  for (int opset = options.opset_version;; ++opset) {
    try {
      auto lowering = lower_at(survey, options, opset);
      check(opset == options.opset_version, obstacle, " needs opset ", opset,
            ", but opset_version is ", options.opset_version);
      return lowering;
    } catch (const Refusal& refusal) {
      obstacle = refusal.subject();
      check(opset < kLastOpset, obstacle, " cannot be exported at any opset: ", refusal.cause());
    }
  }
}

}  // namespace

void fail_input_count(std::size_t count) {
  fail(
      "inputs must have an example for each of the model's parameters, and it cannot be called "
      "with ",
      count, count == 1 ? " tensor" : " tensors");
}

void export_function(const std::filesystem::path& path, const Function& function, TensorList inputs,
                     const Options& options) {
  refuse_tracing("exports a model");
  std::unique_ptr<Graph> graph;
  try {
    check(options.opset_version >= kFirstOpset && options.opset_version <= kLastOpset,
          "opset_version must be from ", kFirstOpset, " to ", kLastOpset, ", got ",
          options.opset_version);
    for (const Tensor& input : inputs) {
      check(input.defined(), "inputs[", &input - inputs.begin(),
            "] must be a tensor, got an undefined one");
    }
    Options named = options;
    complete_names(named.input_names, inputs.size(), "input");
    check_distinct(named);
    Survey survey(function, inputs, dynamic_axes_of(inputs, named), named.weight_names);
    check_outputs(survey.trace(), named);
    graph = lower(survey, named)->take_graph();
  } catch (const Error& error) {
    // Unlike an operator's, this message keeps the name of the one that failed inside.
    throw Error(kOperation, error.what());
  }
  about_file(kOperation, path, [&] { write_model(path, *graph, options.external_data); });
}

}  // namespace tessera::internal::onnx
