// Feeds a row kernel from tensors of any layout and dtype, on all threads.

#pragma once

#include <cstdint>

#include "tessera/core/internal/strided_loop.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal {

// As the gradient of a sum does.
inline bool repeats_one_element(const Tensor& tensor) {
  TensorImpl& impl = impl_of(tensor);
  for (std::int32_t d = 0; d < impl.dim; ++d) {
    if (impl.sizes()[d] != 1 && impl.strides()[d] != 0) return false;
  }
  return impl.numel > 0;
}

class RowLoop {
 public:
  // The kernel writes elements of `write_as`.
  RowLoop(const Tensor& output, DType write_as);
  RowLoop(const RowLoop&) = delete;
  RowLoop& operator=(const RowLoop&) = delete;

  // The kernel's arguments, in order. A tensor broadcasts to the output and outlives the loop.
  void add_constant(Scalar value, DType read_as);
  void add_tensor(const Tensor& tensor, DType read_as);

  // A fresh output shares memory with no argument. A loop runs once.
  void run(RowKernel kernel, bool is_fresh);

 private:
  static constexpr int kMaxOperands = kMaxPointwiseArguments + 1;

  bool is_one_row() const;
  void run_one_row(RowKernel kernel) const;
  void run_tiles(RowKernel kernel);
  void run_on_copies(RowKernel kernel);
  void run_tile(RowKernel kernel, const StridedLoop& loop, const StridedLoop::Tile& tile,
                std::int64_t widest) const;

  // The bytes of the widest element among the operands. One that is converted counts as a double.
  std::int64_t widest_element() const;

  Row row_;  // holds the constants
  int arguments_ = 0;
  std::int64_t constants_[kMaxPointwiseArguments];

  // The output, then the arguments that are not constant.
  int operands_ = 1;
  const Tensor* tensors_[kMaxOperands];
  DType kernel_dtypes_[kMaxOperands];
  int positions_[kMaxOperands];
};

}  // namespace tessera::internal
