#include "tessera/diagnostics/anomaly_mode.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tessera/autograd/internal/node.h"
#include "tessera/core/grad_mode.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/observer.h"
#include "tessera/diagnostics/internal/arguments.h"
#include "tessera/diagnostics/internal/node_listening.h"
#include "tessera/ops/any.h"
#include "tessera/ops/isnan.h"

namespace tessera {
namespace internal {

// The call that the program made, which all the nodes of a composite share.
struct NodeOrigin {
  std::string call;
  std::string sentence;  // that says where in the program it was
  bool has_nan_input = false;
  bool has_nan_result = false;
};

}  // namespace internal

namespace {

using internal::concat;
using internal::Node;
using internal::NodeOrigin;

constinit thread_local bool is_detecting = false;

bool has_nan(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_floating_point()) return false;
  const internal::Unheard unheard;
  const internal::ObserverScope unobserved(nullptr);
  const NoGradGuard no_grad;
  return any(isnan(tensor)).item<bool>();
}

// The oldest call with a NaN in its result, among `last` and those that it depends on.
const NodeOrigin* first_nan_result(const Node& last) {
  const Node* first = nullptr;
  std::vector<const Node*> pending = {&last};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* const node = pending.back();
    pending.pop_back();
    const bool is_older = first == nullptr || node->sequence < first->sequence;
    if (node->origin && node->origin->has_nan_result && is_older) first = node;
    for (const internal::Edge& edge : node->inputs) {
      if (edge && seen.insert(edge.node.get()).second) pending.push_back(edge.node.get());
    }
  }
  return first != nullptr ? first->origin.get() : nullptr;
}

std::string report(const Node& node) {
  std::string text = node.origin
                         ? concat("the gradient of ", node.origin->call, " has become NaN, in ",
                                  node.name, ". ", node.origin->sentence)
                         : concat("a gradient has become NaN in ", node.name,
                                  ", which no operator recorded in an AnomalyMode.");
  if (const NodeOrigin* const first = first_nan_result(node)) {
    text += concat(" The forward pass had NaN already, first in ",
                   first->has_nan_input ? "an argument" : "the result", " of ", first->call, ". ",
                   first->sentence);
  }
  return text;
}

}  // namespace

class AnomalyMode::Detector final : private internal::CallListener, private internal::NodeListener {
 public:
  Detector() { is_detecting = true; }
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  ~Detector() override {
    is_detecting = false;
    internal::runs_eagerly = ran_eagerly_;
  }

 private:
  void begin(const internal::OperatorCall& call) override {
    if (depth_ == 0) origin_ = std::make_shared<NodeOrigin>(origin_of(call));
    ++depth_;
  }

  void end(const internal::OperatorCall& /*call*/, TensorList results) override {
    if (--depth_ > 0) return;
    const std::shared_ptr<NodeOrigin> origin = std::exchange(origin_, nullptr);
    const bool has_nodes = origin.use_count() > 1;
    if (has_nodes) origin->has_nan_result = std::ranges::any_of(results, has_nan);
  }

  void abandon(const internal::OperatorCall& /*call*/) noexcept override {
    if (--depth_ == 0) origin_ = nullptr;
  }

  void made(Node& node) override { node.origin = origin_; }

  void begin(const Node& node) override { running_.push_back(&node); }
  void abandon(const Node& /*node*/) noexcept override { running_.pop_back(); }

  bool reads_sums() const override { return true; }

  // What the sums held before has passed this test, so a NaN is this node's doing.
  void end(const Node& node, ListRef<internal::GradientSink> sinks) override {
    running_.pop_back();
    for (const internal::GradientSink& sink : sinks) {
      if (sink.sum != nullptr && has_nan(*sink.sum)) internal::fail(report(node));
    }
  }

  // Before the call, which may write to its arguments.
  NodeOrigin origin_of(const internal::OperatorCall& call) {
    const std::vector<Tensor> inputs = internal::tensors_of(call);
    const char* const name = call.op->name;
    NodeOrigin origin;
    origin.call = concat(name, "(", internal::describe(inputs), ")");
    if (running_.empty()) {
      origin.sentence =
          concat("That was call ", ++calls_[name], " of ", name, " in this AnomalyMode.");
    } else if (const Node& node = *running_.back(); node.origin) {
      origin.sentence = concat("That was part of the gradient of ", node.origin->call, ". ",
                               node.origin->sentence);
    } else {
      origin.sentence = concat("That was part of ", node.name, ".");
    }
    origin.has_nan_input = is_grad_enabled() && std::ranges::any_of(inputs, has_nan);
    return origin;
  }

  // A compiled function has one node for all its operators.
  bool ran_eagerly_ = std::exchange(internal::runs_eagerly, true);
  std::unordered_map<std::string_view, std::int64_t> calls_;
  std::shared_ptr<NodeOrigin> origin_;  // of the outermost call in progress
  int depth_ = 0;
  std::vector<const Node*> running_;
  internal::Listening listening_{*this};
  internal::NodeListening node_listening_{*this};
};

AnomalyMode::AnomalyMode() {
  internal::refuse_tracing("makes an AnomalyMode");
  if (!is_detecting) detector_ = std::make_unique<Detector>();
}

AnomalyMode::~AnomalyMode() = default;

}  // namespace tessera
