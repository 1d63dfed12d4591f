// The PTX that the tensor-core kernels need, beside C++ with the same meaning for the stand-in.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/teams/raw_pack.h"
#include "tessera/cuda/kernels/teams/team.h"

#ifdef TESSERA_CUDA_STAND_IN
#include "tessera/cuda/host/tensor_cores.h"
#endif

namespace tessera::internal::cuda {

// A lane's registers of an operand of `mma`, and of its 16 by 8 sums.
using Words = Pack<unsigned, 4>;
using Sums = Pack<float, 4>;

TESSERA_INLINE int lane_in_warp() { return static_cast<int>(threadIdx.x % kWarpSize); }

// Adds a @ b to `sums`, and truncates. `b` has two fragments, of which this takes one `half`. The
// depth is 32 bytes of T, and float stands for TF32.
template <typename T>
TESSERA_INLINE void mma(Sums& sums, const Words& a, const Words& b, int half) {
#ifdef __CUDA_ARCH__
#define TESSERA_MMA(shape, type)                                                      \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type                \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * half]),        \
                 "r"(b[2 * half + 1]))
  if constexpr (std::is_same_v<T, float>) {
    TESSERA_MMA("m16n8k8", "tf32");
  } else if constexpr (std::is_same_v<T, Float16>) {
    TESSERA_MMA("m16n8k16", "f16");
  } else {
    TESSERA_MMA("m16n8k16", "bf16");
  }
#undef TESSERA_MMA
#elif defined(TESSERA_CUDA_STAND_IN)
  using enum cuda_stand_in::MmaFormat;
  constexpr auto kFormat = std::is_same_v<T, float>     ? kTf32
                           : std::is_same_v<T, Float16> ? kFloat16
                                                        : kBFloat16;
  cuda_stand_in::multiply_fragments(kFormat, sums.lanes, a.lanes, &b[2 * half]);
#endif
}

#ifdef __CUDA_ARCH__
TESSERA_INLINE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}
#endif

// Reads four matrices of 8 rows of 16 bytes from shared memory, of whose 32 rows the i-th is at
// `row_at(i)`. Lane 4g + t gets word t of row g of each. Transposed, it gets the 16-bit elements g
// of rows 2t and 2t + 1.
template <bool kIsTransposed = false, typename RowAt>
TESSERA_INLINE Words load_matrices(const RowAt& row_at) {
  Words words;
#ifdef __CUDA_ARCH__
#define TESSERA_LOAD_MATRICES(order)                                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
               : "r"(shared_address(row_at(lane_in_warp())))                               \
               : "memory")
  if constexpr (kIsTransposed) {
    TESSERA_LOAD_MATRICES(".trans");
  } else {
    TESSERA_LOAD_MATRICES("");
  }
#undef TESSERA_LOAD_MATRICES
#else
  const int g = lane_in_warp() / 4;
  const int t = lane_in_warp() % 4;
  for (int i = 0; i < 4; ++i) {
    if constexpr (kIsTransposed) {
      words[i] = row_at(8 * i + 2 * t)[g].bits | unsigned{row_at(8 * i + 2 * t + 1)[g].bits} << 16;
    } else {
      words[i] = reinterpret_cast<const unsigned*>(row_at(8 * i + g))[t];
    }
  }
#endif
  return words;
}

// Starts to copy a pack from global to shared memory. One that is not `is_there` becomes zeros.
template <typename T>
TESSERA_INLINE void start_copy(T* to, const T* from, bool is_there) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{\n\t.reg .pred absent;\n\tsetp.eq.u32 absent, %2, 0;\n\t"
      "cp.async.cg.shared.global [%0], [%1], 16, absent;\n\t}" ::"r"(shared_address(to)),
      "l"(from), "r"(is_there ? 1U : 0U)
      : "memory");
#else
  store_pack(to, is_there ? load_pack<kPackLanes<T> >(from) : Pack<T>{});
#endif
}

// Waits for the copies that this thread has started. Others see them after a barrier.
TESSERA_INLINE void await_copies() {
#ifdef __CUDA_ARCH__
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// The first or second number of such a pair.
template <typename T>
TESSERA_INLINE float widen_half(unsigned word, int half) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return __uint_as_float(half == 0 ? word << 16 : word & 0xffff0000U);
  } else {
    Float16 element;
    element.bits = static_cast<std::uint16_t>(word >> (16 * half));
    return widen(element);
  }
}

TESSERA_INLINE unsigned word_of(float x) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(x);
#else
  return __builtin_bit_cast(unsigned, x);
#endif
}

TESSERA_INLINE Sums floats_of(const Words& x) {
  return {__uint_as_float(x[0]), __uint_as_float(x[1]), __uint_as_float(x[2]),
          __uint_as_float(x[3])};
}

// exp2 in one instruction. It gives zero for what would be subnormal.
TESSERA_INLINE float exp2_normal(float x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return x < -126 ? 0 : ::exp2(x);
#endif
}

}  // namespace tessera::internal::cuda
