#include "tessera/core/internal/page_pool.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "tessera/core/internal/host.h"

namespace tessera::internal {
namespace {

constexpr std::int64_t kHugePageBytes = 2 << 20;

std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

std::int64_t whole_pages(std::int64_t bytes) {
  static const std::int64_t page_bytes = sysconf(_SC_PAGESIZE);
  return round_up(bytes, page_bytes);
}

std::byte* map(std::int64_t bytes) {
  void* const data =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data == MAP_FAILED ? nullptr : static_cast<std::byte*>(data);
}

// Huge pages fault 512 times less often and spare the TLB, but only cover aligned addresses. What
// is left after the last whole one stays in small pages, so a block takes no more than its size.
std::byte* map_huge(std::int64_t bytes) {
  std::byte* const padded = map(bytes + kHugePageBytes);
  if (padded == nullptr) return nullptr;
  const auto address = reinterpret_cast<std::intptr_t>(padded);
  const std::int64_t head = round_up(address, kHugePageBytes) - address;
  if (head > 0) munmap(padded, head);
  munmap(padded + head + bytes, kHugePageBytes - head);
  madvise(padded + head, bytes, MADV_HUGEPAGE);
  return padded + head;
}

}  // namespace

PagePool::PagePool() : limit_(available_memory_bytes() / 4) {
  // A child must not inherit the lock from a thread that it does not have.
  const auto unlock = [] { instance().mutex_.unlock(); };
  pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
}

PagePool& PagePool::instance() {
  static auto* const pool = new PagePool;  // never destroyed: static tensors may outlive it
  return *pool;
}

void* PagePool::allocate(std::int64_t bytes) {
  bytes = whole_pages(bytes);
  const std::scoped_lock lock(mutex_);
  auto best = free_.end();
  for (auto range = free_.begin(); range != free_.end(); ++range) {
    if (range->bytes >= bytes && (best == free_.end() || range->bytes < best->bytes)) best = range;
  }
  if (best != free_.end()) {
    std::byte* const data = std::exchange(best->begin, best->begin + bytes);
    best->bytes -= bytes;
    stats_.cached_bytes -= bytes;
    if (best->bytes == 0) free_.erase(best);
    return data;
  }

  // Every free range is too small. Trade as many bytes of them as we are about to map: the new
  // range can serve their sizes later, and the process does not grow.
  std::byte* const data = bytes >= kHugePageBytes ? map_huge(bytes) : map(bytes);
  if (data == nullptr) return nullptr;
  ++stats_.mappings;
  shrink_to(std::max<std::int64_t>(stats_.cached_bytes - bytes, 0));
  return data;
}

void PagePool::free(void* data, std::int64_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  insert({.begin = static_cast<std::byte*>(data), .bytes = whole_pages(bytes)});
}

void PagePool::clear() {
  const std::scoped_lock lock(mutex_);
  shrink_to(0);
}

std::int64_t PagePool::set_limit(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  shrink_to(bytes);
  return std::exchange(limit_, bytes);
}

PagePool::Stats PagePool::stats() {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

void PagePool::insert(Range range) {
  stats_.cached_bytes += range.bytes;
  auto next = std::ranges::lower_bound(free_, range.begin, std::less(), &Range::begin);
  if (next != free_.end() && next->begin == range.end()) {
    range.bytes += next->bytes;
    next = free_.erase(next);
  }
  if (next != free_.begin() && std::prev(next)->end() == range.begin) {
    std::prev(next)->bytes += range.bytes;
  } else {
    free_.insert(next, range);
  }
  shrink_to(limit_);
}

// The smallest ranges go first, being the least likely to serve a request.
void PagePool::shrink_to(std::int64_t cached_bytes) {
  while (stats_.cached_bytes > cached_bytes) {
    const auto range = std::ranges::min_element(free_, {}, &Range::bytes);
    const std::int64_t cut =
        std::min(range->bytes, whole_pages(stats_.cached_bytes - cached_bytes));
    range->bytes -= cut;
    stats_.cached_bytes -= cut;
    munmap(range->end(), cut);
    if (range->bytes == 0) free_.erase(range);
  }
}

}  // namespace tessera::internal
