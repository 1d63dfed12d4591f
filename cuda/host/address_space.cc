#include "tessera/cuda/host/address_space.h"

#include <execinfo.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <string>

#include "tessera/cuda/host/report.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace cuda_stand_in {

AddressSpace address_space;

namespace {

constexpr std::size_t kDeviceBytes = kMaxDevices * kSliceBytes;

// Linux's numbers on x86-64, which older C libraries lack.
constexpr long kPkeyMprotect = 329;
constexpr long kPkeyAlloc = 330;
constexpr unsigned kPkeyDisableAccess = 1;

// Device memory carries this protection key, whose rights a thread changes without a system call.
// Negative where the processor has no keys.
long protection_key = -1;

int access_depth = 0;
struct sigaction previous_action;

void* reserve(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    die("cannot reserve " + std::to_string(bytes >> 30) + " GiB of addresses");
  madvise(start, bytes, MADV_DONTDUMP);
  return start;
}

void allow_device_access(void* device_memory, bool allowed) {
  if (protection_key < 0) {
    mprotect(device_memory, kDeviceBytes, allowed ? PROT_READ | PROT_WRITE : PROT_NONE);
    return;
  }
  unsigned rights = 0;
  asm volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
  const unsigned denial = kPkeyDisableAccess << (2 * protection_key);
  rights = allowed ? rights & ~denial : rights | denial;
  asm volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

// Leaves any other fault to the handler that was there before: returning repeats it.
void explain_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  constexpr int kOwnFrames = 2;  // this handler, and the return from it
  constexpr int kFrames = kOwnFrames + 8;
  sigaction(SIGSEGV, &previous_action, nullptr);
  const std::size_t slice = slice_of(info->si_addr);
  if (slice < kFirstDeviceSlice || slice >= kSlices) return;
  void* frames[kFrames];
  const int count = backtrace(frames, kFrames);
  std::string message = "host code touched device memory";
  for (int i = kOwnFrames; i < count; ++i) message += "\n  in " + function_name(frames[i]);
  die(message);
}

unsigned char* set_up() {
  auto* const start = static_cast<unsigned char*>(reserve(kSlices * kSliceBytes));
  address_space.shadow = static_cast<std::uint8_t*>(reserve(kSlices * kSliceBytes / kGranuleBytes));
  address_space.start = reinterpret_cast<std::uintptr_t>(start);

  unsigned char* const device_memory = start + kFirstDeviceSlice * kSliceBytes;
  madvise(device_memory, kDeviceBytes, MADV_HUGEPAGE);
  if (setting("TESSERA_STAND_IN_PROTECTION_KEYS", 1, 0, 1) != 0) {
    protection_key = syscall(kPkeyAlloc, 0, kPkeyDisableAccess);
  }
  if (protection_key >= 0 && syscall(kPkeyMprotect, device_memory, kDeviceBytes,
                                     PROT_READ | PROT_WRITE, protection_key) != 0) {
    protection_key = -1;
  }
  allow_device_access(device_memory, false);

  struct sigaction action = {};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &previous_action);
  return start;
}

}  // namespace

unsigned char* slice_start(int slice) {
  static unsigned char* const start = set_up();
  return start + slice * kSliceBytes;
}

void set_accessible(const void* start, std::size_t bytes, bool accessible) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) - address_space.start;
  std::uint8_t* const shadow = address_space.shadow + offset / kGranuleBytes;
  std::memset(shadow, accessible ? kGranuleBytes : 0, bytes / kGranuleBytes);
  const std::size_t rest = bytes % kGranuleBytes;
  if (rest != 0) shadow[bytes / kGranuleBytes] = accessible ? rest : 0;
#ifdef __SANITIZE_ADDRESS__
  // To AddressSanitizer all memory is accessible at first, so the neighbours are marked as well.
  // The host uses pinned memory ahead of the stream, whose state this is.
  if (slice_of(start) == kPinnedSlice) return;
  const std::size_t granules = (bytes + kGranuleBytes - 1) / kGranuleBytes;
  const auto* const first = static_cast<const unsigned char*>(start);
  const std::size_t before = shadow[-1] == 0 ? kGranuleBytes : 0;
  const std::size_t after = shadow[granules] == 0 ? kGranuleBytes : 0;
  __asan_poison_memory_region(first - before, before + granules * kGranuleBytes + after);
  if (accessible) __asan_unpoison_memory_region(start, bytes);
#endif
}

DeviceAccess::DeviceAccess() {
  if (access_depth++ == 0) allow_device_access(slice_start(kFirstDeviceSlice), true);
}

DeviceAccess::~DeviceAccess() {
  if (--access_depth == 0) allow_device_access(slice_start(kFirstDeviceSlice), false);
}

}  // namespace cuda_stand_in
