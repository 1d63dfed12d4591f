// Rows of images are often shorter than two vectors, so each kind of copy has its whole loop here
// rather than a call per row. Only the size of an element matters.

#include "tessera/ops/convolution/patch_cpu.h"

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::conv {
namespace {

using math::Vec;

TESSERA_INLINE std::int64_t clamp_lanes(std::int64_t count, std::int64_t lanes) {
  return count < 0 ? 0 : (count < lanes ? count : lanes);
}

template <typename T>
TESSERA_INLINE void store_first(Vec<T> x, T* to, std::int64_t count, bool may_overrun) {
  may_overrun ? x.store(to) : x.store(to, count);
}

// A last vector that would stick out is moved back to overlap the one before it.
template <typename T>
TESSERA_INLINE void copy_run(T* to, const T* from, std::int64_t count, bool may_overrun) {
  using V = Vec<T>;
  if (count < V::kLanes) return store_first(V::load(from, count), to, count, may_overrun);
  const std::int64_t last = count - V::kLanes;
  for (std::int64_t i = 0; i < last; i += V::kLanes) V::load(from + i).store(to + i);
  V::load(from + last).store(to + last);
}

// Lanes kFirst, kFirst + 2, ... of `a` followed by `b`. With AVX2 the compiler would permute single
// lanes across the halves twice, which is slower than once within them and once in pairs.
template <int kFirst, typename T>
TESSERA_INLINE Vec<T> every_other(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(a) == 32 && sizeof(T) == 4) {
    const auto pairs = __builtin_bit_cast(Vec<double>, shuffle(a, b, [](int i) {
                                            return i / 4 * 4 + i % 4 / 2 * 8 + i % 2 * 2 + kFirst;
                                          }));
    return __builtin_bit_cast(Vec<T>,
                              shuffle(pairs, pairs, [](int i) { return i % 2 * 2 + i / 2; }));
  } else {
    return kFirst == 0 ? even_lanes(a, b) : odd_lanes(a, b);
  }
}

template <typename T>
TESSERA_INLINE void copy_every_other(T* to, const T* from, std::int64_t count, bool may_overrun) {
  using V = Vec<T>;
  if (count <= V::kLanes) {
    const V low = V::load(from, clamp_lanes(2 * count - 1, V::kLanes));
    const V high = V::load(from + V::kLanes, clamp_lanes(2 * count - 1 - V::kLanes, V::kLanes));
    return store_first(every_other<0>(low, high), to, count, may_overrun);
  }
  const std::int64_t last = count - V::kLanes;
  for (std::int64_t i = 0; i < last; i += V::kLanes) {
    every_other<0>(V::load(from + 2 * i), V::load(from + 2 * i + V::kLanes)).store(to + i);
  }
  const T* const tail = from + 2 * last - 1;
  every_other<1>(V::load(tail), V::load(tail + V::kLanes)).store(to + last);
}

// `even` and `odd` are in scratch space, which may be read a vector too far.
template <typename T>
TESSERA_INLINE void interleave(T* to, const T* even, const T* odd, std::int64_t count) {
  using V = Vec<T>;
  for (; count >= 2 * V::kLanes; count -= 2 * V::kLanes, to += 2 * V::kLanes) {
    interleave_low(V::load(even), V::load(odd)).store(to);
    interleave_high(V::load(even), V::load(odd)).store(to + V::kLanes);
    even += V::kLanes;
    odd += V::kLanes;
  }
  if (count == 0) return;
  interleave_low(V::load(even), V::load(odd)).store(to, clamp_lanes(count, V::kLanes));
  if (count <= V::kLanes) return;
  interleave_high(V::load(even), V::load(odd)).store(to + V::kLanes, count - V::kLanes);
}

// Turns `arrays` arrays of `length` elements into `length` arrays of `arrays` elements.
template <typename T>
[[gnu::noinline]] void transpose_arrays(T* to, std::int64_t to_stride, const T* from,
                                        std::int64_t from_stride, std::int64_t arrays,
                                        std::int64_t length, bool may_overrun) {
  using V = Vec<T>;
  for (std::int64_t i = 0; i < arrays; i += V::kLanes) {
    const std::int64_t height = clamp_lanes(arrays - i, V::kLanes);
    for (std::int64_t j = 0; j < length; j += V::kLanes) {
      const std::int64_t width = clamp_lanes(length - j, V::kLanes);
      const T* const source = from + i * from_stride + j;
      T* const target = to + j * to_stride + i;
      V square[V::kLanes];
      if (height == V::kLanes && width == V::kLanes) {
#pragma GCC unroll 16
        for (int k = 0; k < V::kLanes; ++k) square[k] = V::load(source + k * from_stride);
        math::transpose(square);
#pragma GCC unroll 16
        for (int k = 0; k < V::kLanes; ++k) square[k].store(target + k * to_stride);
        continue;
      }
#pragma GCC unroll 16
      for (int k = 0; k < V::kLanes; ++k) {
        square[k] = k < height ? V::load(source + k * from_stride, width) : V(0);
      }
      math::transpose(square);
      const bool whole = may_overrun || height == V::kLanes;
      for (int k = 0; k < width; ++k) store_first(square[k], target + k * to_stride, height, whole);
    }
  }
}

// The lines of one channel of a small patch, which are then worked out once for all channels.
struct LineTable {
  static constexpr std::int64_t kMostLines = 128;

  struct Offsets {
    std::int64_t to;
    std::int64_t from;
  };

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): filled up to `count`.
  [[gnu::noinline]] explicit LineTable(const PatchCopy& copy) {
    for (std::int64_t row = 0; row < copy.rows; ++row) {
      for (std::int64_t slice = 0; slice < copy.slices; ++slice) {
        const std::int64_t target = copy.to.slice_offset(slice);
        const std::int64_t source = copy.from.slice_offset(slice);
        if (target == kNoSlice || source == kNoSlice) continue;
        lines[count++] = {target + row * copy.to.row_stride, source + row * copy.from.row_stride};
      }
    }
  }

  Offsets lines[kMostLines];
  std::int64_t count = 0;
};

TESSERA_INLINE const Patch& image_of(const PatchCopy& copy) {
  return copy.to.slice_offsets != nullptr ? copy.to : copy.from;
}

// Whether the image's planes are so small that the hardware sees a copy run through its channels.
template <typename T>
TESSERA_INLINE bool has_small_planes(const PatchCopy& copy) {
  constexpr std::int64_t kSmallPlaneBytes = 2048;
  constexpr std::int64_t kFewestChannels = 2;
  return copy.channels >= kFewestChannels && copy.rows * copy.slices <= LineTable::kMostLines &&
         image_of(copy).channel_stride <= kSmallPlaneBytes / std::int64_t{sizeof(T)};
}

// Rows of one to two vectors of kLanes, which then overlap, move with no mask and no branch.
template <typename T, int kLanes = Vec<T>::kLanes>
void copy_small_planes(const PatchCopy copy) {
  if constexpr (kLanes > 1) {
    if (copy.cols < kLanes) return copy_small_planes<T, kLanes / 2>(copy);
  }
  using V = Vec<T, kLanes>;
  const LineTable table(copy);
  const std::int64_t count = table.count;
  const std::int64_t last = copy.cols - kLanes;
  for (std::int64_t channel = 0; channel < copy.channels; ++channel) {
    T* const to = static_cast<T*>(copy.to.data) + channel * copy.to.channel_stride;
    const T* const from =
        static_cast<const T*>(copy.from.data) + channel * copy.from.channel_stride;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto line = table.lines[i];
      V::load(from + line.from).store(to + line.to);
      V::load(from + line.from + last).store(to + line.to + last);
    }
  }
}

// Calls `move(to, from)` for each row of each slice of the first `channels` channels. The runs of a
// patch are too short for the hardware to learn, so those two channels on are asked for.
template <typename T, typename Move>
TESSERA_INLINE void for_each_line(const PatchCopy copy, std::int64_t channels, const Move& move) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  const bool to_image = copy.to.slice_offsets != nullptr;
  const Patch image = image_of(copy);
  const std::int64_t ahead = 2 * image.channel_stride;
  const std::int64_t run = image.col_stride <= 2 ? copy.cols * image.col_stride : 0;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t length = channel + 2 < channels ? run : 0;
    T* to = static_cast<T*>(copy.to.data) + channel * copy.to.channel_stride;
    const T* from = static_cast<const T*>(copy.from.data) + channel * copy.from.channel_stride;
    for (std::int64_t row = 0; row < copy.rows; ++row) {
      for (std::int64_t slice = 0; slice < copy.slices; ++slice) {
        const std::int64_t target = copy.to.slice_offset(slice);
        const std::int64_t source = copy.from.slice_offset(slice);
        if (target == kNoSlice || source == kNoSlice) continue;
        const T* const later = (to_image ? to + target : from + source) + ahead;
        for (std::int64_t i = 0; i < length; i += kLine) __builtin_prefetch(later + i);
        move(to + target, from + source);
      }
      to += copy.to.row_stride;
      from += copy.from.row_stride;
    }
  }
}

template <typename T>
void copy_patch(const PatchCopy& copy) {
  const std::int64_t channels = copy.channels;
  const std::int64_t cols = copy.cols;
  const std::int64_t to_step = copy.to.col_stride;
  const std::int64_t from_step = copy.from.col_stride;
  const std::int64_t odd_columns = copy.odd_columns;
  const bool may_overrun = copy.may_overrun;
  const bool to_pixels = copy.to.channel_stride == 1 && channels > 1;
  const bool from_pixels = copy.from.channel_stride == 1 && channels > 1;
  if (odd_columns != 0) {
    for_each_line<T>(copy, channels,
                     [&](T* to, const T* from) { interleave(to, from, from + odd_columns, cols); });
  } else if (to_step == 1 && from_step == 1 && cols <= 2 * Vec<T>::kLanes &&
             has_small_planes<T>(copy)) {
    copy_small_planes<T>(copy);
  } else if (to_step == 1 && from_step == 1) {
    for_each_line<T>(copy, channels,
                     [&](T* to, const T* from) { copy_run(to, from, cols, may_overrun); });
  } else if (to_pixels && from_pixels) {
    for_each_line<T>(copy, 1, [&](T* to, const T* from) {
      for (std::int64_t i = 0; i < cols; ++i) {
        copy_run(to + i * to_step, from + i * from_step, channels, may_overrun);
      }
    });
  } else if (to_step == 1 && from_pixels) {
    for_each_line<T>(copy, 1, [&](T* to, const T* from) {
      transpose_arrays(to, copy.to.channel_stride, from, from_step, cols, channels, may_overrun);
    });
  } else if (to_pixels && from_step == 1) {
    for_each_line<T>(copy, 1, [&](T* to, const T* from) {
      transpose_arrays(to, to_step, from, copy.from.channel_stride, channels, cols, may_overrun);
    });
  } else if (to_step == 1 && from_step == 2) {
    for_each_line<T>(copy, channels,
                     [&](T* to, const T* from) { copy_every_other(to, from, cols, may_overrun); });
  } else {
    for_each_line<T>(copy, channels, [&](T* to, const T* from) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < cols; ++i) {
        __builtin_memcpy(to + i * to_step, from + i * from_step, sizeof(T));
      }
    });
  }
}

}  // namespace

template <typename Isa>
void copy_patch_cpu(Isa, const PatchCopy& copy) {
  size_of(copy.to.dtype) == 4 ? copy_patch<float>(copy) : copy_patch<double>(copy);
}

template void copy_patch_cpu(ThisIsa, const PatchCopy&);

}  // namespace tessera::internal::conv
