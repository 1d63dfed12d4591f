// The engine would run the hooks of captured tensors, and go on into their history. This walk stops
// at every input.

#include "tessera/jit/internal/trace_backward.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "tessera/autograd/internal/history.h"
#include "tessera/autograd/internal/node.h"

namespace tessera::internal::jit {
namespace {

class Walk {
 public:
  explicit Walk(Tracer& tracer) : tracer_(tracer) {
    const std::vector<Tensor>& inputs = tracer.inputs();
    tracer.sums().resize(inputs.size());
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const Edge edge = edge_of(inputs[input]);
      if (edge) sums_of_inputs_[{edge.node.get(), edge.output}] = &tracer.sums()[input];
    }
  }

  // `root` points to the outputs that have a gradient in `incoming`.
  void run(Node& root, TensorList incoming) {
    const std::vector<GradientSink> sinks = sinks_of(root);
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      BackwardStep(root, nullptr, sinks).give(i, incoming[i]);
      if (sinks[i].sum != nullptr) sources_[sinks[i].sum] |= output_bit(i);
    }
    for (; !waiting_.empty(); waiting_.erase(waiting_.begin())) {
      auto& [node, grads] = waiting_.begin()->second;
      if (std::ranges::any_of(grads, &Tensor::defined)) step(*node, grads);
    }
  }

  Outputs sources_of(const Tensor& sum) { return sources_[&sum]; }

 private:
  struct Waiting {
    Node* node;
    std::vector<Tensor> grads;
  };

  // It changes when a formula gives the sink something.
  using Stamp = std::pair<int, std::uint32_t>;

  Stamp stamp_of(const GradientSink& sink) {
    if (sink.sum == nullptr || !sink.sum->defined()) return {kNone, 0};
    return {tracer_.value_of(*sink.sum), impl_of(*sink.sum).storage->version()};
  }

  void step(Node& node, std::vector<Tensor>& grads) {
    Outputs sources = 0;
    for (const Tensor& grad : grads) {
      sources |= sources_of(grad);
      sources_.erase(&grad);
    }
    const std::vector<GradientSink> sinks = sinks_of(node);
    std::vector<Stamp> before;
    before.reserve(sinks.size());
    for (const GradientSink& sink : sinks) before.push_back(stamp_of(sink));
    node.formula(BackwardStep(node, grads.data(), sinks));
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      if (stamp_of(sinks[i]) != before[i]) sources_[sinks[i].sum] |= sources;
    }
    node.release_saved();
  }

  std::vector<GradientSink> sinks_of(const Node& node) {
    std::vector<GradientSink> sinks;
    for (const Edge& edge : node.inputs) {
      sinks.push_back(edge ? GradientSink{sum_at(edge), &edge.node->outputs[edge.output].geometry}
                           : GradientSink());
    }
    return sinks;
  }

  Tensor* sum_at(const Edge& edge) {
    Node* const node = edge.node.get();
    const auto input = sums_of_inputs_.find({node, edge.output});
    if (input != sums_of_inputs_.end()) return input->second;
    if (node->is_leaf()) tracer_.refuse("makes a leaf that requires a gradient");
    Waiting& waiting = waiting_[node->sequence];
    waiting.node = node;
    waiting.grads.resize(node->outputs.size());
    return &waiting.grads[edge.output];
  }

  Tracer& tracer_;
  std::map<std::pair<Node*, std::uint32_t>, Tensor*> sums_of_inputs_;
  std::map<std::uint64_t, Waiting, std::greater<>> waiting_;
  std::map<const Tensor*, Outputs> sources_;  // of each sum
};

// An input that is handed back keeps its history, and an output that repeats shares one.
bool gets_gradient(const Trace& trace, const Tensor& output, std::size_t position) {
  const int value = trace.outputs[position];
  if (value == kNone || !output.requires_grad()) return false;
  const Buffer& buffer = trace.buffer_of(value);
  if (buffer.is_input() && buffer.value == value) return false;
  return std::ranges::find(trace.outputs, value) == trace.outputs.begin() + position;
}

}  // namespace

void trace_backward(Tracer& tracer, TensorList outputs) {
  Trace& trace = tracer.trace();
  const Ref<Node> root = Node::make("backward");
  std::vector<Tensor> incoming;  // held, so that no formula overwrites them
  std::vector<int> values;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool is_wanted = gets_gradient(trace, outputs[i], i);
    root->inputs.push_back(is_wanted ? edge_of(outputs[i]) : Edge());
    incoming.push_back(is_wanted ? tracer.add_placeholder(Buffer::Role::kIncoming, outputs[i])
                                 : Tensor());
    values.push_back(tracer.value_of(incoming.back()));
  }
  if (std::ranges::none_of(incoming, &Tensor::defined)) return;
  for (const int input : trace.inputs) {
    if (trace.buffers[input].is_written && trace.buffers[input].requires_grad) {
      tracer.refuse("writes to an input that it is differentiated by");
    }
  }
  trace.incoming = values;
  trace.slopes.resize(trace.inputs.size());

  Walk walk(tracer);
  const NoGradGuard no_grad;
  walk.run(*root, incoming);
  if (trace.inputs.size() != trace.slopes.size()) {
    tracer.refuse("has a derivative that reads a tensor which the forward pass does not");
  }
  for (std::size_t input = 0; input < trace.slopes.size(); ++input) {
    trace.slopes[input].gradient = tracer.value_of(tracer.sums()[input]);
    trace.slopes[input].sources = walk.sources_of(tracer.sums()[input]);
  }
}

}  // namespace tessera::internal::jit
