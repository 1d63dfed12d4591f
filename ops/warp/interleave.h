// Converting between planes, which hold one channel each, and pixels, which hold `kWidth` channels
// side by side. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {

// The widths of pixel that kernels compute on: a whole vector, or enough for RGB and RGBA.
template <typename T>
inline constexpr int kWidePixel = math::Vec<T>::kLanes;
template <typename T>
inline constexpr int kNarrowPixel = kWidePixel<T> < 4 ? kWidePixel<T> : 4;

// A block of `kWidth` of these holds whole pixels. From 4 on, it is square.
template <typename T, int kWidth>
using BlockRow = math::Vec < T,
      kWidth<4 ? math::Vec<T>::kLanes : kWidth>;

// Number the lanes of `a`, `b` and `c` in order. Each lane of the result comes from the one of them
// whose number there leaves `kRemainder` when divided by 3.
template <int kRemainder, typename V>
TESSERA_INLINE V blend_thirds(V a, V b, V c) {
  constexpr int kN = V::kLanes;
  const V ab = shuffle(a, b, [](int j) { return j % 3 == kRemainder ? j : kN + j; });
  return shuffle(ab, c, [](int j) { return (2 * kN + j) % 3 == kRemainder ? kN + j : j; });
}

template <int kChannel, typename V>
TESSERA_INLINE V plane_of_triples(const V (&block)[3]) {
  const V mixed = blend_thirds<kChannel>(block[0], block[1], block[2]);
  return shuffle(mixed, mixed, [](int i) { return (3 * i + kChannel) % V::kLanes; });
}

template <int kRow, typename V>
TESSERA_INLINE V row_of_triples(const V (&planes)[3]) {
  constexpr int kN = V::kLanes;
  constexpr int kFirst = kRow * kN;
  const V xy = shuffle(planes[0], planes[1],
                       [](int j) { return (kFirst + j) / 3 + ((kFirst + j) % 3 == 1 ? kN : 0); });
  return shuffle(xy, planes[2],
                 [](int j) { return (kFirst + j) % 3 == 2 ? kN + (kFirst + j) / 3 : j; });
}

// Turns a block of planes into a block of pixels if `kToPixels`, and otherwise back.
template <bool kToPixels, typename V, int kWidth>
TESSERA_INLINE void regroup(V (&block)[kWidth]) {
  if constexpr (kWidth == 2) {
    const V a = block[0];
    const V b = block[1];
    block[0] = kToPixels ? interleave_low(a, b) : even_lanes(a, b);
    block[1] = kToPixels ? interleave_high(a, b) : odd_lanes(a, b);
  } else if constexpr (kWidth == 3) {
    const V old[3] = {block[0], block[1], block[2]};
    block[0] = kToPixels ? row_of_triples<0>(old) : plane_of_triples<0>(old);
    block[1] = kToPixels ? row_of_triples<1>(old) : plane_of_triples<1>(old);
    block[2] = kToPixels ? row_of_triples<2>(old) : plane_of_triples<2>(old);
  } else if constexpr (kWidth > 3) {
    transpose(block);
  }
}

// How far ahead each plane is prefetched. There are more streams than the processor follows well.
template <typename T>
inline constexpr std::int64_t kPrefetchElements = 256 / sizeof(T);

// Some channels of a run of pixels, in any layout.
template <typename T>
struct Planes {
  T* data;
  std::int64_t channels;
  std::int64_t channel_stride;
  std::int64_t stride = 1;  // from one pixel to the next
};

// The part of `interleave` for channels that lie side by side already. Returns how far it got.
template <int kWidth, typename T>
TESSERA_INLINE std::int64_t copy_pixels(Planes<const T> from, std::int64_t count, T* pixels,
                                        std::int64_t pitch) {
  using V = BlockRow<T, kWidth>;
  std::int64_t i = 0;
  if (from.channels >= kWidth) {
    for (; i < count; ++i) {
      __builtin_memcpy(pixels + i * pitch, from.data + i * from.stride, kWidth * sizeof(T));
    }
  } else if (kWidth >= 4 && from.stride == from.channels) {
    // Such as RGB. A load reaches into the pixels that follow, so the last few are left.
    for (const auto is_own = V::first(from.channels); (count - i) * from.stride >= kWidth; ++i) {
      select(is_own, V::load(from.data + i * from.stride), 0).store(pixels + i * pitch);
    }
  }
  return i;
}

// Writes `count` pixels, `pitch` elements apart. Channels that `from` lacks become zero.
template <int kWidth, typename T>
[[gnu::noinline]] void interleave(Planes<const T> from, std::int64_t count, T* pixels,
                                  std::int64_t pitch = kWidth) {
  using V = BlockRow<T, kWidth>;
  const std::int64_t row_pitch = kWidth < 4 ? V::kLanes : pitch;
  std::int64_t i = 0;
  if (from.stride <= 1 && (kWidth >= 4 || pitch == kWidth)) {
    for (; i + V::kLanes <= count; i += V::kLanes) {
      V block[kWidth];
#pragma GCC unroll 16
      for (int c = 0; c < kWidth; ++c) {
        block[c] = 0;
        if (c >= from.channels) continue;
        const T* const plane = from.data + c * from.channel_stride;
        __builtin_prefetch(plane + i + kPrefetchElements<T>);
        block[c] = from.stride == 1 ? V::load(plane + i) : V(*plane);
      }
      regroup<true>(block);
#pragma GCC unroll 16
      for (int row = 0; row < kWidth; ++row) block[row].store(pixels + i * pitch + row * row_pitch);
    }
  } else if (from.channel_stride == 1) {
    i = copy_pixels<kWidth>(from, count, pixels, pitch);
  }
  for (; i < count; ++i) {
#pragma GCC unroll 4
    for (int c = 0; c < kWidth; ++c) {
      pixels[i * pitch + c] =
          c < from.channels ? from.data[c * from.channel_stride + i * from.stride] : T{0};
    }
  }
}

// Writes the channels that `to` has of `count` adjacent pixels. Its planes are contiguous.
template <int kWidth, typename T>
[[gnu::noinline]] void deinterleave(const T* pixels, std::int64_t count, Planes<T> to) {
  using V = BlockRow<T, kWidth>;
  std::int64_t i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes) {
    V block[kWidth];
#pragma GCC unroll 16
    for (int row = 0; row < kWidth; ++row) {
      block[row] = V::load(pixels + i * kWidth + row * V::kLanes);
    }
    regroup<false>(block);
#pragma GCC unroll 16
    for (int c = 0; c < kWidth; ++c) {
      if (c >= to.channels) break;
      T* const plane = to.data + c * to.channel_stride;
      if (kWidth >= 4) __builtin_prefetch(plane + i + kPrefetchElements<T>);
      block[c].store(plane + i);
    }
  }
  for (; i < count; ++i) {
    for (int c = 0; c < kWidth && c < to.channels; ++c) {
      to.data[c * to.channel_stride + i] = pixels[i * kWidth + c];
    }
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
