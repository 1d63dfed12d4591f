// Small blocks come from per-thread free lists, without a lock. Large ones come from the PagePool,
// whose lock is nothing beside the work of filling them.

#include "tessera/core/internal/allocator.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/page_pool.h"
#include "tessera/core/memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace tessera {
namespace internal {
namespace {

constexpr std::int64_t kMinBlockBytes = 512;
constexpr std::int64_t kMaxSmallBytes = 256 << 10;
constexpr std::int64_t kThreadCacheBytes = 4 << 20;

// AddressSanitizer does not see blocks come from a cache and go back. So all but the bytes in use
// are marked for it, and each block ends in a gap.
#ifdef __SANITIZE_ADDRESS__
constexpr std::int64_t kGapBytes = kCacheLineBytes;
void mark_live(void* data, std::int64_t bytes) { __asan_unpoison_memory_region(data, bytes); }
void mark_unused(void* data, std::int64_t bytes) { __asan_poison_memory_region(data, bytes); }
#else
constexpr std::int64_t kGapBytes = 0;
void mark_live(void* /*data*/, std::int64_t /*bytes*/) {}
void mark_unused(void* /*data*/, std::int64_t /*bytes*/) {}
#endif

struct SizeClass {
  int index;
  std::int64_t bytes;
};

// Four classes per doubling, so at most a fifth of a block is wasted.
constexpr SizeClass size_class(std::int64_t bytes) {
  const auto last_byte = static_cast<std::uint64_t>(std::max(bytes, kMinBlockBytes) - 1);
  const int shift = std::bit_width(last_byte) - 3;
  const auto steps = static_cast<int>(last_byte >> shift);  // 4 to 7
  return {.index = shift * 4 + steps - 4, .bytes = std::int64_t{steps + 1} << shift};
}

constinit std::atomic<std::int64_t> allocated_bytes = 0;
constinit std::atomic<std::int64_t> peak_allocated_bytes = 0;
constinit std::atomic<std::int64_t> small_system_allocations = 0;
constinit std::atomic<std::int64_t> thread_cache_limit = kThreadCacheBytes;

// Has no destructor, so it stays usable for tensors that outlive their thread's other variables.
class ThreadCache {
 public:
  void* take(SizeClass size) {
    Block* const block = lists_[size.index];
    if (block == nullptr) return nullptr;
    lists_[size.index] = block->next;
    bytes_ -= size.bytes;
    return block;
  }

  void give(void* data, SizeClass size) {
    if (state_ == State::kUnused) empty_at_thread_exit();
    const std::int64_t limit = thread_cache_limit.load(std::memory_order_relaxed);
    if (state_ == State::kExited || size.bytes > limit) {
      std::free(data);
      return;
    }
    // Starting afresh keeps the sizes of a finished phase from crowding out those in use now.
    if (bytes_ + size.bytes > limit) clear();
    mark_live(data, sizeof(Block));
    lists_[size.index] = new (data) Block{lists_[size.index]};
    bytes_ += size.bytes;
  }

  void clear() {
    for (Block*& list : lists_) {
      while (list != nullptr) std::free(std::exchange(list, list->next));
    }
    bytes_ = 0;
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  struct Block {
    Block* next;
  };
  enum class State : std::uint8_t { kUnused, kLive, kExited };

  void empty_at_thread_exit() {
    struct Cleanup {
      ~Cleanup() {
        cache->clear();
        cache->state_ = State::kExited;
      }
      ThreadCache* cache;
    };
    thread_local const Cleanup cleanup{this};
    state_ = State::kLive;
  }

  std::array<Block*, size_class(kMaxSmallBytes).index + 1> lists_{};
  std::int64_t bytes_ = 0;
  State state_ = State::kUnused;
};

constinit thread_local ThreadCache thread_cache;

// Of a thread with a LocalTally.
struct Tally {
  bool is_open = false;
  std::int64_t bytes = 0;
  std::int64_t peak = 0;
};

constinit thread_local Tally tally;

void raise_peak(std::int64_t bytes) {
  std::int64_t peak = peak_allocated_bytes.load(std::memory_order_relaxed);
  while (bytes > peak && !peak_allocated_bytes.compare_exchange_weak(peak, bytes)) {
  }
}

// `change` is the size of a block, or the negative of that.
void count(std::int64_t change) {
  if (tally.is_open && std::abs(change) <= kMaxSmallBytes) {
    tally.bytes += change;
    tally.peak = std::max(tally.peak, tally.bytes);
    return;
  }
  const std::int64_t now = allocated_bytes.fetch_add(change, std::memory_order_relaxed) + change;
  if (change > 0) raise_peak(now);
}

void* try_allocate(std::int64_t bytes) {
  if (bytes > kMaxSmallBytes) return PagePool::instance().allocate(bytes);
  const SizeClass size = size_class(bytes);
  if (void* const cached = thread_cache.take(size)) return cached;
  small_system_allocations.fetch_add(1, std::memory_order_relaxed);
  return std::aligned_alloc(kCacheLineBytes, size.bytes);
}

}  // namespace

LocalTally::LocalTally() { tally.is_open = true; }

LocalTally::~LocalTally() {
  const Tally closed = std::exchange(tally, {});
  if (closed.peak > 0) raise_peak(allocated_bytes.load(std::memory_order_relaxed) + closed.peak);
  if (closed.bytes != 0) allocated_bytes.fetch_add(closed.bytes, std::memory_order_relaxed);
}

void* allocate_memory(std::int64_t bytes) {
  void* data = try_allocate(bytes + kGapBytes);
  if (data == nullptr) {
    empty_cache();
    data = try_allocate(bytes + kGapBytes);
    check(data != nullptr, "out of memory: cannot allocate ", bytes, " bytes beside the ",
          allocated_bytes.load(), " in use");
  }
  mark_unused(data, bytes + kGapBytes);
  mark_live(data, bytes);
  count(bytes);
  return data;
}

void free_memory(void* data, std::int64_t bytes) noexcept {
  count(-bytes);
  mark_unused(data, bytes);
  const std::int64_t block_bytes = bytes + kGapBytes;
  if (block_bytes > kMaxSmallBytes) {
    PagePool::instance().free(data, block_bytes);
  } else {
    thread_cache.give(data, size_class(block_bytes));
  }
}

}  // namespace internal

MemoryStats memory_stats() {
  const internal::PagePool::Stats pool = internal::PagePool::instance().stats();
  return {
      .allocated_bytes = internal::allocated_bytes,
      .peak_allocated_bytes = internal::peak_allocated_bytes,
      .cached_bytes = pool.cached_bytes + internal::thread_cache.bytes(),
      .system_allocations = pool.mappings + internal::small_system_allocations,
  };
}

void reset_peak_memory_stats() {
  internal::peak_allocated_bytes = internal::allocated_bytes.load();
}

void empty_cache() {
  internal::thread_cache.clear();
  internal::PagePool::instance().clear();
}

std::int64_t set_cache_limit(std::int64_t bytes) {
  internal::check(bytes >= 0, "set_cache_limit: bytes must not be negative, got ", bytes);
  internal::thread_cache_limit = std::min(bytes, internal::kThreadCacheBytes);
  if (internal::thread_cache.bytes() > bytes) internal::thread_cache.clear();
  return internal::PagePool::instance().set_limit(bytes);
}

}  // namespace tessera
