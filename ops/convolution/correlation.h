// The one problem that every convolution is brought to. Along each of three axes,
//
//   output[row, position * phases + phase] = bias[row] +
//       the sum over channels, and over the taps of that phase, of
//       weights[row, channel, tap] * input[channel, position * step + tap.offset]
//
// for each image of the batch and each group. An ordinary convolution has one phase, and a
// transposed one has a step of 1. A tap that falls outside the input adds nothing.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "tessera/core/tensor.h"
#include "tessera/ops/convolution/window.h"

namespace tessera::internal::conv {

// Signals and images get axes of length 1 in front.
inline constexpr int kAxes = 3;
inline constexpr int kZ = 0;
inline constexpr int kY = 1;
inline constexpr int kX = 2;

inline void* advance(const void* data, DType dtype, std::int64_t elements) {
  return static_cast<std::byte*>(const_cast<void*>(data)) + elements * size_of(dtype);
}

struct Image {
  void* data;
  DType dtype;
  std::int64_t batch_stride;
  std::int64_t channel_stride;
  std::array<std::int64_t, kAxes> sizes;
  std::array<std::int64_t, kAxes> strides;
};

struct Weights {
  void* data;
  DType dtype;
  std::int64_t group_stride;
  std::int64_t row_stride;
  std::int64_t channel_stride;
};

struct Tap {
  std::int64_t offset = 0;
  std::int64_t phase = 0;
  std::int64_t weight = 0;  // this axis's share of the offset in Weights::data
};

struct Axis {
  // The positions, counted from `first`, at which `tap` falls inside an input of `size`.
  Interval<std::int64_t> reach(const Tap& tap, std::int64_t size) const {
    return inside(first * step + tap.offset, step, count, size);
  }

  // The indices in `taps` of those of one phase.
  Interval<std::int64_t> taps_of(std::int64_t phase) const;

  // Cuts the positions into stretches, in which each tap is inside throughout or outside
  // throughout. `part` is one of them, without the taps that are outside.
  std::vector<Interval<std::int64_t>> stretches(std::int64_t size) const;
  Axis part(Interval<std::int64_t> stretch, std::int64_t size) const;

  std::int64_t first = 0;  // the positions are [first, first + count)
  std::int64_t count = 1;
  std::int64_t step = 1;
  std::int64_t phases = 1;
  absl::InlinedVector<Tap, 8> taps = {Tap{}};  // by phase, and evenly spaced within each
};

// A place in Axis::taps for each axis.
using TapIndex = std::array<std::int64_t, kAxes>;

struct Correlation {
  template <typename Visit>
  void for_each_tap(const Visit& visit) const {
    for (std::int64_t z = 0; z < std::ssize(axes[kZ].taps); ++z) {
      for (std::int64_t y = 0; y < std::ssize(axes[kY].taps); ++y) {
        for (std::int64_t x = 0; x < std::ssize(axes[kX].taps); ++x) visit(TapIndex{z, y, x});
      }
    }
  }

  std::int64_t weight_of(const TapIndex& tap) const {
    return axes[kZ].taps[tap[kZ]].weight + axes[kY].taps[tap[kY]].weight +
           axes[kX].taps[tap[kX]].weight;
  }

  std::int64_t taps() const {
    return std::ssize(axes[kZ].taps) * std::ssize(axes[kY].taps) * std::ssize(axes[kX].taps);
  }
  // The phases of all axes are numbered together, with x the fastest.
  std::int64_t phases() const { return axes[kZ].phases * axes[kY].phases * axes[kX].phases; }
  std::array<std::int64_t, kAxes> phase(std::int64_t number) const {
    const std::int64_t rest = number / axes[kX].phases;
    return {rest / axes[kY].phases, rest % axes[kY].phases, number % axes[kX].phases};
  }

  std::int64_t positions() const {
    return batch * axes[kZ].count * axes[kY].count * axes[kX].count;
  }
  double multiplications() const {
    return static_cast<double>(positions()) *
           static_cast<double>(groups * rows * channels * taps());
  }

  // Whether some tap falls outside the input at some position.
  bool reads_padding() const;

  DType dtype;  // of the arithmetic
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t rows;      // output channels per group
  std::int64_t channels;  // input channels per group
  Image input;
  Image output;
  Weights weights;
  const void* bias = nullptr;  // an array of `dtype`
  std::array<Axis, kAxes> axes;
};

// The arguments of a convolution, with one value per spatial dimension in each list.
struct Geometry {
  IntList stride;
  IntList padding;
  IntList dilation;
  std::int64_t groups;
  bool transposed = false;
};

// The tensors are batched and not empty, and their shapes agree.
Correlation make_correlation(const Tensor& input, const Tensor& weight, const Tensor& output,
                             const Geometry& geometry);

}  // namespace tessera::internal::conv
