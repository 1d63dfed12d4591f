#include "tessera/autograd/internal/history.h"

#include <utility>

#include "tessera/autograd/internal/view_formulas.h"

namespace tessera::internal {
namespace {

Tensor base_of(const Tensor& view) { return TensorAccess::wrap(impl_of(view).base); }

History* existing_history(const TensorImpl& impl) {
  return static_cast<History*>(impl.autograd.load(std::memory_order_acquire));
}

std::uint32_t epoch_of(const TensorImpl& base) {
  const History* const history = existing_history(base);
  return history == nullptr ? 0 : history->epoch;
}

void attach_cell(const Edge& edge, std::shared_ptr<GradCell> cell) {
  const std::scoped_lock lock(edge.node->mutex);
  edge.node->outputs[edge.output].cell = std::move(cell);
  edge.node->observed = true;
}

// Returns whether there was one.
bool detach_cell(const Edge& edge) {
  const std::scoped_lock lock(edge.node->mutex);
  return std::exchange(edge.node->outputs[edge.output].cell, nullptr) != nullptr;
}

// A retained gradient is that of the tensor's latest value, so it moves along. Hooks stay.
// The caller holds `history.mutex`. Returns the old edge.
Edge replace_edge(History& history, Edge edge) {
  const bool retains = history.cell && history.edge && detach_cell(history.edge);
  if (retains && edge) attach_cell(edge, history.cell);
  return std::exchange(history.edge, std::move(edge));
}

// For a write to the tensor, which its views then notice.
void advance_history(History& history, Edge edge) {
  Edge old;  // outlives the lock, since freeing a graph runs the destructors of its hooks
  const std::scoped_lock lock(history.mutex);
  old = replace_edge(history, std::move(edge));
  ++history.epoch;
}

Edge make_leaf_edge(const Tensor& leaf, History& history) {
  if (!history.cell) history.cell = std::make_shared<GradCell>();
  Edge edge = {.node = Node::make("AccumulateGrad")};
  edge.node->outputs.push_back({.geometry = Geometry(leaf), .cell = history.cell});
  edge.node->follow_stream_of(leaf);
  edge.node->observed = true;
  return edge;
}

Edge make_view_edge(const Tensor& view) {
  const Tensor base = base_of(view);
  Edge from_base = edge_of(base);
  Edge edge = {.node = Node::make("AsStridedBackward0")};
  edge.node->inputs.push_back(std::move(from_base));
  edge.node->outputs.push_back({.geometry = Geometry(view), .cell = nullptr});
  edge.node->follow_stream_of(view);
  edge.node->formula = strided_view_formula(Geometry(base), Geometry(view));
  return edge;
}

}  // namespace

// With create_graph a gradient points back into the graph that holds its cell. Nobody can read it
// from now on, so dropping it here breaks that cycle.
History::~History() {
  if (!cell) return;
  Tensor dropped;
  const std::scoped_lock lock(cell->mutex);
  cell->wanted = false;
  std::swap(dropped, cell->grad);
}

History& History::of(const Tensor& tensor) {
  TensorImpl& impl = impl_of(tensor);
  if (History* const history = existing_history(impl)) return *history;
  auto made = std::make_unique<History>();
  AutogradState* other = nullptr;
  if (impl.autograd.compare_exchange_strong(other, made.get())) return *made.release();
  return *static_cast<History*>(other);
}

const char* History::node_name(TensorImpl& tensor) {
  const Edge current = edge_of(TensorAccess::wrap(Ref<TensorImpl>::share(&tensor)));
  if (!current || current.node->is_leaf()) return nullptr;
  return current.node->writes_view ? "CopySlices" : current.node->name;
}

Edge edge_of(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.requires_grad()) return {};
  const TensorImpl& impl = impl_of(tensor);
  History& history = History::of(tensor);
  const std::scoped_lock lock(history.mutex);
  if (impl.follows_base && impl.base->requires_grad) {
    const std::uint32_t epoch = epoch_of(*impl.base);
    if (!history.edge || history.epoch != epoch) {
      replace_edge(history, make_view_edge(tensor));
      history.epoch = epoch;
    }
  } else if (!history.edge) {
    history.edge = make_leaf_edge(tensor, history);
  }
  return history.edge;
}

std::shared_ptr<GradCell> cell_of(const Tensor& tensor) {
  History& history = History::of(tensor);
  const std::scoped_lock lock(history.mutex);
  if (!history.cell) history.cell = std::make_shared<GradCell>();
  return history.cell;
}

void set_history(const Tensor& tensor, Edge edge) {
  TensorImpl& impl = impl_of(tensor);
  auto* const history = new History;
  history->edge = std::move(edge);
  if (impl.follows_base) history->epoch = epoch_of(*impl.base);
  delete impl.autograd.load(std::memory_order_relaxed);
  impl.autograd.store(history, std::memory_order_release);
  impl.requires_grad = true;
}

void rebase_history(const Tensor& target, const Ref<Node>& node) {
  const bool is_view = impl_of(target).follows_base;
  const Tensor owner = is_view ? base_of(target) : target;
  if (is_view) {
    node->writes_view = true;
    node->formula =
        write_to_view_formula(Geometry(owner), Geometry(target), std::move(node->formula));
  }
  node->outputs.push_back({.geometry = Geometry(owner), .cell = nullptr});
  node->follow_stream_of(owner);
  advance_history(History::of(owner), {.node = node});
  impl_of(owner).requires_grad = true;
  if (is_view) edge_of(target);  // so that printing finds its node
}

void forget_history(const Tensor& tensor) {
  TensorImpl& impl = impl_of(tensor);
  impl.requires_grad = false;
  impl.follows_base = false;
  impl.base = {};
  if (History* const history = existing_history(impl)) advance_history(*history, {});
}

}  // namespace tessera::internal
