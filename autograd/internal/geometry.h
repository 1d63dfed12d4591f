// A tensor's metadata without its elements: what a graph remembers when it needs no more.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// The accessors are Tensor's, so a derivative formula reads the same for both.
class Geometry {
 public:
  Geometry() = default;
  explicit Geometry(const Tensor& tensor);

  bool defined() const { return dim_ >= 0; }
  std::int64_t dim() const { return dim_; }
  std::int64_t numel() const;
  IntList sizes() const { return {values(), static_cast<std::size_t>(dim_)}; }
  IntList strides() const { return {values() + dim_, static_cast<std::size_t>(dim_)}; }
  std::int64_t size(std::int64_t dim) const { return sizes()[dim < 0 ? dim + dim_ : dim]; }
  std::int64_t stride(std::int64_t dim) const { return strides()[dim < 0 ? dim + dim_ : dim]; }
  std::int64_t storage_offset() const { return offset_; }
  bool is_contiguous() const { return contiguous_; }
  DType dtype() const { return options_.dtype; }
  Device device() const { return options_.device; }
  TensorOptions options() const { return options_; }

 private:
  // Every operator's wrapper includes this header, and an InlinedVector would double its compile
  // time.
  static constexpr std::int64_t kInlineDims = 4;

  const std::int64_t* values() const { return dim_ <= kInlineDims ? few_ : many_.data(); }

  std::int64_t few_[2 * kInlineDims] = {};  // sizes, then strides
  std::vector<std::int64_t> many_;
  std::int64_t offset_ = 0;
  std::int32_t dim_ = -1;
  TensorOptions options_;
  bool contiguous_ = true;
};

// A new tensor without gaps that has the shape, dtype and order of dimensions of `like`.
Tensor allocate_like(const Geometry& like);
Tensor allocate_zeros_like(const Geometry& like);

}  // namespace tessera::internal
