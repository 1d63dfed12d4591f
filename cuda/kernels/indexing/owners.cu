// Each position claims the slot of its key, where the highest number prevails, and then looks
// whether it has. Integer maxima commute, so the outcome is the same in every run. If there are far
// more keys than positions, the slots are a hash table, which grows with the index alone.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/entries.h"
#include "tessera/cuda/kernels/indexing/owners.h"
#include "tessera/cuda/kernels/launch.h"

namespace tessera::internal::cuda {
namespace {

// Up to here one block takes all the steps, which is quicker than a launch for each.
constexpr int kOneBlockPositions = 2048;
constexpr int kOneBlockThreads = 512;

// Looking before each claim spares most of the atomics where many positions collide.
template <typename Slot>
TESSERA_INLINE Slot look_at(const Slot* slot) {
  return *static_cast<const volatile Slot*>(slot);
}

// For an index that is only checked.
struct NoSlots {
  TESSERA_INLINE static void claim(const Targets& /*targets*/, std::int64_t /*key*/, int /*by*/) {}
  TESSERA_INLINE static int owner(const Targets& /*targets*/, std::int64_t /*key*/) { return 0; }
};

// A slot for each key, which is 0 or a position plus 1.
struct DirectSlots {
  TESSERA_INLINE void claim(const Targets& /*targets*/, std::int64_t key, int by) const {
    if (look_at(slots + key) <= by) atomicMax(slots + key, by + 1);
  }
  TESSERA_INLINE int owner(const Targets& /*targets*/, std::int64_t key) const {
    return look_at(slots + key) - 1;
  }

  int* slots;
};

// 2^bits slots, each of which is 0 or an entry with 1 added to its key.
struct HashedSlots {
  TESSERA_INLINE void claim(const Targets& targets, std::int64_t key, int by) const {
    const Entry mine = targets.entry(key + 1, by);
    for (Entry slot = first_slot(key);; slot = next_slot(slot)) {
      Entry seen = look_at(slots + slot);
      if (seen == 0) seen = atomicCAS(slots + slot, Entry{0}, mine);
      if (seen == 0) return;
      if (targets.key_of(seen) != key + 1) continue;
      if (seen < mine) atomicMax(slots + slot, mine);
      return;
    }
  }

  TESSERA_INLINE int owner(const Targets& targets, std::int64_t key) const {
    for (Entry slot = first_slot(key);; slot = next_slot(slot)) {
      const Entry seen = look_at(slots + slot);
      if (targets.key_of(seen) == key + 1) return targets.position_of(seen);
    }
  }

  TESSERA_INLINE Entry first_slot(std::int64_t key) const {
    constexpr Entry kGoldenRatio = 0x9e3779b97f4a7c15;  // spreads keys of any stride
    return static_cast<Entry>(key) * kGoldenRatio >> (std::numeric_limits<Entry>::digits - bits);
  }
  TESSERA_INLINE Entry next_slot(Entry slot) const { return (slot + 1) & ((Entry{1} << bits) - 1); }

  Entry* slots;
  int bits;
};

template <typename Slots>
struct Claims {
  static constexpr bool kMarks = !std::is_same_v<Slots, NoSlots>;

  // From the last position down, so that the first claim is mostly the one that prevails.
  TESSERA_INLINE void claim(int first, int count) const {
    const auto position_of = [&](int i) { return targets.count - 1 - first - i; };
    for_each_key(targets, count, position_of, [&](int i, std::int64_t key, std::int64_t /*value*/) {
      if (key == targets.keys) {
        atomicMax(words, Entry{1});
      } else {
        slots.claim(targets, key, position_of(i));
      }
    });
  }

  TESSERA_INLINE void mark(int first, int count) const {
    const auto position_of = [&](int i) { return first + i; };
    for_each_key(targets, count, position_of, [&](int i, std::int64_t key, std::int64_t value) {
      stays[value] = key != targets.keys && slots.owner(targets, key) == first + i;
    });
  }

  Targets targets;
  Slots slots;
  Entry* words;  // whether the index is bad, and then the slots
  bool* stays;
};

constexpr int kBlockPositions = kRunThreads * kEntriesAtOnce;

template <typename Slots, bool kMarks>
__global__ void __launch_bounds__(kRunThreads)
    take_step(const __grid_constant__ Claims<Slots> claims) {
  begin_kernel();
  const int first = static_cast<int>(blockIdx.x) * kBlockPositions;
  const int count = ::min(claims.targets.count - first, int{kBlockPositions});
  kMarks ? claims.mark(first, count) : claims.claim(first, count);
}

template <typename Slots>
__global__ void __launch_bounds__(kOneBlockThreads)
    take_all_steps(const __grid_constant__ Claims<Slots> claims, int words) {
  begin_kernel();
  for (int i = thread_in_block(); i < words; i += block_size()) claims.words[i] = 0;
  __syncthreads();
  claims.claim(0, claims.targets.count);
  if constexpr (Claims<Slots>::kMarks) {
    __syncthreads();
    claims.mark(0, claims.targets.count);
  }
}

// `make_slots(memory)` gets so many words.
template <typename MakeSlots>
Tensor run_claims(const IndexPairing& pairing, const Targets& targets, std::int64_t slot_words,
                  const MakeSlots& make_slots) {
  const Device device = pairing.index.device();
  Tensor scratch = allocate(1 + slot_words, {.dtype = DType::kInt64, .device = device});
  auto* const words = static_cast<Entry*>(scratch.data_ptr());
  using Slots = decltype(make_slots(words));
  const Claims<Slots> claims = {targets, make_slots(words + 1), words,
                                static_cast<bool*>(pairing.values.data_ptr())};
  if (targets.count <= kOneBlockPositions) {
    const std::int64_t warps = blocks_for(std::min(targets.count, kOneBlockThreads), kWarpSize);
    launch(take_all_steps<Slots>, {.device = device, .blocks = 1, .threads = warps * kWarpSize},
           claims, static_cast<int>(scratch.numel()));
    return scratch;
  }
  const LaunchConfig config = {.device = device,
                               .blocks = blocks_for(targets.count, kBlockPositions),
                               .threads = kRunThreads};
  internal::fill_elements(scratch, 0);
  launch(take_step<Slots, false>, config, claims);
  if constexpr (Claims<Slots>::kMarks) launch(take_step<Slots, true>, config, claims);
  return scratch;
}

}  // namespace

Tensor screen_writes(const IndexPairing& pairing, bool marks_values) {
  const Targets targets = targets_of(pairing, Numbering::kAsInMemory);
  if (!marks_values) return run_claims(pairing, targets, 0, [](Entry*) { return NoSlots{}; });
  // At most half full, so that probes are short.
  const int hash_bits = targets.position_bits + 1;
  const std::int64_t hash_words = std::int64_t{1} << hash_bits;
  const std::int64_t direct_words = blocks_for(targets.keys, sizeof(Entry) / sizeof(int));
  if (direct_words <= 2 * hash_words) {  // clearing them costs less than probing
    return run_claims(pairing, targets, direct_words,
                      [](Entry* slots) { return DirectSlots{reinterpret_cast<int*>(slots)}; });
  }
  return run_claims(pairing, targets, hash_words,
                    [&](Entry* slots) { return HashedSlots{slots, hash_bits}; });
}

}  // namespace tessera::internal::cuda
