// The order in which the outer-product kernels take the blocks of `b`: down the columns, then along
// the rows, then along the batch. Only `cpu_srcs` include this.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/outer_tile_cpu.h"
#include "tessera/ops/linalg/gemm/plan.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

struct Block {
  std::int64_t position = 0;
  std::int64_t row = 0;
  std::int64_t col = 0;
  std::int64_t depth = 0;
  std::int64_t cols = 0;
  StridedMatrix a = {};  // the columns that it is multiplied by
  StridedMatrix b = {};
};

// Moves on to the next block, or from an empty one to the first. Returns false after the last.
inline bool advance(Block& block, const Gemm& product, const Plan& plan, const BatchAxis& repeat) {
  block.row += block.depth;
  if (block.row == product.k) {
    block.row = 0;
    block.col += block.cols;
  }
  if (block.col == product.n) {
    block.col = 0;
    if (++block.position == repeat.size) return false;
  }
  block.depth = next_piece(product.k - block.row, plan.depth);
  if (block.row == 0) {
    const std::int64_t left = product.n - block.col;
    block.cols = at_most(round_up(next_piece(left, plan.width), plan.tile_cols), left);
  }
  block.a = product.a.moved(block.position * repeat.a).from(0, block.row);
  block.b = product.b.moved(block.position * repeat.b).from(block.row, block.col);
  return true;
}

// Calls `multiply(block, epilogue, upcoming)` for each block of a product that is not empty.
template <typename T, typename Multiply>
TESSERA_INLINE void for_each_block(const Gemm& product, const Plan& plan, const BatchAxis& repeat,
                                   const Multiply& multiply) {
  Epilogue<T> first(product);
  Block next;
  for (bool more = advance(next, product, plan, repeat); more;) {
    const Block block = next;
    more = advance(next, product, plan, repeat);
    Upcoming upcoming;
    // The hardware follows a sweep along the rows of an unpacked `b`.
    if (more && (plan.pack_b || next.position > block.position)) {
      upcoming.blocks.set(Upcoming::kB, {next.b, next.depth, next.cols});
    }
    Epilogue<T> epilogue = block.row == 0 ? first : first.accumulating();
    if (block.row + block.depth == product.k) epilogue.activation = plan.activation;
    multiply(block, epilogue, upcoming);
    if (next.position > block.position) first.step(repeat);
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
