// Makes several passes over each line of some tensors, while the line is in cache.
//
//   const Sweep<float> sweep({.output = y, .input = x}, dim);
//   sweep.for_each_block([&](SweepBlock<float>& block) {
//     PerLine<float> sums;
//     block.sum(sums, [&](const Panel<float>& panel, float* results) { ... });
//     block.write([&](const Panel<float>& panel) { ... });
//   });
//
// T is the type of the arithmetic. Operands of another dtype, or in a layout that is not the
// panel's, are copied a block at a time.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/ops/lines/block_memory.h"
#include "tessera/ops/lines/line_loop.h"
#include "tessera/ops/softmax/panel.h"
#include "tessera/ops/softmax/passes_cpu.h"

namespace tessera::internal {

template <typename T>
using PerLine = T[kMaxPanelLines];

// Any but `input` may be undefined.
struct SweepOperands {
  enum Slot : std::uint8_t { kOutput, kInput, kOther, kLabels, kLineValues };

  // These three have one shape, and form the panels.
  Tensor output = {};
  Tensor input = {};
  Tensor other = {};
  // These two have an element per line, and are only located.
  Tensor labels = {};
  Tensor line_values = {};
  // Whether `output` is new and contiguous, and the last pass writes it with `store_result` alone.
  bool may_stream = false;
};

template <typename T>
class SweepBlock;

template <typename T>
class Sweep {
 public:
  // `input` is not empty, and `dim` is wrapped.
  Sweep(const SweepOperands& operands, std::int64_t dim);

  const SoftmaxPasses<T>& passes() const { return passes_; }
  std::int64_t blocks() const { return loop_.blocks(height_); }

  void for_each_block(absl::FunctionRef<void(SweepBlock<T>&)> visit) const;

 private:
  friend class SweepBlock<T>;

  LineLoop loop_;
  const SoftmaxPasses<T>& passes_;
  std::int64_t length_;
  bool side_by_side_;
  std::int64_t height_;          // the lines of a block
  std::int64_t segment_length_;  // less than `length_` if a block is cut into several panels
  bool streams_ = false;
};

template <typename T>
class SweepBlock {
 public:
  using Fold = absl::FunctionRef<void(const Panel<T>& panel, T* results)>;
  using Write = absl::FunctionRef<void(const Panel<T>& panel)>;

  SweepBlock(const Sweep<T>& sweep, const LineLoop::Block& block);

  std::int64_t index() const { return block_.index; }
  std::int64_t lines() const { return block_.lines; }
  const StridedMatrix& operand(SweepOperands::Slot slot) const { return block_.operands[slot]; }

  // Adds up what `fold` gives for the panels of each line.
  void sum(T* results, Fold fold) const;

  // Finds the largest element of each line of `input`, and the sum of exp(input - largest).
  void sum_exps(T* largest, T* totals) const;

  // The last pass, which fills `output`.
  void write(Write pass) const;

  // The same after `sum_exps`, with its terms in `output` for `pass` to change.
  void rewrite_exps(const T* largest, Write pass) const;

 private:
  bool is_cut() const { return sweep_.segment_length_ < sweep_.length_; }
  bool is_in_place(SweepOperands::Slot slot) const;
  Panel<T> make_panel(std::int64_t start, bool with_output, BlockMemory& memory) const;
  void fold_segments(T* results, Fold fold, T (*combine)(const T*, std::int64_t)) const;
  void write_panel(const Panel<T>& panel, Write pass) const;

  const Sweep<T>& sweep_;
  const LineLoop::Block& block_;
  BlockMemory memory_;
  Panel<T> whole_;  // unless the block is cut
};

// Returns `f(T{})`, with T the type that arithmetic on a floating-point `dtype` is done in.
template <typename F>
auto with_compute_type(DType dtype, const F& f) {
  return dtype == DType::kFloat64 ? f(double{}) : f(float{});
}

}  // namespace tessera::internal
