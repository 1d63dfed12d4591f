// Large blocks of memory, mapped from the system and kept for reuse.
//
// Free ranges are split and merged, so pages that one size has faulted in serve any other, and the
// pool grows little beyond the most that was ever in use at once.

#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace tessera::internal {

class PagePool {
 public:
  struct Stats {
    std::int64_t cached_bytes = 0;
    std::int64_t mappings = 0;
  };

  static PagePool& instance();

  // Null if the system has no more.
  void* allocate(std::int64_t bytes);
  void free(void* data, std::int64_t bytes) noexcept;

  void clear();
  std::int64_t set_limit(std::int64_t bytes);
  Stats stats();

 private:
  struct Range {
    std::byte* end() const { return begin + bytes; }

    std::byte* begin;
    std::int64_t bytes;
  };

  PagePool();

  void insert(Range range);
  void shrink_to(std::int64_t cached_bytes);

  std::mutex mutex_;
  std::vector<Range> free_;  // by address; no two touch
  Stats stats_;
  std::int64_t limit_;
};

}  // namespace tessera::internal
