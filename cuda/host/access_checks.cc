#include "tessera/cuda/host/access_checks.h"

#include <link.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>

#include "tessera/cuda/host/address_space.h"
#include "tessera/cuda/host/grid.h"
#include "tessera/cuda/host/live_ranges.h"
#include "tessera/cuda/host/races.h"

namespace cuda_stand_in {
namespace {

std::size_t device_slice = kFirstDeviceSlice;
bool global_memory_is_allowed = true;
const unsigned char* shared_start = nullptr;
bool finds_races = true;

// The program's own constants and variables, among which are those of its kernels.
struct Image {
  bool contains(std::uintptr_t address) const { return address >= start && address < end; }

  std::uintptr_t start = UINTPTR_MAX;
  std::uintptr_t end = 0;
};

Image image;

int find_image(dl_phdr_info* module, std::size_t /*size*/, void* /*data*/) {
  image = {};
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const auto& segment = module->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD) continue;
    image.start = std::min(image.start, module->dlpi_addr + segment.p_vaddr);
    image.end = std::max(image.end, module->dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  return image.contains(reinterpret_cast<std::uintptr_t>(&image)) ? 1 : 0;
}

[[gnu::always_inline]] inline bool is_accessible(std::size_t offset) {
  return offset % kGranuleBytes < address_space.shadow[offset / kGranuleBytes];
}

// The alignment that an access of a known size has. GCC also uses the hook for 16 bytes for pairs
// of 8-byte members.
constexpr std::size_t alignment_for(std::size_t bytes) { return std::min(bytes, kGranuleBytes); }

[[noreturn, gnu::noinline]] void report(const void* address, std::size_t bytes, bool writes,
                                        const std::string& problem) {
  std::ostringstream text;
  text << (writes ? "a write of " : "a read of ") << bytes << " bytes at " << address << " "
       << problem;
  die_in_kernel(text.str());
}

[[noreturn, gnu::noinline]] void report_race(const void* address, std::size_t bytes, bool writes,
                                             int other) {
  const std::size_t offset = static_cast<const unsigned char*>(address) - shared_start;
  const bool in_one_warp = other / kWarpLanes == running_thread() / kWarpLanes;
  report(address, bytes, writes,
         "races with a " + std::string(writes ? "read" : "write") + " by thread " +
             std::to_string(other) + ", at byte " + std::to_string(offset) + " of shared memory: " +
             (in_one_warp ? "__syncwarp" : "__syncthreads") + " is missing");
}

// Also reached by host code, in `.cu` files or in inline functions that the linker took from one.
[[gnu::noinline]] void check_slowly(const void* address, std::size_t bytes, std::size_t alignment,
                                    bool writes) {
  if (!running_grid() || bytes == 0) return;
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const std::size_t slice = slice_of(address);
  if (slice >= kSlices) {
    if (image.contains(number)) return;
    report(address, bytes, writes, "is in host memory");
  }
  if (!global_memory_is_allowed && slice != kStackSlice && slice != kSharedSlice) {
    report(address, bytes, writes, "comes before the wait for earlier work in the stream");
  }
  if (slice >= kFirstDeviceSlice && slice != device_slice) {
    report(address, bytes, writes,
           "is in the memory of device " + std::to_string(slice - kFirstDeviceSlice) +
               ", and the kernel runs on device " + std::to_string(running_grid()->device));
  }
  if (number % alignment != 0) report(address, bytes, writes, "is misaligned");
  const std::size_t offset = number - address_space.start;
  if (slice == kStackSlice || (is_accessible(offset) && is_accessible(offset + bytes - 1))) return;
  report(address, bytes, writes,
         (slice == kSharedSlice ? "is out of range in shared memory: " : "is out of range: ") +
             describe_inaccessible(address));
}

[[gnu::noinline]] void check_for_race(const void* address, std::size_t bytes, bool writes) {
  const std::size_t offset = static_cast<const unsigned char*>(address) - shared_start;
  const int other = find_race(offset, bytes, writes, running_thread());
  if (other >= 0) [[unlikely]]
    report_race(address, bytes, writes, other);
}

[[gnu::always_inline]] inline void check(const void* address, std::size_t bytes,
                                         std::size_t alignment, bool writes) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - address_space.start;
  const std::size_t slice = offset >> kSliceBits;
  if (slice == kStackSlice) return;
  if (((slice == device_slice && global_memory_is_allowed) || slice == kSharedSlice) &&
      offset % alignment == 0 && is_accessible(offset + bytes - 1) &&
      (bytes <= alignment || is_accessible(offset))) {
    if (slice == kSharedSlice && finds_races) check_for_race(address, bytes, writes);
    return;
  }
  check_slowly(address, bytes, alignment, writes);
}

}  // namespace

void check_accesses_for(int device, const unsigned char* shared) {
  if (!shared_start) {
    dl_iterate_phdr(find_image, nullptr);
    finds_races = setting("TESSERA_STAND_IN_RACES", 1, 0, 1) != 0;
  }
  shared_start = shared;
  device_slice = kFirstDeviceSlice + device;
}

void allow_global_memory(bool is_allowed) { global_memory_is_allowed = is_allowed; }

void check_access(const void* address, std::size_t bytes, bool has_known_size, bool writes) {
  check(address, bytes, has_known_size ? alignment_for(bytes) : 1, writes);
}

// The compiler chooses these names. AddressSanitizer, where it is linked, has its own.
#ifndef __SANITIZE_ADDRESS__
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

#define TESSERA_HOOKS(bytes)                                \
  void __asan_load##bytes##_noabort(const void* address) {  \
    check(address, bytes, alignment_for(bytes), false);     \
  }                                                         \
  void __asan_store##bytes##_noabort(const void* address) { \
    check(address, bytes, alignment_for(bytes), true);      \
  }

TESSERA_HOOKS(1)
TESSERA_HOOKS(2)
TESSERA_HOOKS(4)
TESSERA_HOOKS(8)
TESSERA_HOOKS(16)

#undef TESSERA_HOOKS

void __asan_loadN_noabort(const void* address, std::size_t bytes) {
  check(address, bytes, 1, false);
}
void __asan_storeN_noabort(const void* address, std::size_t bytes) {
  check(address, bytes, 1, true);
}
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char* /*module*/) {}
void __asan_after_dynamic_init() {}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

}  // namespace cuda_stand_in
