// The graph. A node stands for one call of an operator, or for a leaf, and points to the nodes that
// made its inputs. Tensors own nodes and nodes never own a tensor that has a history, so there are
// no cycles to leak.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "tessera/autograd/internal/geometry.h"
#include "tessera/autograd/internal/step.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// One output of a node. Empty for a tensor that needs no gradient.
struct Edge {
  explicit operator bool() const { return static_cast<bool>(node); }

  Ref<Node> node;
  std::uint32_t output = 0;
};

struct SavedTensor {
  Tensor value;                  // an alias without history
  Edge edge;                     // that history; its node is left out if `is_output`
  std::uint64_t needed_for = 0;  // a bit per input, see input_bit
  std::uint32_t version = 0;
  bool is_output = false;
};

// Inputs past the last bit share it.
constexpr std::uint64_t input_bit(std::size_t input) {
  return std::uint64_t{1} << (input < 63 ? input : 63);
}

// A tensor's `grad()`. The graph shares it with the tensor, and either may die first.
struct GradCell {
  std::mutex mutex;
  Tensor grad;
  bool wanted = true;  // false once the tensor is gone or no longer requires a gradient
  // On a GPU, the stream on which a pass last added to `grad`.
  void* stream = nullptr;
};

struct Hook {
  std::int64_t id;
  std::uint32_t output;
  std::function<Tensor(const Tensor& grad)> function;
};

// Which forward call made a node. The listener that sets it defines it.
struct NodeOrigin;

struct Node final : RefCounted {
  struct Output {
    Geometry geometry;
    std::shared_ptr<GradCell> cell;  // for a leaf, or after retain_grad
  };

  // A node is made after those that it points to.
  static Ref<Node> make(const char* name);

  // Takes no stack, however long a chain it frees.
  static void destroy(Node* node);

  bool is_leaf() const { return !formula; }

  // If `output` is on a GPU, the node is to run on the stream that is now current there.
  void follow_stream_of(const Tensor& output) {
    if (output.is_cuda()) [[unlikely]] {
      take_current_stream(output.device());
    }
  }
  void take_current_stream(Device gpu);

  // Throws if a tensor that the gradients of `wanted_inputs` need has been freed or changed.
  void check_saved(std::uint64_t wanted_inputs);
  SavedTensor read_saved(std::size_t slot);
  void release_saved();

  const char* name = nullptr;
  std::uint64_t sequence = 0;
  absl::InlinedVector<Edge, 2> inputs;
  absl::InlinedVector<Output, 1> outputs;
  Formula formula;
  bool writes_view = false;  // its first input and its output are the base of what it wrote
  Device device;             // of `stream`; the CPU if no output is on a GPU
  void* stream = nullptr;
  std::shared_ptr<NodeOrigin> origin;

  // Several threads may run passes through one node. This guards what follows, and `cell`.
  std::mutex mutex;
  absl::InlinedVector<SavedTensor, 2> saved;
  bool released = false;
  std::vector<Hook> hooks;
  std::atomic<bool> observed = false;  // there has been a hook or a cell

  Node* next_dead = nullptr;
};

}  // namespace tessera::internal
