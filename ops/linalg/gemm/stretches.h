// The order in which a thread takes the columns of a thin product.
//
// A recurrent layer multiplies by the same weights at each step. If a thread's share of them is a
// few times its second-level cache, reading from start to end evicts every line just before it is
// needed again. So the share is cut into stretches, and each product takes them in the opposite
// order to the last. No element's arithmetic changes.

#pragma once

#include <cstdint>

#include "tessera/ops/linalg/gemm/plan.h"
#include "tessera/ops/linalg/gemm/summation.h"

namespace tessera::internal::matrix_product {

class Stretches {
 public:
  // Of the part `whole` of `product`.
  Stretches(const Gemm& product, const Plan& plan, const Rectangle& whole);

  template <typename Compute>
  void for_each(const Compute& compute) const {
    for (std::int64_t i = 0; i < count_; ++i) compute(at(backwards_ ? count_ - 1 - i : i));
  }

 private:
  Rectangle at(std::int64_t i) const;

  Rectangle whole_;
  std::int64_t width_;
  std::int64_t count_ = 1;
  bool backwards_ = false;
};

}  // namespace tessera::internal::matrix_product
