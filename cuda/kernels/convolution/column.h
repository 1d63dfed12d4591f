// What the kernels for depthwise convolutions of images have in common. A thread works on a column
// of a few pixels and one column of the filter at a time. It loads all the pixels under those at
// once, and uses each for every tap that meets it.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/convolution/axis.h"
#include "tessera/cuda/kernels/visit.h"

namespace tessera::internal::cuda::convolution {

inline constexpr int kDown = 1;
inline constexpr int kAcross = 2;

// The blocks on a multiprocessor, which leave a thread the registers for its pixels.
inline constexpr int kColumnBlocks = 3;

// How a band of kRows rows of y meets the rows of x, or with `kTransposed` the other way round.
template <int kFilterHeight, int kStride, bool kTransposed>
struct Band {
  static constexpr int kHeight = kFilterHeight;
  static constexpr int kRows = 8;
  static constexpr int kLead = (kHeight - 1) / kStride;
  static constexpr int kSources =
      kTransposed ? kRows / kStride + kLead : (kRows - 1) * kStride + kHeight;

  // Bands of x are counted from the padding's phase, so that they all meet y in the same way.
  static constexpr int first_row(int band, int padding) {
    return band * kRows - (kTransposed ? padding % kStride : 0);
  }

  static constexpr int first_source(int band, int padding) {
    return kTransposed ? band * (kRows / kStride) + padding / kStride - kLead
                       : band * kRows * kStride - padding;
  }

  // Negative if there is none.
  static constexpr int source_of(int row, int tap) {
    if (!kTransposed) return row * kStride + tap;
    return (row - tap) % kStride == 0 ? (row - tap) / kStride + kLead : -1;
  }
};

// kCount rows of a plane, some of which may lie outside it.
template <int kCount>
class RowRange {
 public:
  TESSERA_INLINE RowRange(int first, int rows, int stride) : first_(first), rows_(rows) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) offsets_[i] = ::min(::max(first + i, 0), rows - 1) * stride;
  }

  TESSERA_INLINE bool has(int i) const { return is_inside(first_ + i, rows_); }

  // Zero outside. The loads do not depend on that, and so are all in flight together.
  template <typename T>
  TESSERA_INLINE void load(const T* column, float (&pixels)[kCount]) const {
    T loaded[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) loaded[i] = column[offsets_[i]];
#pragma unroll
    for (int i = 0; i < kCount; ++i) pixels[i] = cast<float>(loaded[i]);
    if (has(0) && has(kCount - 1)) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) pixels[i] = has(i) ? pixels[i] : 0;
  }

 private:
  int first_;
  int rows_;
  unsigned offsets_[kCount];
};

// Calls `f.operator()<T, kHeight, kStride>()` and returns true, if there are kernels for `call`.
template <typename F>
bool visit_columns(const Call& call, const F& f) {
  constexpr std::int64_t kWidestFilter = 128;  // whose sums need no compensation
  const bool is_image = call.x.size(2) == 1 && call.y.size(2) == 1 && call.w.size(2) == 1 &&
                        call.windows[0].padding == 0;
  if (!call.x.is_floating_point() || call.x.dtype() == DType::kFloat64 || !is_image ||
      call.w.size(0) != call.groups || call.w.size(1) != 1 || call.windows[kDown].dilation != 1 ||
      call.w.size(2 + kAcross) > kWidestFilter || !is_narrow(call)) {
    return false;
  }
  const auto with = [&]<int kHeight, int kStride>() {
    if (call.w.size(2 + kDown) != kHeight || call.windows[kDown].stride != kStride) return false;
    visit_floating(call.x.dtype(), [&]<typename T>(T) {
      if constexpr (!std::is_same_v<T, double>) f.template operator()<T, kHeight, kStride>();
    });
    return true;
  };
  return with.template operator()<3, 1>() || with.template operator()<3, 2>() ||
         with.template operator()<5, 1>() || with.template operator()<5, 2>() ||
         with.template operator()<7, 1>();
}

}  // namespace tessera::internal::cuda::convolution
