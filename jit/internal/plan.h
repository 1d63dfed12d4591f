// A traced function, ready to run on other tensors of the same layouts, as one autograd node.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tessera/autograd/internal/step.h"
#include "tessera/core/internal/draw_log.h"
#include "tessera/jit/internal/program.h"

namespace tessera::internal::jit {

class Plan : public std::enable_shared_from_this<Plan> {
 public:
  explicit Plan(Trace trace);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Trace& trace() const { return trace_; }
  const Schedule& schedule() const { return schedule_; }

  // The blocks that the forward pass makes and keeps for the backward pass.
  const std::vector<int>& saved() const { return saved_; }

  // `arguments`, which are the defined ones, and then the captured tensors.
  TensorVector inputs_for(TensorList arguments) const;

  // False if the plan writes to an input that shares memory with another, or is read-only.
  bool can_run_on(TensorList inputs) const;

  // One tensor for each output of the trace.
  std::vector<Tensor> run(TensorList inputs) const;

 private:
  Frame new_frame() const;
  std::vector<Tensor> outputs_in(const Frame& frame, TensorList inputs) const;
  void record(Frame& frame, TensorList inputs, TensorList before, TensorList outputs,
              Draws draws) const;
  void differentiate(const BackwardStep& step, const Draws& draws) const;
  Frame saved_frame(const BackwardStep& step) const;
  void provide(Frame& frame, int value, Tensor tensor) const;
  TensorVector gradients_from(Frame frame, ListRef<Accumulator> accumulators = {}) const;
  void run_backward(const BackwardStep& step) const;
  bool run_backward_with_zeros(const BackwardStep& step) const;
  void run_backward_eagerly(const BackwardStep& step, Draws draws) const;

  Trace trace_;
  Schedule schedule_;
  std::optional<Program> forward_;
  std::optional<Program> backward_;
  std::vector<int> saved_;
  std::vector<bool> is_read_backward_;  // of each block
  std::vector<int> constants_;          // the blocks that hold one, and are used
  std::vector<std::size_t> written_;    // positions among the inputs
};

}  // namespace tessera::internal::jit
