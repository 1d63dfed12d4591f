// Tells a formula whether its node may run again.

#pragma once

#include <utility>

namespace tessera::internal {

// False if the pass that this thread runs frees each node's saved tensors after its formula.
inline constinit thread_local bool retains_graph = true;

// Sets that for one pass, which may run inside another.
class [[nodiscard]] Retention {
 public:
  explicit Retention(bool retains) : outer_(std::exchange(retains_graph, retains)) {}
  Retention(const Retention&) = delete;
  Retention& operator=(const Retention&) = delete;
  ~Retention() { retains_graph = outer_; }

 private:
  bool outer_;
};

}  // namespace tessera::internal
