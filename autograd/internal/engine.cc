// A node is made after the nodes that it points to, so falling sequence numbers are a valid order
// of execution, and the one that frees saved tensors soonest. A heap walks the graph in that order,
// which brings all edges to one node together: no set of visited nodes is needed, and nothing is
// written to the graph, which other threads may be walking too.

#include "tessera/autograd/internal/engine.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"

#include "tessera/autograd/internal/history.h"
#include "tessera/autograd/internal/node.h"
#include "tessera/autograd/internal/node_listener.h"
#include "tessera/autograd/internal/postponed.h"
#include "tessera/autograd/internal/retention.h"
#include "tessera/autograd/internal/streams.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/to.h"

namespace tessera::internal {
namespace {

// Small graphs run without allocating.
template <typename T>
using Small = absl::InlinedVector<T, 8>;

bool has_layout_for(const Tensor& gradient, const Geometry& leaf) {
  if (leaf.is_contiguous()) return gradient.is_contiguous();
  return gradient.strides() == IntList(dense_strides(leaf.sizes(), leaf.strides()));
}

// A `grad()` never shares memory with anything else, and is laid out like its tensor.
void add_to_cell(GradCell& cell, const Geometry& geometry, Tensor gradient) {
  if (!cell.grad.defined()) {
    const bool usable = claim(gradient) && has_layout_for(gradient, geometry);
    cell.grad = usable ? std::move(gradient) : copy_(allocate_like(geometry), gradient);
  } else if (is_grad_enabled()) {
    cell.grad = add(cell.grad, gradient);
  } else {
    add_(cell.grad, gradient);
  }
}

// Returns whether the gradient was wanted.
bool accumulate(GradCell& cell, const Geometry& geometry, Tensor gradient, PassStreams& streams) {
  const std::scoped_lock lock(cell.mutex);
  if (!cell.wanted) return false;
  const Device device = geometry.device();
  if (!device.is_cuda()) {
    add_to_cell(cell, geometry, std::move(gradient));
    return true;
  }
  // The lock orders the passes of several threads on the host only.
  const cuda::StreamId here = cuda::current_stream(device);
  const cuda::StreamId last = {.device = device, .handle = std::exchange(cell.stream, here.handle)};
  if (cell.grad.defined()) {
    cuda::order_after(here, last);
    cuda::record_stream(cell.grad, here);
  }
  add_to_cell(cell, geometry, std::move(gradient));
  cuda::record_stream(cell.grad, streams.callers(device));
  return true;
}

// The pass may free them while the node's kernels are still queued.
void record_saved(Node& node, cuda::StreamId stream) {
  const std::scoped_lock lock(node.mutex);
  for (const SavedTensor& saved : node.saved) {
    if (saved.value.defined() && saved.value.is_cuda()) cuda::record_stream(saved.value, stream);
  }
}

Tensor initial_gradient(const BackwardRequest& request, std::size_t index) {
  const Tensor& output = request.outputs[index];
  const Tensor given = request.gradients.empty() ? Tensor() : request.gradients[index];
  if (given.defined()) {
    check(given.sizes() == output.sizes(), request.gradient_name, " must have the output's shape ",
          output.sizes(), ", got ", given.sizes());
    check(given.device() == output.device() || given.dim() == 0, request.gradient_name,
          " must be on the output's device, ", output.device(), ", got ", given.device());
    return to(given, output.dtype());
  }
  check(output.numel() == 1, request.gradient_name,
        " is required unless the output has one element, got an output of shape ", output.sizes());
  Tensor one = allocate(output.sizes(), output.options());
  fill_elements(one, 1);
  return one;
}

// Null if it has left this thread's chain.
NodeListener* find_listener(std::uint64_t serial) {
  NodeListener* listener = node_listener;
  while (listener != nullptr && listener->serial != serial) listener = listener->outer;
  return listener;
}

bool is_listener_reading_sums() {
  const NodeListener* listener = node_listener;
  while (listener != nullptr && !listener->reads_sums()) listener = listener->outer;
  return listener != nullptr;
}

// Runs a node's formula between the calls to `listener` and to those outside it. The formula may
// destroy any of them, so each is looked up again afterwards.
[[gnu::noinline]] void run_formula_heard(NodeListener* listener, const BackwardStep& step) {
  const Node& node = step.node();
  if (listener == nullptr) return node.formula(step);
  const std::uint64_t serial = listener->serial;
  listener->begin(node);
  try {
    run_formula_heard(listener->outer, step);
  } catch (...) {
    if (NodeListener* const survivor = find_listener(serial)) survivor->abandon(node);
    throw;
  }
  if (NodeListener* const survivor = find_listener(serial)) survivor->end(node, step.sinks());
}

class Pass final : public Postponer {
 public:
  Pass(const BackwardRequest& request, GradListener* listener)
      : request_(request), listener_(listener), root_(Node::make("backward")) {
    for (const Tensor& output : request.outputs) {
      root_->inputs.push_back(edge_of(output));
      check(static_cast<bool>(root_->inputs.back()), "the output of shape ", output.sizes(),
            " does not require a gradient: nothing that it was computed from does, or it was "
            "computed with gradients off");
    }
    for (const Tensor& input : request.inputs) {
      const Edge edge = edge_of(input);
      check(static_cast<bool>(edge), "inputs[", targets_.size(), "], of shape ", input.sizes(),
            ", does not require a gradient");
      targets_.push_back({.edge = edge, .position = targets_.size()});
    }
    std::ranges::stable_sort(targets_, std::greater(), &Target::sequence);
    if (request.goal == BackwardRequest::Goal::kReturn) results_.resize(targets_.size());
  }

  std::vector<Tensor> run() {
    const GradModeGuard mode(request_.create_graph);
    const Retention retention(request_.retain_graph.value_or(request_.create_graph));
    const absl::Cleanup restore = [outer = std::exchange(postponer, this)] { postponer = outer; };
    discover();
    select();
    const Small<GradientSink> sinks = sinks_of(tasks_[0]);
    const BackwardStep start(*root_, nullptr, sinks);
    if (uses_gpu_) borrow_sums(tasks_[0]);
    for (std::size_t i = 0; i < sinks.size(); ++i) start.give(i, initial_gradient(request_, i));
    if (uses_gpu_) return_sums(tasks_[0]);
    try {
      if (listener_ != nullptr) announce_cells();
      for (std::size_t i = 1; i < tasks_.size(); ++i) execute(tasks_[i]);
    } catch (...) {
      streams_.join();
      throw;
    }
    if (uses_gpu_) finish_on_gpu();
    return std::move(results_);
  }

 private:
  static constexpr std::size_t kNoTask = std::numeric_limits<std::size_t>::max();

  struct Target {
    std::uint64_t sequence() const { return edge.node->sequence; }

    Edge edge;
    std::size_t position;
  };

  struct Task {
    Node* node;
    std::size_t first_link;   // in `links_`, one for each input
    std::size_t first_grad;   // in `grads_`, one for each output
    std::size_t waiting = 0;  // edges to this node that have yet to deliver
    bool receives = false;    // its gradients are wanted, for their own sake or for `propagates`
    bool propagates = false;  // its formula runs
    cuda::StreamId stream;    // where it runs, and where its gradients are ready between nodes
  };

  // Lists the nodes in order of execution, without those older than every target.
  void discover() {
    struct Reached {
      std::uint64_t sequence;
      Node* node;
      std::size_t link;
    };
    const std::uint64_t oldest = targets_.empty() ? 0 : targets_.back().sequence();
    Small<Reached> heap;
    std::size_t outputs = 0;
    const auto add_task = [&](Node& node) {
      tasks_.push_back({.node = &node,
                        .first_link = links_.size(),
                        .first_grad = outputs,
                        .stream = {.device = node.device, .handle = node.stream}});
      uses_gpu_ |= node.device.is_cuda();
      outputs += node.outputs.size();
      for (const Edge& edge : node.inputs) {
        if (edge && edge.node->sequence >= oldest) {
          heap.push_back({edge.node->sequence, edge.node.get(), links_.size()});
          std::ranges::push_heap(heap, {}, &Reached::sequence);
        }
        links_.push_back(kNoTask);
      }
    };
    add_task(*root_);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, {}, &Reached::sequence);
      const Reached reached = heap.back();
      heap.pop_back();
      if (tasks_.back().node != reached.node) add_task(*reached.node);
      links_[reached.link] = tasks_.size() - 1;
      if (reached.link >= root_->inputs.size()) ++tasks_.back().waiting;
    }
    grads_.resize(outputs);
  }

  // Keeps the tasks that lead to a target, and checks that they can run.
  void select() {
    for (std::size_t i = tasks_.size(); i-- > 1;) {
      Task& task = tasks_[i];
      std::uint64_t wanted_inputs = 0;
      for (std::size_t input = 0; input < task.node->inputs.size(); ++input) {
        if (receiver(task, input) != nullptr) wanted_inputs |= input_bit(input);
      }
      task.propagates = wanted_inputs != 0;
      task.receives = task.propagates || targets_.empty() || !targets_at(*task.node).empty();
      task.node->check_saved(wanted_inputs);
    }
  }

  [[gnu::noinline]] void announce_cells() {
    std::vector<const GradCell*> cells;
    for (const Task& task : tasks_) {
      if (!task.receives || !task.node->observed) continue;
      const std::scoped_lock lock(task.node->mutex);
      for (const Node::Output& output : task.node->outputs) {
        if (output.cell) cells.push_back(output.cell.get());
      }
    }
    listener_->expect(cells);
  }

  ListRef<Target> targets_at(const Node& node) const {
    const auto found =
        std::ranges::equal_range(targets_, node.sequence, std::greater(), &Target::sequence);
    return {found.data(), found.size()};
  }

  Task* receiver(const Task& task, std::size_t input) {
    const std::size_t link = links_[task.first_link + input];
    return link != kNoTask && tasks_[link].receives ? &tasks_[link] : nullptr;
  }

  Small<GradientSink> sinks_of(const Task& task) {
    Small<GradientSink> sinks(task.node->inputs.size());
    for (std::size_t input = 0; input < sinks.size(); ++input) {
      const Task* const next = receiver(task, input);
      if (next == nullptr) continue;
      const std::uint32_t output = task.node->inputs[input].output;
      sinks[input] = {.sum = &grads_[next->first_grad + output],
                      .geometry = &next->node->outputs[output].geometry};
    }
    return sinks;
  }

  Postponement postponement_of(const GradientSink& sink) override {
    // A formula may run another one with sinks of its own.
    const std::less<> is_before;
    if (is_before(sink.sum, grads_.data()) || !is_before(sink.sum, grads_.data() + grads_.size()) ||
        request_.create_graph || is_listener_reading_sums()) {
      return {};
    }
    const std::size_t grad = sink.sum - grads_.data();
    const Task& receiver =
        *std::prev(std::ranges::upper_bound(tasks_, grad, {}, &Task::first_grad));
    postponed_.resize(grads_.size());
    return {.terms = &postponed_[grad], .uses = static_cast<std::int64_t>(receiver.waiting)};
  }

  // Completes the gradients of a node's outputs.
  [[gnu::noinline]] void add_postponed_terms(const Task& task) {
    for (std::size_t output = 0; output < task.node->outputs.size(); ++output) {
      const std::size_t grad = task.first_grad + output;
      if (postponed_[grad] == nullptr) continue;
      if (!claim(grads_[grad])) grads_[grad] = clone(grads_[grad]);
      std::exchange(postponed_[grad], nullptr)->add_to(grads_[grad]);
    }
  }

  void execute(Task& task) {
    if (!std::exchange(task.receives, false)) return;
    if (!postponed_.empty()) add_postponed_terms(task);
    Node& node = *task.node;
    Tensor* const grads = &grads_[task.first_grad];
    Tensor* const end = grads + node.outputs.size();
    if (std::any_of(grads, end, [](const Tensor& grad) { return grad.defined(); })) {
      uses_gpu_ ? step_on_stream(task, grads) : step(task, grads);
      std::fill(grads, end, Tensor());
    }
    if (!task.propagates) return;
    if (!request_.retain_graph.value_or(request_.create_graph)) node.release_saved();

    // Parameters are the oldest nodes of all. They go as soon as they are complete, so that their
    // gradients are not all held until the end.
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      Task* const next = receiver(task, input);
      if (next != nullptr && --next->waiting == 0 && next->node->is_leaf()) execute(*next);
    }
  }

  void step(const Task& task, Tensor* grads) {
    Node& node = *task.node;
    if (node.observed) run_hooks(node, grads);
    deliver(task, grads);
    if (!task.propagates) return;
    const Small<GradientSink> sinks = sinks_of(task);
    const BackwardStep backward(node, grads, sinks);
    if (node_listener != nullptr) [[unlikely]] {
      return run_formula_heard(node_listener, backward);
    }
    node.formula(backward);
  }

  [[gnu::noinline]] void step_on_stream(const Task& task, Tensor* grads) {
    const StreamScope scope = streams_.enter(task.stream);
    if (task.stream.device.is_cuda()) record_saved(*task.node, task.stream);
    borrow_sums(task);
    step(task, grads);
    return_sums(task);
  }

  // Calls `f(next, sum, here, home)` for each input of `task` whose gradient goes to a GPU. A node
  // with outputs on several GPUs has the caller's stream on all but one.
  template <typename F>
  void for_each_gpu_sum(const Task& task, const F& f) {
    for (std::size_t input = 0; input < task.node->inputs.size(); ++input) {
      Task* const next = receiver(task, input);
      if (next == nullptr) continue;
      const std::uint32_t output = task.node->inputs[input].output;
      const Device device = next->node->outputs[output].geometry.device();
      if (!device.is_cuda()) continue;
      f(*next, grads_[next->first_grad + output], cuda::current_stream(device),
        next->stream.device == device ? next->stream : streams_.callers(device));
    }
  }

  // A formula adds into the sums of its inputs on its own stream. A leaf has no forward, and goes
  // where its first gradient is made, so that it holds no other stream up.
  void borrow_sums(const Task& task) {
    for_each_gpu_sum(task, [](Task& next, const Tensor& sum, auto here, auto home) {
      if (sum.defined()) {
        hand_over(sum, home, here);
      } else if (next.node->is_leaf()) {
        next.stream = here;
      }
    });
  }

  // The receiver's stream waits now rather than when its node runs, by when unrelated work may have
  // been queued on this one.
  void return_sums(const Task& task) {
    for_each_gpu_sum(task, [](Task& /*next*/, const Tensor& sum, auto here, auto home) {
      if (sum.defined()) hand_over(sum, here, home);
    });
  }

  void finish_on_gpu() {
    streams_.join();
    for (const Tensor& result : results_) {
      if (!result.defined() || !result.is_cuda()) continue;
      cuda::record_stream(result, streams_.callers(result.device()));
    }
  }

  static void run_hooks(Node& node, Tensor* grads) {
    std::unique_lock lock(node.mutex);
    const std::vector<Hook> hooks = node.hooks;  // a hook may add or remove hooks
    lock.unlock();
    for (const Hook& hook : hooks) {
      Tensor& grad = grads[hook.output];
      Tensor changed = grad.defined() ? hook.function(grad) : Tensor();
      if (!changed.defined()) continue;
      check(changed.sizes() == grad.sizes() && changed.dtype() == grad.dtype(),
            "a hook must return a ", grad.dtype(), " tensor of shape ", grad.sizes(), ", got ",
            changed.dtype(), " and ", changed.sizes());
      check(changed.device() == grad.device(), "a hook must return a tensor on ", grad.device(),
            ", got ", changed.device());
      grad = std::move(changed);
    }
  }

  // Hands the gradients of a node's outputs to whoever asked for them.
  void deliver(const Task& task, Tensor* grads) {
    Node& node = *task.node;
    const ListRef<Target> targets = targets_at(node);
    if (request_.goal == BackwardRequest::Goal::kReturn) {
      for (const Target& target : targets) results_[target.position] = grads[target.edge.output];
      return;
    }
    if (!node.observed) return;
    for (std::uint32_t output = 0; output < node.outputs.size(); ++output) {
      std::unique_lock lock(node.mutex);
      const std::shared_ptr<GradCell> cell = node.outputs[output].cell;
      lock.unlock();
      if (!cell || !grads[output].defined()) continue;
      const bool added =
          accumulate(*cell, node.outputs[output].geometry,
                     task.propagates ? grads[output] : std::move(grads[output]), streams_);
      if (listener_ != nullptr && added) listener_->accumulated(*cell);
    }
  }

  const BackwardRequest& request_;
  GradListener* listener_;
  Ref<Node> root_;  // points to the outputs, and so keeps the whole graph alive
  Small<Target> targets_;
  Small<Task> tasks_;
  Small<std::size_t> links_;
  Small<Tensor> grads_;
  std::vector<std::unique_ptr<PostponedTerms>> postponed_;  // beside `grads_`, or empty
  std::vector<Tensor> results_;
  bool uses_gpu_ = false;
  PassStreams streams_;
};

std::vector<Tensor> run_pass(const BackwardRequest& request, GradListener* listener) {
  check(!request.outputs.empty(), "there must be at least one output");
  check(request.gradients.empty() || request.gradients.size() == request.outputs.size(),
        request.gradient_name, " must have one entry for each of ", request.outputs.size(),
        " outputs, got ", request.gradients.size());
  return Pass(request, listener).run();
}

}  // namespace

std::vector<Tensor> run_backward(const BackwardRequest& request) {
  refuse_tracing("runs a backward pass");
  const auto wrapper = backward_wrapper.load(std::memory_order_acquire);
  if (wrapper != nullptr && request.goal == BackwardRequest::Goal::kAccumulate) [[unlikely]] {
    wrapper(request);
    return {};
  }
  return run_pass(request, nullptr);
}

void run_backward(const BackwardRequest& request, GradListener& listener) {
  run_pass(request, &listener);
}

}  // namespace tessera::internal
