#include "tessera/cuda/dnn/plans.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "tessera/core/internal/shape.h"

namespace tessera::internal::cuda::dnn {
namespace {

// The first ranks engines by speed. The second lists slow ones that take nearly anything.
constexpr std::array kHeuristics = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};

struct OperationNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
  cudnnBackendAttributeName_t window;
  std::array<cudnnBackendAttributeName_t, 3> operands;  // x, w and y
};

// In the order of Pass.
constexpr OperationNames kOperations[] = {
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY}}};

cudnnDataType_t data_type(DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_DATA_HALF;
  if (dtype == DType::kBFloat16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::kFloat32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

// Images have far more engines than volumes, so a depth along which nothing happens is left out.
std::size_t axes_of(const Convolution& c) {
  return c.x[2] == 1 && c.w[2] == 1 && c.y[2] == 1 && c.padding[0] == 0 ? 2 : 3;
}

// One bit for each numerical note that rules an engine out.
std::uint32_t forbidden_notes(const Problem& problem) {
  std::uint32_t notes = 1U << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS |
                        1U << CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION;
  if (problem.deterministic) notes |= 1U << CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC;
  if (problem.tf32) return notes;
  if (problem.convolution.dtype == DType::kFloat32) notes |= 1U << CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  // These lose digits, and leave the errors of one pixel in outputs whose window it is not in.
  return notes | 1U << CUDNN_NUMERICAL_NOTE_FFT | 1U << CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6 |
         1U << CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13;
}

// An engine that makes an image in its workspace, or a group of it, rounds it to 16 bits before it
// adds it to what is there, and no note tells. This is the size of that, if it matters.
std::optional<std::int64_t> early_rounding_bytes(const Convolution& c) {
  if (!c.accumulates || size_of(c.dtype) != 2 || c.pass == Pass::kBackwardFilter)
    return std::nullopt;
  const std::int64_t groups = c.x[1] / c.w[1];
  return checked_numel(c.pass == Pass::kForward ? c.y : c.x) / groups * size_of(c.dtype);
}

std::uint32_t notes_of(const Descriptor& configuration) {
  const std::vector<Descriptor> engine =
      configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes = {};
  const std::int64_t count = engine.at(0).read(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes), notes.data());
  std::uint32_t bits = 0;
  for (std::int64_t i = 0; i < std::min(count, std::ssize(notes)); ++i) bits |= 1U << notes[i];
  return bits;
}

Descriptor describe_tensor(const Problem& problem, const Shape& shape, std::int64_t id) {
  const Convolution& c = problem.convolution;
  std::vector<std::int64_t> sizes = {shape[0], shape[1]};
  sizes.insert(sizes.end(), shape.end() - axes_of(c), shape.end());

  // cuDNN tells the format from the strides, those of dimensions of size 1 included.
  std::vector<std::int64_t> strides(sizes.size());
  std::int64_t run = 1;
  const auto place = [&](std::size_t d) { strides[d] = std::exchange(run, run * sizes[d]); };
  if (c.channels_last) place(1);
  for (std::size_t d = sizes.size() - 1; d >= 2; --d) place(d);
  if (!c.channels_last) place(1);
  place(0);

  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(c.dtype));
  tensor.set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes);
  tensor.set(CUDNN_ATTR_TENSOR_STRIDES, strides);
  tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id);
  tensor.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, problem.alignment);
  tensor.finalize();
  return tensor;
}

Descriptor describe_window(const Convolution& c) {
  const std::size_t axes = axes_of(c);
  Descriptor window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
             c.dtype == DType::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT);
  window.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
             CUDNN_CROSS_CORRELATION);
  window.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64,
             static_cast<std::int64_t>(axes));
  window.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, std::span(c.stride).last(axes));
  window.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, std::span(c.padding).last(axes));
  window.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, std::span(c.padding).last(axes));
  window.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, std::span(c.dilation).last(axes));
  window.finalize();
  return window;
}

// The result is not finalised. What it refers to is added to `parts`.
Descriptor describe_operation(const Problem& problem, std::vector<Descriptor>& parts) {
  const Convolution& c = problem.convolution;
  const OperationNames& names = kOperations[static_cast<int>(c.pass)];
  Descriptor operation(names.type);
  const std::array shapes = {c.x, c.w, c.y};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    operation.set(names.operands[i],
                  parts.emplace_back(describe_tensor(problem, shapes[i], kOperandIds[i])));
  }
  operation.set(names.window, parts.emplace_back(describe_window(c)));
  if (c.dtype == DType::kFloat64) {
    operation.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0);
    operation.set(names.beta, CUDNN_TYPE_DOUBLE, c.accumulates ? 1.0 : 0.0);
  } else {
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F);
    operation.set(names.beta, CUDNN_TYPE_FLOAT, c.accumulates ? 1.0F : 0.0F);
  }
  return operation;
}

}  // namespace

Plans::Plans(const Problem& problem, Target target)
    : target_(target),
      forbidden_notes_(forbidden_notes(problem)),
      early_rounding_bytes_(early_rounding_bytes(problem.convolution)) {
  Descriptor operation = describe_operation(problem, parts_);
  if (!operation.finalize_if_supported()) return;
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, parts_.emplace_back(std::move(operation)));
  if (target.handle) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, target.handle);
  if (graph.finalize_if_supported()) graph_ = std::move(graph);
}

const Plan* Plans::best() {
  while (ranked(0) == nullptr) {
    if (!ask_next_heuristics()) return nullptr;
  }
  return &built_.front();
}

void Plans::reject_best() { built_.pop_front(); }

const Plan* Plans::ranked(std::size_t place) {
  while (built_.size() <= place && !configurations_.empty()) {
    Descriptor configuration = std::move(configurations_.front());
    configurations_.pop_front();
    if (auto plan = build(std::move(configuration))) built_.push_back(std::move(*plan));
  }
  return place < built_.size() ? &built_[place] : nullptr;
}

void Plans::make_best(std::size_t place) {
  std::rotate(built_.begin(), built_.begin() + place, built_.begin() + place + 1);
}

bool Plans::ask_next_heuristics() {
  if (!graph_ || heuristics_.size() == kHeuristics.size()) return false;
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, *graph_);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, kHeuristics[heuristics_.size()]);
  if (!target_.handle) heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *target_.properties);
  if (heuristics.finalize_if_supported()) {
    const std::int64_t count =
        heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    for (Descriptor& configuration : heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                     CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
      if ((notes_of(configuration) & forbidden_notes_) != 0) continue;
      configurations_.push_back(std::move(configuration));
    }
  }
  heuristics_.push_back(std::move(heuristics));
  return true;
}

std::optional<Plan> Plans::build(Descriptor configuration) const {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  if (target_.handle) {
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, target_.handle);
  } else {
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *target_.properties);
  }
  // Some engines compile their kernel here. The others need no compiler.
  const cudnnStatus_t status = cudnnBackendFinalize(plan.get());
  if (status == CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED ||
      !is_supported(status, "cudnnBackendFinalize")) {
    return std::nullopt;
  }
  std::int64_t bytes = 0;
  plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
  if (early_rounding_bytes_ && bytes >= *early_rounding_bytes_) return std::nullopt;
  return Plan{.configuration = std::move(configuration),
              .descriptor = std::move(plan),
              .workspace_bytes = bytes};
}

}  // namespace tessera::internal::cuda::dnn
