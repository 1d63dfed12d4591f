// Writes down what one thread does with tensors. The operators really run, so shapes, errors and
// the autograd graph are eager mode's own. Only loops that nobody needs are left out.

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tessera/core/internal/draw_log.h"
#include "tessera/jit/internal/lazy_values.h"
#include "tessera/jit/internal/trace.h"

namespace tessera::internal::jit {

class Tracer final : public CallObserver {
 public:
  // `draws` is the thread's DrawLog, by which random calls are known.
  Tracer(Trace& trace, const Draws& draws) : trace_(trace), draws_(draws), lazy_(trace) {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // Undoes the writes to inputs.
  ~Tracer() override;

  Trace& trace() const { return trace_; }

  // The tensor that stands for each of `trace().inputs`.
  const std::vector<Tensor>& inputs() const { return inputs_; }

  // Why the trace is of no use, if it is. The function may have caught what `refuse` threw.
  const char* refusal() const { return refusal_; }

  // A function that catches a kernel's error and goes on has branched on values.
  bool has_failed_call() const { return has_failed_call_; }

  // A tensor to call the function with in place of `argument`.
  Tensor add_argument(const Tensor& argument);

  // A gradient laid out like `like`, which a later run replaces. Kernels find zeros in it.
  Tensor add_placeholder(Buffer::Role role, const Tensor& like);

  bool knows(const TensorImpl* tensor) const { return values_.contains(tensor); }

  // A tensor that is not known yet has been captured.
  int value_of(const Tensor& tensor);

  // The gradient of each input so far. `offer_buffer` may fill one in.
  std::vector<Tensor>& sums() { return sums_; }

  // Gives the tensors that the function has kept their values. The thread must have no observer.
  void finish() { lazy_.catch_up(); }

  [[noreturn]] void refuse(const char* reason) override;

 private:
  // What an input held before a write.
  struct Backup {
    Tensor target;
    Tensor values;
  };

  void allocated(const Tensor& tensor) override;
  void made_constant(const Tensor& tensor) override;
  void aliased(const Tensor& alias, const Tensor& source) override;
  void copy(const Tensor& to, const Tensor& from) override;
  void fill(const Tensor& to, Scalar value) override;
  void assume(std::shared_ptr<const bool> flag) override;
  void offer_buffer(Tensor& sum) override;

  void write_none() override;
  void write(const Tensor& tensor) override;
  void write(TensorList tensors) override;
  void write(SubscriptList subscripts) override;
  void write(IntList ints) override;
  void write(FloatList floats) override;
  void write(Scalar number) override;
  void write(Device device) override;
  void write(const Generator& generator) override;
  void write(std::string_view text) override;
  void begin_call(const TracedOperator& op) override;
  void end_call(ListRef<TensorList> results) override;
  void abandon_call() noexcept override;

  void drop_call() noexcept;
  int add_buffer(Buffer::Role role, const Tensor& tensor);
  int add_value(const Tensor& tensor, int buffer, std::int64_t offset);
  int add_view(const Tensor& view, const Tensor& source, int source_value);
  int add_result(const Tensor& result);
  void add_inputs(TensorList tensors);
  bool is_recorded() const;
  void prepare_write(std::size_t input, bool is_certain);
  void settle_writes();
  bool prepare_values();
  void finish_call();
  void finish_computed_call(const Tensor& result);

  Trace& trace_;
  const Draws& draws_;
  LazyValues lazy_;
  const char* refusal_ = nullptr;
  bool has_failed_call_ = false;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> sums_;
  std::vector<Backup> backups_;

  // Holding the tensors would change what autograd does in place. An address may be used again, but
  // only by a tensor that is made during the trace, which then takes over the entry.
  std::unordered_map<const TensorImpl*, int> values_;

  // The call in progress.
  struct PossibleWrite {
    std::size_t input;
    bool is_certain;
    std::uint32_t version;
    Tensor backup;
  };
  Call call_;
  std::vector<Tensor> tensors_;
  std::vector<PossibleWrite> writes_;
  std::size_t draws_before_ = 0;
};

}  // namespace tessera::internal::jit
