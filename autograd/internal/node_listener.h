// Hears of every node that a thread makes, and of every formula that its backward passes run.
//
//   listener.outer = std::exchange(node_listener, &listener);
//   loss.backward();
//   node_listener = listener.outer;

#pragma once

#include <atomic>
#include <cstdint>

#include "tessera/autograd/internal/step.h"
#include "tessera/core/list.h"

namespace tessera::internal {

// Each `begin` that returns is followed by one `end`, or by one `abandon` if the formula or another
// listener has thrown. The head of the chain begins first and ends last. A formula may take a
// listener out of the chain, and destroy it: that one hears neither.
class NodeListener {
 public:
  virtual ~NodeListener() = default;

  // `node` has only its name and its number so far.
  virtual void made(Node& /*node*/) {}

  // These two may throw, as a formula may. `sinks` has an entry for each of the node's inputs, with
  // the sum of all that the input has been given so far.
  virtual void begin(const Node& node) = 0;
  virtual void end(const Node& node, ListRef<GradientSink> sinks) = 0;

  virtual void abandon(const Node& node) noexcept = 0;

  // Whether `end` reads the sums. No term of theirs is then postponed.
  virtual bool reads_sums() const { return false; }

  NodeListener* outer = nullptr;

  // Tells it from a later listener at the same address.
  const std::uint64_t serial = next_serial.fetch_add(1, std::memory_order_relaxed);

 private:
  static inline constinit std::atomic<std::uint64_t> next_serial = 0;
};

// The head of this thread's chain.
inline constinit thread_local NodeListener* node_listener = nullptr;

}  // namespace tessera::internal
