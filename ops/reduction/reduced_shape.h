// The shapes that go into and come out of a reduction.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/shape.h"
#include "tessera/core/list.h"

namespace tessera::internal {

class ReducedShape {
 public:
  // An empty `dim` means every dimension. Throws if one is out of range or repeated. Refers to
  // `sizes`, which the caller keeps.
  explicit ReducedShape(IntList sizes, IntList dim = {}, bool keepdim = false)
      : sizes_(sizes),
        mask_(dim.empty() ? ~std::uint64_t{0} : dim_mask(dim, std::ssize(sizes))),
        keepdim_(keepdim) {
    for (std::size_t d = 0; d < sizes.size(); ++d) {
      if (is_reduced(d)) count_ *= sizes[d];
      if (is_in_result(d)) result_sizes_.push_back(is_reduced(d) ? 1 : sizes[d]);
    }
  }

  IntList sizes() const { return sizes_; }
  IntList result_sizes() const { return result_sizes_; }

  bool is_reduced(std::size_t d) const { return ((mask_ >> d) & 1U) != 0; }
  bool is_in_result(std::size_t d) const { return keepdim_ || !is_reduced(d); }

  // The elements that are combined into each element of the result.
  std::int64_t count() const { return count_; }

 private:
  IntList sizes_;
  std::uint64_t mask_;
  bool keepdim_;
  std::int64_t count_ = 1;
  DimVector result_sizes_;
};

}  // namespace tessera::internal
