#include "tessera/ops/convolution/depthwise_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::conv {
namespace {

using math::Vec;

enum class Fill : std::uint8_t {
  kWhole,
  kPartial,   // the one vector has `lanes` channels
  kSpilling,  // likewise, but a pixel's other lanes may read and spoil the pixels after it
};

// kPixels pixels share each vector of factors. A last whole vector that would stick out is moved
// back.
template <int kPixels, int kVectors, Fill kFill, typename T>
TESSERA_INLINE void channel_tile(const ChannelProduct& product, std::int64_t pixel,
                                 std::int64_t channel, std::int64_t lanes) {
  using V = Vec<T>;
  const std::int64_t count = kFill == Fill::kWhole ? V::kLanes : lanes;
  const std::int64_t moved = kFill == Fill::kPartial ? lanes : V::kLanes;
  constexpr std::int64_t kLast = std::int64_t{kVectors - 1} * V::kLanes;
  const std::int64_t fitting = product.channels - channel - V::kLanes;
  const std::int64_t last = kFill == Fill::kWhole ? (fitting < kLast ? fitting : kLast) : 0;
  V sums[kPixels][kVectors];
  const auto for_each_sum = [&](const auto& f) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) f(sums[i][j], i, j + 1 < kVectors ? j * V::kLanes : last);
    }
  };

  for_each_sum([](V& sum, int, std::int64_t) __attribute__((always_inline)) { sum = 0; });
  const std::int64_t stride = product.input_stride;
  for (std::int64_t start = 0; start < product.start_count; ++start) {
    const T* factors =
        static_cast<const T*>(product.factors) + product.starts[start].factor + channel;
    const T* input = static_cast<const T*>(product.input) + product.starts[start].input +
                     pixel * stride + channel;
    for (std::int64_t left = product.run; left > 0; --left) {
      for_each_sum([&](V& sum, int i, std::int64_t j) __attribute__((always_inline)) {
        sum = fma(V::load(factors + j, count), V::load(input + i * stride + j, moved), sum);
      });
      factors += product.step.factor;
      input += product.step.input;
    }
  }

  if (const T* const addend = static_cast<const T*>(product.addend)) {
    for_each_sum([&](V& sum, int, std::int64_t j) __attribute__((always_inline)) {
      sum += V::load(addend + channel + j, count);
    });
  }
  const std::int64_t output_stride = product.output_stride;
  T* const output = static_cast<T*>(product.output) + pixel * output_stride + channel;
  for_each_sum([&](V& sum, int i, std::int64_t j) __attribute__((always_inline)) {
    sum.store(output + i * output_stride + j, moved);
  });
}

// Tiles of up to kMostVectors. The narrow ones come first, so that a ragged end falls to one of
// several vectors. Those may overlap, since a tile reads its addend before it writes.
template <int kPixels, int kMostVectors, typename T, int kVectors = 1>
TESSERA_INLINE void channel_tiles(const ChannelProduct& product, std::int64_t pixel,
                                  std::int64_t channel = 0) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  if (kVectors == 1 && product.channels < kLanes) {
    return channel_tile<kPixels, 1, Fill::kPartial, T>(product, pixel, 0, product.channels);
  }
  if constexpr (kVectors < kMostVectors) {
    if (((product.channels + kLanes - 1) / kLanes & kVectors) != 0) {
      channel_tile<kPixels, kVectors, Fill::kWhole, T>(product, pixel, channel, 0);
      channel += kVectors * kLanes;
    }
    channel_tiles<kPixels, kMostVectors, T, 2 * kVectors>(product, pixel, channel);
  } else {
    for (; channel < product.channels; channel += kVectors * kLanes) {
      channel_tile<kPixels, kVectors, Fill::kWhole, T>(product, pixel, channel, 0);
    }
  }
}

template <typename T>
void multiply(const ChannelProduct product) {
  constexpr int kPixels = 4;
  constexpr int kNarrowPixels = 8;
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  std::int64_t pixel = 0;
  // Whole vectors move faster than parts. What they spoil is written afterwards.
  if (product.channels < kLanes && product.output_stride == product.channels &&
      product.input_stride >= product.channels) {
    const std::int64_t end = product.pixels - (kLanes - 1) / product.channels;
    for (; pixel + kNarrowPixels <= end; pixel += kNarrowPixels) {
      channel_tile<kNarrowPixels, 1, Fill::kSpilling, T>(product, pixel, 0, product.channels);
    }
  }
  // A single vector of channels needs as many pixels to keep the multipliers busy.
  for (; product.channels == kLanes && pixel + kNarrowPixels <= product.pixels;
       pixel += kNarrowPixels) {
    channel_tile<kNarrowPixels, 1, Fill::kWhole, T>(product, pixel, 0, 0);
  }
  for (; pixel + kPixels <= product.pixels; pixel += kPixels) {
    channel_tiles<kPixels, 2, T>(product, pixel);
  }
  for (; pixel < product.pixels; ++pixel) channel_tiles<1, 4, T>(product, pixel);
}

}  // namespace

template <typename Isa>
void multiply_cpu(Isa, const ChannelProduct& product) {
  product.dtype == DType::kFloat32 ? multiply<float>(product) : multiply<double>(product);
}

template void multiply_cpu(ThisIsa, const ChannelProduct&);

}  // namespace tessera::internal::conv
