// PTX's wgmma, for 16-bit floats. The four warps of a warpgroup multiply together, 16 rows each,
// and go on while the tensor cores work. Registers hold what they would for `mma.sync`.
//
//   begin_products(sums);
//   start_product<T>(sums, left, right);
//   commit_products();
//   await_products<0>(sums);

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/warpgroups/ring.h"

namespace tessera::internal::cuda {

inline constexpr int kWarpgroupThreads = 4 * kWarpSize;

// The depth of one product.
inline constexpr int kProductDepth = 16;

// The thread's warpgroup, in a way that the compiler knows to be the same in all lanes.
TESSERA_INLINE int warpgroup_in_block() {
  return shuffle(static_cast<int>(threadIdx.x / kWarpgroupThreads), 0);
}

// Gives registers back to the block, or waits for those that another warpgroup gives back.
template <int kCount>
TESSERA_INLINE void lower_registers_to() {
#ifdef __CUDA_ARCH__
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
#endif
}

template <int kCount>
TESSERA_INLINE void raise_registers_to() {
#ifdef __CUDA_ARCH__
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
#endif
}

// A factor in swizzled rows of shared memory.
struct SharedFactor {
  // Where a factor's columns go on beyond a row, they do so `band_bytes` later.
  TESSERA_INLINE explicit SharedFactor(SharedAddress first, unsigned band_bytes = kPackBytes)
      : low(first / kPackBytes | band_bytes / kPackBytes << 16) {}

  TESSERA_INLINE SharedFactor moved(unsigned bytes) const {
    SharedFactor result = *this;
    result.low += bytes / kPackBytes;
    return result;
  }

  TESSERA_INLINE std::uint64_t descriptor() const {
    constexpr std::uint64_t kSwizzle = std::uint64_t{1} << 62;
    return kSwizzle | std::uint64_t{kSwizzleBytes / kPackBytes} << 32 | low;
  }

  unsigned low;
};

// Keeps the compiler from moving uses of these registers past this point.
template <int kBlocks>
TESSERA_INLINE void pin([[maybe_unused]] Pack<float, 4> (&sums)[kBlocks]) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int i = 0; i < 4 * kBlocks; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
#endif
}

template <int kBlocks>
TESSERA_INLINE void pin([[maybe_unused]] Pack<unsigned, 4> (&words)[kBlocks]) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int i = 0; i < 4 * kBlocks; ++i) asm volatile("" : "+r"(words[i / 4][i % 4])::"memory");
#endif
}

// Comes between the thread's last writes to these registers and products that use them.
template <typename... Registers>
TESSERA_INLINE void begin_products(Registers&... registers) {
  (pin(registers), ...);
#ifdef __CUDA_ARCH__
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
}

// Makes a group of the products that have been started since the last.
TESSERA_INLINE void commit_products() {
#ifdef TESSERA_CUDA_STAND_IN
  cuda_stand_in::commit_products();
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

// Waits for all groups but the last kPending. The sums that those were for may then be used.
template <int kPending, typename... Registers>
TESSERA_INLINE void await_products(Registers&... sums) {
#ifdef TESSERA_CUDA_STAND_IN
  cuda_stand_in::await_products(kPending);
#else
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
#endif
  (pin(sums), ...);
}

// An instruction names each register of its sums.
// clang-format off
#define TESSERA_SUMS_8(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define TESSERA_SUMS_32(n) \
  TESSERA_SUMS_8(n), TESSERA_SUMS_8((n) + 1), TESSERA_SUMS_8((n) + 2), TESSERA_SUMS_8((n) + 3)
#define TESSERA_SUMS_64 TESSERA_SUMS_32(0), TESSERA_SUMS_32(4)
#define TESSERA_SUMS_128 TESSERA_SUMS_64, TESSERA_SUMS_32(8), TESSERA_SUMS_32(12)
#define TESSERA_NAMES_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TESSERA_NAMES_128 TESSERA_NAMES_64 ", " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TESSERA_WGMMA_OF(type, columns, rest, ...)                                      \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type    \
               " {" TESSERA_NAMES_##columns "}, " rest ";"                              \
               : TESSERA_SUMS_##columns : __VA_ARGS__)
#define TESSERA_WGMMA(...)                             \
  if constexpr (std::is_same_v<T, Float16>) {          \
    TESSERA_WGMMA_OF("f16", __VA_ARGS__);              \
  } else {                                             \
    TESSERA_WGMMA_OF("bf16", __VA_ARGS__);             \
  }
// clang-format on

// Starts left @ right^T, which replaces `sums` unless it kAdds. The depth runs along the rows of
// both.
template <typename T, bool kAdds, int kBlocks>
  requires(kBlocks == 8 || kBlocks == 16)
TESSERA_INLINE void start_product(Pack<float, 4> (&sums)[kBlocks], SharedFactor left,
                                  SharedFactor right) {
  const std::uint64_t a = left.descriptor();
  const std::uint64_t b = right.descriptor();
#ifdef TESSERA_CUDA_STAND_IN
  cuda_stand_in::start_product({.is_float16 = std::is_same_v<T, Float16>,
                                .adds = kAdds,
                                .columns = 8 * kBlocks,
                                .sums = sums[0].lanes,
                                .left = a,
                                .right = b});
#else
  if constexpr (kBlocks == 8) {
    TESSERA_WGMMA(64, "%32, %33, %34, 1, 1, 0, 0", "l"(a), "l"(b), "n"(int{kAdds}))
  } else {
    TESSERA_WGMMA(128, "%64, %65, %66, 1, 1, 0, 0", "l"(a), "l"(b), "n"(int{kAdds}))
  }
#endif
}

// Starts to add left @ right to `sums`. The depth runs down the rows of `right`.
template <typename T, int kBlocks>
  requires(kBlocks == 8 || kBlocks == 16)
TESSERA_INLINE void start_product(Pack<float, 4> (&sums)[kBlocks], const Pack<unsigned, 4>& left,
                                  SharedFactor right) {
  const std::uint64_t b = right.descriptor();
#ifdef TESSERA_CUDA_STAND_IN
  cuda_stand_in::start_product({.is_float16 = std::is_same_v<T, Float16>,
                                .transposes_right = true,
                                .columns = 8 * kBlocks,
                                .sums = sums[0].lanes,
                                .left_registers = left.lanes,
                                .right = b});
#else
  if constexpr (kBlocks == 8) {
    TESSERA_WGMMA(64, "{%32, %33, %34, %35}, %36, 1, 1, 1, 1", "r"(left[0]), "r"(left[1]),
                  "r"(left[2]), "r"(left[3]), "l"(b))
  } else {
    TESSERA_WGMMA(128, "{%64, %65, %66, %67}, %68, 1, 1, 1, 1", "r"(left[0]), "r"(left[1]),
                  "r"(left[2]), "r"(left[3]), "l"(b))
  }
#endif
}

#undef TESSERA_WGMMA
#undef TESSERA_WGMMA_OF
#undef TESSERA_NAMES_128
#undef TESSERA_NAMES_64
#undef TESSERA_SUMS_128
#undef TESSERA_SUMS_64
#undef TESSERA_SUMS_32
#undef TESSERA_SUMS_8

}  // namespace tessera::internal::cuda
