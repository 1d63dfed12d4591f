// The loops behind pick.h.

#pragma once

#include <cstddef>
#include <cstdint>

namespace tessera::internal::resize {

// The widest permute of bytes that every instruction set has.
inline constexpr int kShuffleBytes = 16;

// The next bytes of a row, which all lie in one window of the source.
struct Shuffle {
  std::uint8_t order[kShuffleBytes];
  std::int64_t window;
};

// How to make a row of `count` pixels. There are shuffles if they can do all of it; the last may
// overlap the one before.
struct PickRow {
  const std::int64_t* offsets;  // of each pixel in the source, in bytes
  const Shuffle* shuffles;
  std::int64_t count;
  std::int64_t pixel_bytes;
};

struct PickKernels {
  void (*pick)(const PickRow& row, const std::byte* from, std::byte* to);
  // Copies whole cache lines around the cache. `fence` follows the last.
  void (*stream)(const std::byte* from, std::byte* to, std::int64_t bytes);
  void (*fence)();
};

template <typename Isa>
PickKernels pick_kernels_cpu(Isa, const PickRow& row);

}  // namespace tessera::internal::resize
