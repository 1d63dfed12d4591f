// Slots of shared memory that one thread has the copy engine fill, and that warps use in turn.
//
//   loading thread                            each using warp
//   const auto slot = ring.claim(bytes);      const SharedAddress tile = ring.await();
//   slot.fill(0, map, corner);                ...
//                                             ring.release();

#pragma once

#include <bit>

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/warpgroups/tile_map.h"

#ifdef TESSERA_CUDA_STAND_IN
#include "tessera/cuda/host/warpgroups/instructions.h"
#endif

namespace tessera::internal::cuda {

// An address in the window of shared memory, as PTX takes it.
using SharedAddress = unsigned;

// The swizzle repeats after eight rows, and follows the address.
inline constexpr unsigned kSwizzleBytes = 8 * kSwizzledRowBytes;

TESSERA_INLINE SharedAddress start_of_shared() {
#ifdef TESSERA_CUDA_STAND_IN
  return cuda_stand_in::kSharedStart;
#else
  return static_cast<SharedAddress>(__cvta_generic_to_shared(shared_memory<char>()));
#endif
}

// Where the first ring can be. A launch needs up to kSwizzleBytes more for this.
TESSERA_INLINE SharedAddress aligned_start_of_shared() {
  return (start_of_shared() + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes;
}

template <typename T>
TESSERA_INLINE const T* shared_at(SharedAddress address) {
  return shared_memory<T>(address - start_of_shared());
}

// PTX's mbarrier. A phase ends with its last arrival, and the last of the bytes that it expects.
struct PhaseBarrier {
  static constexpr unsigned kBytes = 8;

  TESSERA_INLINE void prepare(unsigned arrivals) const {
#ifdef TESSERA_CUDA_STAND_IN
    cuda_stand_in::prepare_barrier(address, arrivals);
#else
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1;\n\tfence.mbarrier_init.release.cluster;" ::"r"(
            address),
        "r"(arrivals)
        : "memory");
#endif
  }

  TESSERA_INLINE void arrive() const {
#ifdef TESSERA_CUDA_STAND_IN
    cuda_stand_in::arrive(address, 0);
#else
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
#endif
  }

  TESSERA_INLINE void arrive_and_expect(unsigned bytes) const {
#ifdef TESSERA_CUDA_STAND_IN
    cuda_stand_in::arrive(address, bytes);
#else
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
#endif
  }

  // Returns once the current phase has another parity.
  TESSERA_INLINE void await(unsigned parity) const {
#ifdef TESSERA_CUDA_STAND_IN
    cuda_stand_in::await_phase(address, parity);
#else
    asm volatile(
        "{\n\t.reg .pred ended;\n\tagain:\n\t"
        "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n\t"
        "@!ended bra again;\n\t}" ::"r"(address),
        "r"(parity)
        : "memory");
#endif
  }

  SharedAddress address;
};

// The first element of a box, along the axes of its TileMap.
struct Corner {
  int at[TileMap::kRank];
};

// A slot while it is being filled.
struct ClaimedSlot {
  TESSERA_INLINE void fill(unsigned offset, const TileMap& map, const Corner& corner) const {
#ifdef TESSERA_CUDA_STAND_IN
    cuda_stand_in::start_box(address + offset, &map, corner.at, filled.address);
#else
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(address + offset),
        "l"(&map), "r"(filled.address), "r"(corner.at[0]), "r"(corner.at[1]), "r"(corner.at[2]),
        "r"(corner.at[3]), "r"(corner.at[4])
        : "memory");
#endif
  }

  SharedAddress address;
  PhaseBarrier filled;
};

// Every thread has a copy, which counts its own turns.
template <unsigned kSlots, unsigned kSlotBytes>
class Ring {
 public:
  static_assert(std::has_single_bit(kSlots) && kSlotBytes % kSwizzleBytes == 0);
  static constexpr unsigned kDataBytes = kSlots * kSlotBytes;
  static constexpr unsigned kBarrierBytes = 2 * kSlots * PhaseBarrier::kBytes;

  TESSERA_INLINE Ring(SharedAddress data, SharedAddress barriers)
      : data_(data), barriers_(barriers) {}

  // By one thread, before a barrier of the block.
  TESSERA_INLINE void prepare(unsigned using_warps) const {
#pragma unroll
    for (unsigned index = 0; index < kSlots; ++index) {
      filled(index).prepare(1);
      released(index).prepare(using_warps);
    }
  }

  // Waits until the next slot is free. Its boxes must add up to `bytes`.
  TESSERA_INLINE ClaimedSlot claim(unsigned bytes = kSlotBytes) {
    const ClaimedSlot claimed = {data_ + slot() * kSlotBytes, filled(slot())};
    released(slot()).await(parity() ^ 1);
    claimed.filled.arrive_and_expect(bytes);
    ++turn_;
    return claimed;
  }

  TESSERA_INLINE SharedAddress await() const {
    filled(slot()).await(parity());
    return data_ + slot() * kSlotBytes;
  }

  // Returns at once. But its loop keeps ptxas from moving a wait for products ahead of the work
  // that is meant to overlap them.
  TESSERA_INLINE void await_again() const { filled(slot()).await(parity()); }

  // The warp has awaited the slot, and its products with it have ended.
  TESSERA_INLINE void release() {
    __syncwarp();
    if (threadIdx.x % kWarpSize == 0) released(slot()).arrive();
    ++turn_;
  }

 private:
  TESSERA_INLINE PhaseBarrier filled(unsigned index) const {
    return {barriers_ + index * PhaseBarrier::kBytes};
  }
  TESSERA_INLINE PhaseBarrier released(unsigned index) const { return filled(kSlots + index); }

  TESSERA_INLINE unsigned slot() const { return turn_ % kSlots; }
  TESSERA_INLINE unsigned parity() const { return turn_ / kSlots % 2; }

  SharedAddress data_;
  SharedAddress barriers_;
  unsigned turn_ = 0;
};

}  // namespace tessera::internal::cuda
