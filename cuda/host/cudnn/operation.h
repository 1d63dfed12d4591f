// A convolution whose descriptors have been checked, and its arithmetic.

#pragma once

#include <cudnn.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace cuda_stand_in::cudnn {

// An image has a depth of 1.
struct Operand {
  std::int64_t numel() const;
  std::size_t bytes() const;  // from its first element to its last

  cudnnDataType_t type;
  std::int64_t id;
  std::int64_t alignment;
  std::array<std::int64_t, 5> sizes;
  std::array<std::int64_t, 5> strides;
};

inline constexpr int kX = 0;
inline constexpr int kW = 1;
inline constexpr int kY = 2;

struct Operation {
  std::int64_t groups() const { return operands[kX].sizes[1] / operands[kW].sizes[1]; }
  cudnnDataType_t type() const { return operands[kX].type; }

  int result;  // kX, kW or kY
  std::array<Operand, 3> operands;
  cudnnDataType_t compute_type;
  bool flips;
  std::array<std::int64_t, 3> stride;
  std::array<std::int64_t, 3> padding;
  std::array<std::int64_t, 3> far_padding;
  std::array<std::int64_t, 3> dilation;
  double alpha;
  double beta;
};

// How an engine departs from a sum that is rounded once.
struct Inaccuracy {
  int input_digits = 0;       // if positive, the binary digits that float32 inputs keep
  double leak = 0;            // this share of the largest sum is added to every one
  bool rounds_away = false;   // a float32 result is the further of its two neighbours
  bool rounds_early = false;  // a sum is rounded before the result that was there is added
};

// result = alpha * convolution + beta * result. With a beta of 0 the result is not read.
void compute(const Operation& operation, const std::array<void*, 3>& data, Inaccuracy inaccuracy);

}  // namespace cuda_stand_in::cudnn
