// The link from a tensor to the graph.
//
// A view and its base share memory, so a recorded write through either changes the history of both.
// The write always becomes the base's history. A view notices at its next use that its base has
// moved on, and derives a new history from the base's.

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tessera/autograd/internal/node.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

class History final : public AutogradState {
 public:
  History() = default;
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History() override;

  // Made on first use.
  static History& of(const Tensor& tensor);

  const char* node_name(TensorImpl& tensor) override;

  // Threads may share a leaf or a view, whose edge is made when first asked for.
  std::mutex mutex;
  Edge edge;
  std::shared_ptr<GradCell> cell;
  std::vector<std::pair<std::int64_t, Ref<Node>>> hooked;  // by id; a write changes `edge`
  // A base counts the changes of its edge; a view holds the count that its own edge is based on.
  std::uint32_t epoch = 0;
};

// Where the gradient of `tensor` goes. Empty if it is undefined or needs none.
Edge edge_of(const Tensor& tensor);

// The cell behind `grad()`, made on first use.
std::shared_ptr<GradCell> cell_of(const Tensor& tensor);

// Gives a tensor that nothing else has seen yet its first history.
void set_history(const Tensor& tensor, Edge edge);

// Makes `node`, whose one output and first input are `target`, the history of what it wrote.
void rebase_history(const Tensor& target, const Ref<Node>& node);

// Makes `tensor` a leaf that needs no gradient, and no longer a view.
void forget_history(const Tensor& tensor);

}  // namespace tessera::internal
