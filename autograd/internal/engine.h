// Running a graph backward.

#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal {

struct BackwardRequest {
  enum class Goal : std::uint8_t {
    kAccumulate,  // add to `grad()` of `inputs`, or of every leaf if there are none
    kReturn,      // return the gradients of `inputs`
  };

  Goal goal;
  TensorList outputs;
  TensorList gradients;            // none, or one for each output
  std::string_view gradient_name;  // what the caller calls those
  TensorList inputs;
  std::optional<bool> retain_graph;
  bool create_graph;
};

// For kReturn, one gradient for each input, undefined where none arrived. If a saved tensor has
// been freed or changed, throws before any `grad()` changes.
std::vector<Tensor> run_backward(const BackwardRequest& request);

struct GradCell;

// Follows what a pass adds to `grad()`. Either function may throw, which ends the pass.
class GradListener {
 public:
  virtual ~GradListener() = default;

  // Comes first, with every cell that the pass may add to. The pass adds to each at most once.
  virtual void expect(ListRef<const GradCell*> cells) = 0;

  // On a GPU, the stream of the addition is current.
  virtual void accumulated(const GradCell& cell) = 0;
};

// Runs a pass that accumulates, whether or not there is a `backward_wrapper`.
void run_backward(const BackwardRequest& request, GradListener& listener);

// Once set, it gets every thread's passes that accumulate, and runs them with the function above.
inline constinit std::atomic<void (*)(const BackwardRequest&)> backward_wrapper = nullptr;

}  // namespace tessera::internal
