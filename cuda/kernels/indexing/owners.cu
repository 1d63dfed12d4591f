// Each position claims its key in a hash table, where the highest number prevails, and then looks
// whether it has. Integer maxima commute, so the outcome is the same in every run. The table grows
// with the index and not with what is indexed. If every key can have a slot, nothing is hashed.

#include <algorithm>
#include <cstdint>
#include <limits>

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

// A slot is 0, or an entry with 1 added to its key.
struct Claims {
  TESSERA_INLINE std::int64_t first_slot(std::int64_t key) const {
    constexpr Entry kGoldenRatio = 0x9e3779b97f4a7c15;  // spreads keys of any stride
    if (hash_shift == 0) return key;
    return static_cast<std::int64_t>(static_cast<Entry>(key) * kGoldenRatio >> hash_shift);
  }
  TESSERA_INLINE std::int64_t next_slot(std::int64_t slot) const {
    return slot + 1 == slot_count ? 0 : slot + 1;
  }
  TESSERA_INLINE Entry read(std::int64_t slot) const {
    return static_cast<const volatile Entry*>(slots)[slot];
  }

  Entry* is_bad;
  Entry* slots;
  std::int64_t slot_count;  // 0 if the index is only checked
  int hash_shift;
  bool* stays;
};

TESSERA_INLINE void claim(const Targets& targets, const Claims& claims, int position) {
  const std::int64_t key = key_at(targets, place_of(targets, position));
  if (key == targets.keys) atomicMax(claims.is_bad, Entry{1});
  if (key == targets.keys || claims.slot_count == 0) return;
  const Entry mine = targets.entry(key + 1, position);
  for (std::int64_t slot = claims.first_slot(key);; slot = claims.next_slot(slot)) {
    // Looking first spares most of the atomics where many positions collide.
    Entry seen = claims.read(slot);
    if (seen == 0) seen = atomicCAS(claims.slots + slot, Entry{0}, mine);
    if (seen == 0) return;
    if (targets.key_of(seen) != key + 1) continue;
    if (seen < mine) atomicMax(claims.slots + slot, mine);
    return;
  }
}

TESSERA_INLINE void mark(const Targets& targets, const Claims& claims, int position) {
  const Targets::Place place = place_of(targets, position);
  const std::int64_t key = key_at(targets, place);
  bool stays = false;
  if (key != targets.keys) {
    std::int64_t slot = claims.first_slot(key);
    Entry seen = claims.read(slot);
    while (targets.key_of(seen) != key + 1) seen = claims.read(slot = claims.next_slot(slot));
    stays = targets.position_of(seen) == position;
  }
  claims.stays[place.values] = stays;
}

// From the last position down, so that the first claim is mostly the one that prevails.
__global__ void __launch_bounds__(kRunThreads)
    claim_all(const __grid_constant__ Targets targets, const Claims claims) {
  begin_kernel();
  if (thread_in_grid() < targets.count)
    claim(targets, claims, targets.count - 1 - thread_in_grid());
}

__global__ void __launch_bounds__(kRunThreads)
    mark_all(const __grid_constant__ Targets targets, const Claims claims) {
  begin_kernel();
  if (thread_in_grid() < targets.count) mark(targets, claims, thread_in_grid());
}

__global__ void __launch_bounds__(kOneBlockThreads)
    claim_and_mark(const __grid_constant__ Targets targets, const Claims claims) {
  begin_kernel();
  const int first = thread_in_grid();
  const int step = static_cast<int>(blockDim.x);
  if (first == 0) *claims.is_bad = 0;
  for (int slot = first; slot < claims.slot_count; slot += step) claims.slots[slot] = 0;
  __syncthreads();
  for (int i = targets.count - 1 - first; i >= 0; i -= step) claim(targets, claims, i);
  if (claims.slot_count == 0) return;
  __syncthreads();
  for (int i = first; i < targets.count; i += step) mark(targets, claims, i);
}

}  // namespace

Tensor screen_writes(const IndexPairing& pairing, bool marks_values) {
  const Targets targets = targets_of(pairing, Numbering::kAsInMemory);
  const Device device = pairing.index.device();
  // At most half full, so that probes are short.
  const int hash_bits = targets.position_bits + 1;
  const std::int64_t slots =
      marks_values ? std::min(targets.keys, std::int64_t{1} << hash_bits) : 0;
  Tensor scratch = allocate(1 + slots, {.dtype = DType::kInt64, .device = device});
  auto* const words = static_cast<Entry*>(scratch.data_ptr());
  const Claims claims = {
      .is_bad = words,
      .slots = words + 1,
      .slot_count = slots,
      .hash_shift = slots == targets.keys ? 0 : std::numeric_limits<Entry>::digits - hash_bits,
      .stays = static_cast<bool*>(pairing.values.data_ptr())};

  if (targets.count <= kOneBlockPositions) {
    const std::int64_t warps = blocks_for(std::min(targets.count, kOneBlockThreads), kWarpSize);
    launch(claim_and_mark, {.device = device, .blocks = 1, .threads = warps * kWarpSize}, targets,
           claims);
    return scratch;
  }
  const LaunchConfig config = {
      .device = device, .blocks = blocks_for(targets.count, kRunThreads), .threads = kRunThreads};
  internal::fill_elements(scratch, 0);
  launch(claim_all, config, targets, claims);
  if (marks_values) launch(mark_all, config, targets, claims);
  return scratch;
}

}  // namespace tessera::internal::cuda
