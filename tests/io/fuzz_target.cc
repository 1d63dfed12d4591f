#include "tessera/tests/io/fuzz_target.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "tessera/core/io/npy.h"
#include "tessera/core/io/safetensors.h"
#include "tessera/core/memory.h"

namespace tessera::harness {
namespace {

// Widening needs the stored and the wide elements at once, and the allocator rounds up.
constexpr std::int64_t kBytesPerByte = 8;
constexpr std::int64_t kSpareBytes = 1 << 16;

template <typename Load>
int accepts(const Load& load, const std::string& path) {
  try {
    load(path);
    return 1;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

int feed_readers(std::string_view bytes) {
  static int file = memfd_create("fuzz", 0);
  const std::int64_t size = std::ssize(bytes);
  if (ftruncate(file, size) != 0 || pwrite(file, bytes.data(), size, 0) != size) std::abort();
  const std::string path = "/proc/self/fd/" + std::to_string(file);

  set_warning_handler([](std::string_view) {});
  reset_peak_memory_stats();
  const int accepted = accepts(io::load_npy, path) + accepts(io::load_safetensors, path);
  const MemoryStats memory = memory_stats();
  if (memory.peak_allocated_bytes - memory.allocated_bytes > kBytesPerByte * size + kSpareBytes) {
    std::abort();
  }
  return accepted;
}

}  // namespace tessera::harness

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tessera::harness::feed_readers({reinterpret_cast<const char*>(data), size});
  return 0;
}
