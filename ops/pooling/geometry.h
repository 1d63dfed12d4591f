// The checked shapes and windows of a pooling.

#pragma once

#include <array>
#include <cstdint>

#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/pooling/window.h"

namespace tessera::internal::pooling {

// The dimensions of any pooling. Those that a tensor lacks have size 1.
inline constexpr int kBatch = 0;
inline constexpr int kChannels = 1;
inline constexpr int kDepth = 2;
inline constexpr int kHeight = 3;
inline constexpr int kWidth = 4;
inline constexpr int kRank = 5;

// As an operator takes them: each list has one value, or one for each of the `axes`.
struct WindowArguments {
  std::int64_t axes;
  IntList kernel_size;
  IntList stride;  // empty for kernel_size
  IntList padding;
  IntList dilation;
  bool ceil_mode;
};

// Throws unless `shape` is [C] or [N, C], followed by `axes` spatial sizes.
void check_rank(IntList shape, std::int64_t axes);

class Geometry {
 public:
  // Throws if the arguments do not suit an input of that shape.
  Geometry(IntList input_shape, const WindowArguments& arguments);

  // The number of spatial dimensions that the tensors have.
  std::int64_t axes() const { return axes_; }

  // `dim` is kDepth, kHeight or kWidth.
  const Axis& axis(int dim) const { return spatial_[dim - kDepth]; }

  IntList result_shape() const { return result_shape_; }

  // The elements of one channel of the input, or of its dimensions from `dim` inwards.
  std::int64_t plane_size(int dim = kDepth) const;

  // Whether a dilated window steps right over the input. Its axis then has no other window, so no
  // window of the pooling holds anything. Otherwise every window holds an element.
  bool misses_input() const;

  // A new result, which is channels last if `input` is a batch of such images or volumes.
  Tensor allocate_result(const Tensor& input, DType dtype) const;

  // A new gradient for an input of those sizes, with its order of dimensions in memory. Throws if
  // `grad_output` cannot be that of the result.
  Tensor allocate_gradient(const Tensor& grad_output, IntList sizes, IntList strides) const;

  // Throws unless `tensor` has the result's shape.
  void check_result_shape(const Tensor& tensor, const char* name) const;

 private:
  std::int64_t axes_;
  std::array<Axis, 3> spatial_;
  DimVector result_shape_;
};

}  // namespace tessera::internal::pooling
