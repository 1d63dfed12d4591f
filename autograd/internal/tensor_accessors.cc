// The autograd accessors that core/tensor.h declares.

#include <algorithm>
#include <atomic>
#include <utility>

#include "tessera/autograd/internal/engine.h"
#include "tessera/autograd/internal/history.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/tensor.h"

namespace tessera {

using internal::check;
using internal::Edge;

namespace {

constinit std::atomic<std::int64_t> next_hook_id = 0;

void store_grad(const Tensor& tensor, Tensor grad) {
  internal::refuse_tracing("changes grad()");
  const auto cell = internal::cell_of(tensor);
  const std::scoped_lock lock(cell->mutex);
  std::swap(cell->grad, grad);
}

void remember_hook(const Tensor& tensor, std::int64_t id, internal::Ref<internal::Node> node) {
  internal::History& history = internal::History::of(tensor);
  const std::scoped_lock lock(history.mutex);
  history.hooked.emplace_back(id, std::move(node));
}

// Returns the node that has the hook.
internal::Ref<internal::Node> forget_hook(const Tensor& tensor, std::int64_t id) {
  internal::History& history = internal::History::of(tensor);
  const std::scoped_lock lock(history.mutex);
  auto& hooked = history.hooked;
  const auto found = std::ranges::find(hooked, id, [](const auto& entry) { return entry.first; });
  check(found != hooked.end(), "remove_hook: this tensor has no hook with id ", id);
  internal::Ref<internal::Node> node = std::move(found->second);
  hooked.erase(found);
  return node;
}

}  // namespace

Tensor Tensor::requires_grad_(bool requires_grad) const {
  if (requires_grad == this->requires_grad()) return *this;
  internal::refuse_tracing("calls requires_grad_");
  check(is_floating_point(),
        "requires_grad_: only a floating-point tensor can require a gradient, got ", dtype());
  check(is_leaf(), "requires_grad_: only a leaf can stop requiring a gradient; use detach()");
  if (impl().base) internal::forget_history(*this);  // a view becomes a leaf in its own right
  impl().requires_grad = requires_grad;
  const auto cell = internal::cell_of(*this);
  const std::scoped_lock lock(cell->mutex);
  cell->wanted = requires_grad;
  return *this;
}

bool Tensor::is_leaf() const {
  return !requires_grad() || internal::edge_of(*this).node->is_leaf();
}

std::string Tensor::grad_fn_name() const {
  return is_leaf() ? "" : internal::History::of(*this).node_name(impl());
}

Tensor Tensor::grad() const {
  internal::refuse_tracing("reads grad()");
  if (impl().autograd.load(std::memory_order_acquire) == nullptr) return {};
  const auto cell = internal::cell_of(*this);
  const std::scoped_lock lock(cell->mutex);
  return cell->grad;
}

void Tensor::set_grad(const Tensor& grad) const try {
  if (grad.defined()) {
    check(grad.sizes() == sizes() && grad.dtype() == dtype(), "grad must be a ", dtype(),
          " tensor of shape ", sizes(), ", got ", grad.dtype(), " and ", grad.sizes());
    check(grad.device() == device(), "grad must be on ", device(), ", got ", grad.device());
    check(!grad.is_same(*this), "a tensor cannot be its own gradient");
    internal::check_no_self_overlap(grad, "grad");
  }
  store_grad(*this, grad);
} catch (const Error& error) {
  internal::rethrow_from("set_grad", error);
}

void Tensor::clear_grad() const { store_grad(*this, {}); }

void Tensor::retain_grad() const {
  internal::refuse_tracing("calls retain_grad");
  check(requires_grad(), "retain_grad: the tensor does not require a gradient");
  const Edge edge = internal::edge_of(*this);
  auto cell = internal::cell_of(*this);
  if (edge.node->is_leaf()) return;
  {
    const std::scoped_lock lock(cell->mutex);
    cell->wanted = true;
  }
  const std::scoped_lock lock(edge.node->mutex);
  edge.node->outputs[edge.output].cell = std::move(cell);
  edge.node->observed = true;
}

void Tensor::backward(const Tensor& gradient, const BackwardOptions& options) const try {
  internal::run_backward({.goal = internal::BackwardRequest::Goal::kAccumulate,
                          .outputs = *this,
                          .gradients = gradient,
                          .gradient_name = "gradient",
                          .inputs = {},
                          .retain_graph = options.retain_graph,
                          .create_graph = options.create_graph});
} catch (const Error& error) {
  internal::rethrow_from("backward", error);
}

void Tensor::backward(const BackwardOptions& options) const { backward(Tensor(), options); }

std::int64_t Tensor::register_hook(std::function<Tensor(const Tensor& grad)> hook) const {
  internal::refuse_tracing("registers a hook");
  check(requires_grad(), "register_hook: the tensor does not require a gradient");
  check(hook != nullptr, "register_hook: hook must not be empty");
  const Edge edge = internal::edge_of(*this);
  const std::int64_t id = next_hook_id++;
  remember_hook(*this, id, edge.node);
  const std::scoped_lock lock(edge.node->mutex);
  edge.node->hooks.push_back({.id = id, .output = edge.output, .function = std::move(hook)});
  edge.node->observed = true;
  return id;
}

void Tensor::remove_hook(std::int64_t id) const {
  const internal::Ref<internal::Node> node = forget_hook(*this, id);
  const std::scoped_lock lock(node->mutex);
  std::erase_if(node->hooks, [&](const internal::Hook& hook) { return hook.id == id; });
}

Tensor Tensor::detach_() const {
  internal::refuse_tracing("calls detach_");
  if (requires_grad() && is_leaf()) return requires_grad_(false);
  internal::forget_history(*this);
  return *this;
}

}  // namespace tessera
