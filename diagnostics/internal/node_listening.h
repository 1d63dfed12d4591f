// The counterpart of `Listening` for backward nodes.

#pragma once

#include <utility>

#include "tessera/autograd/internal/node_listener.h"

namespace tessera::internal {

// Keeps `listener` in this thread's chain while it lives. Several may end in any order.
class [[nodiscard]] NodeListening {
 public:
  explicit NodeListening(NodeListener& listener) : listener_(listener) {
    listener.outer = std::exchange(node_listener, &listener);
  }
  NodeListening(const NodeListening&) = delete;
  NodeListening& operator=(const NodeListening&) = delete;
  ~NodeListening() {
    for (NodeListener** link = &node_listener; *link != nullptr; link = &(*link)->outer) {
      if (*link != &listener_) continue;
      *link = listener_.outer;
      return;
    }
  }

 private:
  NodeListener& listener_;
};

}  // namespace tessera::internal
