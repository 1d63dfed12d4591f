#include "tessera/tests/stress/failing_allocations.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace tessera::harness {
namespace {

constinit std::atomic<bool> is_armed = false;
constinit std::atomic<std::int64_t> to_grant = 0;
constinit std::atomic<std::int64_t> to_refuse = 0;

bool refuses() {
  if (!is_armed) return false;
  const std::int64_t left = to_grant--;
  if (left > 0 || -left >= to_refuse) return false;
  errno = ENOMEM;
  return true;
}

}  // namespace

FailingAllocations::FailingAllocations(std::int64_t granted, std::int64_t refused) {
  to_grant = granted;
  to_refuse = refused;
  is_armed = true;
}

FailingAllocations::~FailingAllocations() { is_armed = false; }

bool FailingAllocations::has_refused() { return to_grant < 0; }

}  // namespace tessera::harness

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage):
// for --wrap
extern "C" {

void* __real_malloc(std::size_t bytes);
void* __real_aligned_alloc(std::size_t alignment, std::size_t bytes);
void* __real_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset);

void* __wrap_malloc(std::size_t bytes) {
  return tessera::harness::refuses() ? nullptr : __real_malloc(bytes);
}

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return tessera::harness::refuses() ? nullptr : __real_aligned_alloc(alignment, bytes);
}

void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) {
  return tessera::harness::refuses() ? MAP_FAILED
                                     : __real_mmap(at, bytes, access, flags, file, offset);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

void* operator new(std::size_t bytes) {
  void* const block = __wrap_malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
