// Spares a trace the large pointwise loops whose values nobody looks at. The first call gets its
// results from the plan, so the trace needs only their shapes.
//
// Such a call is postponed, and is made after all if a kernel reads its result, if an argument is
// about to change, or if the function keeps the result. One that depends on a gradient is dropped:
// the gradients of a trace are placeholders, and a kernel that reads one gets zeros.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "tessera/jit/internal/trace.h"

namespace tessera::internal::jit {

// The thread must have no observer while any of this runs.
class LazyValues {
 public:
  explicit LazyValues(const Trace& trace) : trace_(trace) {}

  // A gradient whose elements are not set.
  void add_placeholder(int value, const Tensor& tensor);

  // `tensors` are the call's inputs, and `targets` the positions of those that it may write to.
  // Returns whether its loop is to be skipped. If not, what it reads is now in memory.
  bool begin(const Call& call, TensorList tensors, ListRef<std::size_t> targets);

  // For the trace's last call. `result` is its first, if it has one.
  void end(TensorList tensors, const Tensor& result);

  // Computes the postponed results that are still in use.
  void catch_up();

 private:
  int buffer_of(int value) const { return value == kNone ? kNone : trace_.values[value].buffer; }
  bool reads_gradient(const Call& call) const;
  bool is_in_the_way(const Call& call, ListRef<std::size_t> targets) const;
  void postpone(TensorList tensors, const Tensor& result);
  void forget_unused_results();

  const Trace& trace_;
  bool is_skipped_ = false;  // the call in progress

  // Buffers.
  std::set<int> gradients_;
  std::set<int> unset_;  // among the gradients
  std::set<int> postponed_;

  // All of these tensors are aliases without a history, so they keep no graph alive.
  std::vector<std::size_t> calls_;   // the postponed ones
  std::map<int, Tensor> arguments_;  // by value: what those calls read from memory
  std::map<int, Tensor> results_;    // by buffer
};

}  // namespace tessera::internal::jit
