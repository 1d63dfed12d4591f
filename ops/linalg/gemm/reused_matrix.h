// The `b` of many small products, such as the weights of a recurrent layer. If that pays, it is
// packed once into the panels that the outer-product kernel reads in place.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/internal/allocator.h"
#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal {

class ReusedMatrix {
 public:
  // About how many products there are, and how many rows each has.
  struct Uses {
    std::int64_t products;
    std::int64_t rows;
  };

  // `b` is k by n, has a dtype that arithmetic is done in, and outlives this.
  ReusedMatrix(const StridedMatrix& b, std::int64_t k, std::int64_t n, Uses uses);

  // c = addend + a @ b for `m` rows, as in Gemm.
  void multiply(std::int64_t m, const StridedMatrix& a, const StridedMatrix& c,
                const StridedMatrix& addend = {}) const;

 private:
  StridedMatrix panel(std::int64_t index) const;

  StridedMatrix b_;
  std::int64_t k_;
  std::int64_t n_;
  std::int64_t width_;  // of a panel
  std::optional<Scratch> panels_;
};

}  // namespace tessera::internal
