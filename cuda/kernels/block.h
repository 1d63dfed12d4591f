// What the threads of a warp or a block do together. Every thread of it must make the call, and a
// block's size must be a multiple of the warp's.

#pragma once

#include <cstddef>
#include <cstring>

#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/warp_size.h"

#ifndef __CUDACC_RTC__  // fused kernels include this header, and NVRTC takes no host functions
#include "tessera/cuda/kernels/launch.h"
#endif

namespace tessera::internal::cuda {

inline constexpr unsigned kFullWarp = 0xffffffffU;

// The block's LaunchConfig::shared_bytes, from `byte_offset` on. The start is aligned for packs.
template <typename T>
TESSERA_INLINE T* shared_memory(std::size_t byte_offset = 0) {
#ifdef TESSERA_CUDA_STAND_IN
  unsigned char* const shared_bytes = cuda_stand_in::shared_memory();
#else
  extern __shared__ __align__(kPackBytes) unsigned char shared_bytes[];
#endif
  return reinterpret_cast<T*>(shared_bytes + byte_offset);
}

TESSERA_INLINE int thread_in_block() {
  return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
}

TESSERA_INLINE int block_size() { return static_cast<int>(blockDim.x * blockDim.y * blockDim.z); }

// Passes each 32-bit word of `value` through `shuffle_word`.
template <typename T, typename Shuffle>
TESSERA_INLINE T shuffle_words(T value, Shuffle shuffle_word) {
  constexpr int kWords = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);
  unsigned words[kWords] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = shuffle_word(words[i]);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

// CUDA's shuffles for any plain struct. Each `width` lanes, a power of two, form a group.
template <typename T>
TESSERA_INLINE T shuffle(T value, int lane, int width = kWarpSize) {
  return shuffle_words(value, [=](unsigned x) { return __shfl_sync(kFullWarp, x, lane, width); });
}

template <typename T>
TESSERA_INLINE T shuffle_xor(T value, int mask) {
  return shuffle_words(value, [=](unsigned x) { return __shfl_xor_sync(kFullWarp, x, mask); });
}

template <typename T>
TESSERA_INLINE T shuffle_up(T value, unsigned delta, int width = kWarpSize) {
  return shuffle_words(value,
                       [=](unsigned x) { return __shfl_up_sync(kFullWarp, x, delta, width); });
}

struct Plus {
  template <typename T>
  TESSERA_INLINE T operator()(T a, T b) const {
    return a + b;
  }
};

// Combines the values of each group of `width` lanes, in a fixed order. All get the result, with
// the same bits if `combine` commutes.
template <typename T, typename Combine = Plus>
TESSERA_INLINE T warp_reduce(T value, Combine combine = {}, int width = kWarpSize) {
#pragma unroll
  for (int mask = kWarpSize / 2; mask > 0; mask /= 2) {
    if (mask < width) value = combine(value, shuffle_xor(value, mask));
  }
  return value;
}

template <typename T>
inline constexpr std::size_t kBlockReduceBytes = kWarpSize * sizeof(T);

// The same for the block. `scratch` is kBlockReduceBytes<T> of shared memory, which the next call
// may use again.
template <typename T, typename Combine = Plus>
TESSERA_INLINE T block_reduce(T value, T identity, T* scratch, Combine combine = {}) {
  const int warps = block_size() / kWarpSize;
  const int lane = thread_in_block() % kWarpSize;
  value = warp_reduce(value, combine);
  if (warps == 1) return value;
  if (lane == 0) scratch[thread_in_block() / kWarpSize] = value;
  __syncthreads();
  value = lane < warps ? scratch[lane] : identity;
  __syncthreads();
  return warp_reduce(value, combine);
}

}  // namespace tessera::internal::cuda
