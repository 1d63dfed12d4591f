// Loading every second, third or fourth element into a vector. Only `cpu_srcs` may include this.
//
// Moving an element from one 16-byte group of a vector to another is slow. These loads do not, and
// leave the lanes out of order instead. A kernel combines many of them and sorts the lanes once.

#pragma once

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::pooling {
inline namespace TESSERA_ISA {

// A stride of 4 needs elements of 4 bytes.
template <typename T, int kStride>
class StridedLanes {
 public:
  using V = math::Vec<T>;
  using Offsets = math::Vec<math::IntFor<T>>;

  // Reads `kStride` whole vectors.
  TESSERA_INLINE static V load(const T* from) {
    const auto part = [from](int i) { return V::load(from + i * kLanes); };
    if constexpr (kStride == 1) {
      return part(0);
    } else if constexpr (kStride == 2) {
      return evens(part(0), part(1));
    } else if constexpr (kStride == 3) {
      return blend<2>(blend<1>(part(0), part(1)), part(2));
    } else {
      return evens(evens(part(0), part(1)), evens(part(2), part(3)));
    }
  }

  // Where `load` takes each lane from.
  TESSERA_INLINE static Offsets offsets() {
    Offsets result = 0;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) result.raw[lane] = offset_of(lane);
    return result;
  }

  // Lanes in the order of `load`, put in that of memory.
  template <typename Lanes>
  TESSERA_INLINE static Lanes sorted(Lanes x) {
    return shuffle(x, x, [](int i) {
      int lane = 0;
      while (offset_of(lane) != i * kStride) ++lane;
      return lane;
    });
  }

 private:
  static constexpr int kLanes = V::kLanes;
  static constexpr int kGroup = 16 / sizeof(T);

  // In each group, the even lanes of that group of `a` and then of `b`.
  TESSERA_INLINE static constexpr int even_lane(int lane) {
    const int place = lane % kGroup;
    return 2 * place / kGroup * kLanes + (lane - place) + 2 * place % kGroup;
  }

  TESSERA_INLINE static constexpr int offset_of(int lane) {
    if (kStride == 1) return lane;
    if (kStride == 2) return even_lane(lane);
    if (kStride == 4) return lane % kGroup * kLanes + lane / kGroup * kGroup;
    // The lanes are no multiple of 3, so each is wanted from exactly one of three vectors.
    return lane + (lane % 3 == 0 ? 0 : (lane + kLanes) % 3 == 0 ? kLanes : 2 * kLanes);
  }

  TESSERA_INLINE static V evens(V a, V b) {
    return shuffle(a, b, [](int i) { return even_lane(i); });
  }

  // `a` with the lanes that are wanted from `b`, which is vector number `kPart`.
  template <int kPart>
  TESSERA_INLINE static V blend(V a, V b) {
    return shuffle(a, b, [](int i) { return offset_of(i) / kLanes == kPart ? kLanes + i : i; });
  }
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::pooling
