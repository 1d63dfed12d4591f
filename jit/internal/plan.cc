// The node of a call saves the inputs, and then the blocks of `saved_`.

#include "tessera/jit/internal/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "tessera/autograd/internal/engine.h"
#include "tessera/autograd/internal/history.h"
#include "tessera/autograd/internal/node.h"
#include "tessera/autograd/internal/recording.h"
#include "tessera/autograd/internal/retention.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/jit/internal/lower.h"
#include "tessera/jit/internal/passes.h"
#include "tessera/ops/sum.h"

namespace tessera::internal::jit {
namespace {

using Role = Buffer::Role;

std::vector<bool> blocks_used_by(const Schedule& schedule, const Pass& pass) {
  std::vector<bool> is_used(schedule.blocks.size());
  for (const Step& step : pass.steps) {
    for (const Region& region : schedule.reads_of(step)) is_used[region.block] = true;
    for (const Region& region : schedule.writes_of(step)) is_used[region.block] = true;
  }
  for (const Region& region : pass.outputs) {
    if (region.block != kNone) is_used[region.block] = true;
  }
  return is_used;
}

Tensor copy_with_layout(const Tensor& tensor, const Layout& layout) {
  Tensor copy = allocate_strided(layout.sizes, layout.strides, tensor.options());
  copy_elements(copy, tensor);
  return copy;
}

Tensor with_layout(Tensor tensor, const Layout& layout) {
  if (tensor.strides() == IntList(layout.strides)) return tensor;
  const bool is_alike = spread(layout_of(tensor)) == spread(layout);
  return is_alike ? view_of(tensor, layout) : copy_with_layout(tensor, layout);
}

// A tensor of its own to differentiate by, even if `tensor` is passed twice.
Tensor separate_input(const Tensor& tensor) {
  Tensor alias = tensor.detach();
  if (!records(tensor)) return with_requires_grad(alias, true);
  const auto pass_on = [](const BackwardStep& step) { step.give(0, step.grad(0)); };
  Recording("AliasBackward0", {tensor}, pass_on).finish({&alias});
  return alias;
}

}  // namespace

Plan::Plan(Trace trace) : trace_(std::move(trace)), schedule_(lower(trace_)) {
  remove_dead_steps(trace_, schedule_);
  merge_loops(schedule_);
  remove_dead_steps(trace_, schedule_);
  keep_costly_terms(trace_, schedule_);
  remove_dead_steps(trace_, schedule_);
  reuse_blocks(trace_, schedule_);

  const std::vector<bool> in_forward = blocks_used_by(schedule_, schedule_.forward);
  is_read_backward_ = blocks_used_by(schedule_, schedule_.backward);
  std::vector<bool> is_given(schedule_.blocks.size());
  for (std::size_t block = 0; block < trace_.buffers.size(); ++block) {
    const Role role = trace_.buffers[block].role;
    is_given[block] = role != Role::kLocal;
    if (role == Role::kConstant && (in_forward[block] || is_read_backward_[block])) {
      constants_.push_back(static_cast<int>(block));
    }
  }
  std::vector<bool> is_saved(is_given.size());
  std::vector<bool> is_given_backward = is_given;
  for (std::size_t block = 0; block < is_saved.size(); ++block) {
    if (is_given[block] || !in_forward[block] || !is_read_backward_[block]) continue;
    is_saved[block] = is_given_backward[block] = true;
    saved_.push_back(static_cast<int>(block));
  }
  forward_.emplace(schedule_, schedule_.forward, is_given, is_saved);
  backward_.emplace(schedule_, schedule_.backward, is_given_backward,
                    std::vector<bool>(is_given.size()));
  for (std::size_t input = 0; input < trace_.inputs.size(); ++input) {
    if (trace_.buffers[trace_.inputs[input]].is_written) written_.push_back(input);
  }
}

TensorVector Plan::inputs_for(TensorList arguments) const {
  TensorVector inputs(arguments.begin(), arguments.end());
  inputs.reserve(trace_.inputs.size());
  while (inputs.size() < trace_.inputs.size()) {
    inputs.push_back(trace_.buffers[trace_.inputs[inputs.size()]].tensor);
  }
  return inputs;
}

bool Plan::can_run_on(TensorList inputs) const {
  for (const std::size_t position : written_) {
    const Tensor& target = inputs[position];
    const Storage& memory = *impl_of(target).storage;
    if (memory.read_only || overlaps_itself(target.sizes(), target.strides())) return false;
    for (const Tensor& other : inputs) {
      const Storage& others = *impl_of(other).storage;
      const bool may_share = &memory == &others || memory.external || others.external;
      if (&other != &target && may_share && may_overlap(target, other)) return false;
    }
  }
  return true;
}

Frame Plan::new_frame() const {
  Frame frame(schedule_.blocks.size());
  for (const int block : constants_) frame[block] = trace_.buffers[block].tensor;
  return frame;
}

std::vector<Tensor> Plan::run(TensorList inputs) const {
  const NoGradGuard no_grad;
  const bool is_recorded = !trace_.slopes.empty();
  Frame frame = new_frame();
  for (std::size_t i = 0; i < inputs.size(); ++i) frame[trace_.inputs[i]] = inputs[i];
  TensorVector before;  // what an eager run would have to start from
  for (const std::size_t input : written_) {
    if (is_recorded) before.push_back(copy_with_layout(inputs[input], layout_of(inputs[input])));
    count_write(inputs[input]);
  }
  Draws draws;
  {
    const DrawLog log(draws);
    forward_->run(frame);
  }
  std::vector<Tensor> outputs = outputs_in(frame, inputs);
  if (is_recorded) record(frame, inputs, before, outputs, std::move(draws));
  return outputs;
}

std::vector<Tensor> Plan::outputs_in(const Frame& frame, TensorList inputs) const {
  const std::vector<Region>& regions = schedule_.forward.outputs;
  std::vector<Tensor> outputs(regions.size());
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const int value = trace_.outputs[i];
    const std::size_t first = std::ranges::find(trace_.outputs, value) - trace_.outputs.begin();
    if (value == kNone || first < i) {
      outputs[i] = outputs[first];
      continue;
    }
    const Buffer& buffer = trace_.buffer_of(value);
    const int block = regions[i].block;
    if (buffer.is_input() && buffer.value == value) {
      outputs[i] = inputs[std::ranges::find(trace_.inputs, block) - trace_.inputs.begin()];
      continue;
    }
    const auto is_other_view = [&](int other) {
      return other != kNone && other != value && &trace_.buffer_of(other) == &buffer;
    };
    if (!buffer.is_input() && std::ranges::none_of(trace_.outputs, is_other_view)) {
      outputs[i] = tensor_at(frame, regions[i]);
      continue;
    }
    // A recorded write to one of several results could not reach the history of the others. So
    // their views do not follow their base, which makes them refuse one.
    const GradModeGuard follows(buffer.is_input() && trace_.follows_base[i]);
    outputs[i] = view_of(frame[block], regions[i].layout);
    link_view(outputs[i], frame[block]);
  }
  return outputs;
}

void Plan::record(Frame& frame, TensorList inputs, TensorList before, TensorList outputs,
                  Draws draws) const {
  constexpr std::uint64_t kEveryInput = ~std::uint64_t{0};
  decltype(Node::inputs) edges(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (trace_.slopes[i].gradient != kNone) edges[i] = edge_of(inputs[i]);
  }
  const Ref<Node> node = Node::make("CompiledBackward");  // after the nodes that it points to
  node->inputs = std::move(edges);
  const auto save = [&](Tensor value, Edge edge, bool is_needed) {
    const std::uint32_t version = impl_of(value).storage->version();
    node->saved.push_back({.value = std::move(value),
                           .edge = std::move(edge),
                           .needed_for = is_needed ? kEveryInput : 0,
                           .version = version});
  };
  node->saved.reserve(inputs.size() + before.size() + saved_.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    save(inputs[i].detach(), node->inputs[i], is_read_backward_[trace_.inputs[i]]);
  }
  for (const int block : saved_) {
    const bool is_output = !impl_of(frame[block]).unique();
    save(is_output ? frame[block].detach() : std::move(frame[block]), {}, true);
  }
  for (const Tensor& values : before) save(values, {}, false);

  node->formula = [plan = shared_from_this(), draws = std::move(draws)](const BackwardStep& step) {
    plan->differentiate(step, draws);
  };
  node->outputs.resize(outputs.size());
  for (std::uint32_t i = 0; i < outputs.size(); ++i) {
    if (trace_.incoming[i] == kNone) continue;
    node->outputs[i].geometry = Geometry(outputs[i]);
    node->follow_stream_of(outputs[i]);
    set_history(outputs[i], {.node = node, .output = i});
  }
}

void Plan::differentiate(const BackwardStep& step, const Draws& draws) const {
  if (is_grad_enabled()) return run_backward_eagerly(step, draws);  // the fused pass has no history
  bool has_all = true;
  for (std::size_t i = 0; i < trace_.incoming.size(); ++i) {
    has_all &= trace_.incoming[i] == kNone || step.grad(i).defined();
  }
  if (has_all) return run_backward(step);
  if (!run_backward_with_zeros(step)) run_backward_eagerly(step, draws);
}

Frame Plan::saved_frame(const BackwardStep& step) const {
  const std::size_t inputs = trace_.inputs.size();
  Frame frame = new_frame();
  for (std::size_t i = 0; i < inputs; ++i) {
    if (is_read_backward_[trace_.inputs[i]]) frame[trace_.inputs[i]] = step.saved(i);
  }
  for (std::size_t i = 0; i < saved_.size(); ++i) frame[saved_[i]] = step.saved(inputs + i);
  return frame;
}

void Plan::provide(Frame& frame, int value, Tensor tensor) const {
  if (value == kNone || !tensor.defined()) return;
  frame[trace_.values[value].buffer] = with_layout(std::move(tensor), trace_.values[value].layout);
}

// The frame ends here, so that the engine may keep what nothing else holds.
TensorVector Plan::gradients_from(Frame frame, ListRef<Accumulator> accumulators) const {
  backward_->run(frame, accumulators);
  TensorVector gradients;
  for (const Region& region : schedule_.backward.outputs) {
    gradients.push_back(tensor_at(frame, region));
  }
  return gradients;
}

void Plan::run_backward(const BackwardStep& step) const {
  Frame frame = saved_frame(step);
  if (!retains_graph) step.node().release_saved();  // each block then goes after its last use
  for (std::size_t i = 0; i < trace_.incoming.size(); ++i) {
    provide(frame, trace_.incoming[i], std::move(step.grad(i)));
  }
  absl::InlinedVector<Accumulator, 8> accumulators;
  for (std::size_t i = 0; i < trace_.slopes.size(); ++i) {
    const int value = trace_.slopes[i].accumulator;
    if (value == kNone || !step.needs(i)) continue;
    const GradientSink& sink = step.sinks()[i];
    if (sink.sum->defined()) provide(frame, value, step.take_buffer(i));
    accumulators.push_back({.block = trace_.values[value].buffer, .sink = &sink});
  }
  TensorVector gradients = gradients_from(std::move(frame), accumulators);
  for (std::size_t i = 0; i < gradients.size(); ++i) step.give(i, std::move(gradients[i]));
}

// Backward is linear in the gradients, so zeros in place of a missing one add nothing, unless they
// meet a slope that is not finite. That shows as NaN, and then this gives nothing and returns
// false.
bool Plan::run_backward_with_zeros(const BackwardStep& step) const {
  if (step.node().device.is_cuda()) return false;  // looking for NaN would wait for the GPU
  Outputs present = 0;
  Outputs missing = 0;
  for (std::size_t i = 0; i < trace_.incoming.size(); ++i) {
    if (trace_.incoming[i] == kNone) continue;
    if (output_bit(i) == 0) return false;
    (step.grad(i).defined() ? present : missing) |= output_bit(i);
  }
  Frame frame = saved_frame(step);
  for (std::size_t i = 0; i < trace_.incoming.size(); ++i) {
    provide(frame, trace_.incoming[i], step.grad(i));
  }
  TensorVector gradients = gradients_from(std::move(frame));
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Outputs sources = trace_.slopes[i].sources;
    if (!step.needs(i) || (sources & present) == 0) {
      gradients[i] = {};
    } else if ((sources & missing) != 0 && std::isnan(sum(gradients[i]).item<double>())) {
      return false;
    }
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) step.give(i, std::move(gradients[i]));
  return true;
}

void Plan::run_backward_eagerly(const BackwardStep& step, Draws draws) const {
  const bool create_graph = is_grad_enabled();
  std::vector<Tensor> inputs;
  std::vector<Tensor> wanted;
  std::size_t next_copy = trace_.inputs.size() + saved_.size();
  for (std::size_t i = 0; i < trace_.inputs.size(); ++i) {
    const Buffer& buffer = trace_.buffers[trace_.inputs[i]];
    Tensor input = buffer.is_written ? copy_with_layout(step.saved(next_copy++), buffer.layout)
                                     : step.saved(i);
    if (buffer.requires_grad) input = separate_input(input);
    if (step.needs(i)) wanted.push_back(input);
    inputs.push_back(std::move(input));
  }
  const DrawLog log(draws);
  const std::vector<Tensor> all = replay_forward(trace_, inputs);
  std::vector<Tensor> outputs;
  std::vector<Tensor> incoming;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (trace_.incoming[i] == kNone || !step.grad(i).defined()) continue;
    outputs.push_back(all[i]);
    incoming.push_back(step.grad(i));
  }
  std::vector<Tensor> gradients = internal::run_backward({.goal = BackwardRequest::Goal::kReturn,
                                                          .outputs = outputs,
                                                          .gradients = incoming,
                                                          .gradient_name = "gradient",
                                                          .inputs = wanted,
                                                          .retain_graph = create_graph,
                                                          .create_graph = create_graph});
  auto next = gradients.begin();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (step.needs(i)) step.give(i, std::move(*next++));
  }
}

}  // namespace tessera::internal::jit
