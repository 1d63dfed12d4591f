#include "tessera/autograd/internal/node.h"

#include <utility>

#include "tessera/autograd/internal/node_listener.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/cuda_streams.h"

namespace tessera::internal {
namespace {

constinit std::atomic<std::uint64_t> next_sequence = 0;

// Nodes that this thread has yet to delete, while it is deleting one.
constinit thread_local Node* dead_nodes = nullptr;
constinit thread_local bool deleting = false;

void check_usable(const Node& node, const SavedTensor& saved) {
  check(!node.released, node.name,
        " needs tensors that an earlier pass over this graph freed; give that pass "
        "{.retain_graph = true}");
  if (!saved.value.defined()) return;
  check(impl_of(saved.value).storage->version() == saved.version, node.name, " needs ",
        saved.is_output ? "its result, a " : "an argument, a ", saved.value.dtype(),
        " tensor of shape ", saved.value.sizes(), ", which has since been modified in place");
}

}  // namespace

Ref<Node> Node::make(const char* name) {
  auto node = Ref<Node>::adopt(new Node);
  node->name = name;
  node->sequence = next_sequence.fetch_add(1, std::memory_order_relaxed);
  for (NodeListener* listener = node_listener; listener != nullptr; listener = listener->outer) {
    listener->made(*node);
  }
  return node;
}

void Node::destroy(Node* node) {
  node->next_dead = std::exchange(dead_nodes, node);
  if (deleting) return;
  deleting = true;
  while (dead_nodes != nullptr) delete std::exchange(dead_nodes, dead_nodes->next_dead);
  deleting = false;
}

void Node::take_current_stream(Device gpu) {
  device = gpu;
  stream = cuda::current_stream(gpu).handle;
}

void Node::check_saved(std::uint64_t wanted_inputs) {
  if (saved.empty()) return;
  const std::scoped_lock lock(mutex);
  for (const SavedTensor& tensor : saved) {
    if ((tensor.needed_for & wanted_inputs) != 0) check_usable(*this, tensor);
  }
}

SavedTensor Node::read_saved(std::size_t slot) {
  const std::scoped_lock lock(mutex);
  check_usable(*this, saved[slot]);
  return is_grad_enabled() ? saved[slot] : SavedTensor{.value = saved[slot].value, .edge = {}};
}

void Node::release_saved() {
  if (saved.empty()) return;
  const std::scoped_lock lock(mutex);
  released = true;
  for (SavedTensor& tensor : saved) {
    tensor.value = {};
    tensor.edge = {};
  }
}

}  // namespace tessera::internal
