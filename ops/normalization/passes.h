// Running a kernel over the tiles of a block.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/ops/normalization/plan.h"
#include "tessera/ops/normalization/tile_cpu.h"

namespace tessera::internal::normalization {

// The elements of the full-size tensors, which all have one dtype and the layout of the plan.
struct Operands {
  DType dtype;
  void* input;
  void* grad;    // null in the forward pass
  void* output;  // may be `input` or `grad`, or null if nothing is written
  std::int64_t numel;
};

// T is the type that is computed in. Tiles of a dtype that the kernels lack go through a buffer.
// In both passes, `work` has the block's arrays, and the pass fills in the tile.
template <typename T>
class Passes {
 public:
  Passes(const Plan& plan, const Operands& operands);

  const TileKernels<T>& kernels() const { return kernels_; }

  // The fields of TileWork that follow from the plan. The rest are zero.
  TileWork<T> work_for(const Block& block) const;

  // Sets `work.sums` and `work.products`.
  void sum(TileKernel<T> kernel, const Block& block, const TileWork<T>& work) const;

  void write(TileKernel<T> kernel, const Block& block, const TileWork<T>& work) const;

  // A task calls this after its last `write`.
  void end_writes() const;

 private:
  class Tiling;

  void run(TileKernel<T> kernel, const Tiling& tiling, std::int64_t begin, std::int64_t end,
           TileWork<T> work, bool writes) const;
  void run_staged(TileKernel<T> kernel, TileWork<T>& work, std::int64_t offset, std::int64_t stride,
                  bool writes) const;

  const Plan& plan_;
  Operands operands_;
  TileKernels<T> kernels_;
  bool streams_;
};

extern template class Passes<float>;
extern template class Passes<double>;

}  // namespace tessera::internal::normalization
