// Working memory for one block of lines.

#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {

// Hands out uninitialised arrays that last as long as it does. Those of a block that fits the
// first-level cache come from the stack, since the allocator would cost as much as the work.
class BlockMemory {
 public:
  BlockMemory() {}  // NOLINT(modernize-use-equals-default): must never zero `local_`
  BlockMemory(const BlockMemory&) = delete;
  BlockMemory& operator=(const BlockMemory&) = delete;
  ~BlockMemory() {
    for (const Allocation& allocation : allocations_)
      free_memory(allocation.data, allocation.bytes);
  }

  // The array starts on a cache line, and may be used up to the end of its last one.
  template <typename T>
  T* take(std::int64_t count) {
    const std::int64_t bytes =
        ceil_div(count * std::int64_t{sizeof(T)}, kCacheLineBytes) * kCacheLineBytes;
    if (bytes <= kLocalBytes - used_) {
      used_ += bytes;
      return reinterpret_cast<T*>(local_ + (used_ - bytes));
    }
    allocations_.reserve(allocations_.size() + 1);
    return static_cast<T*>(
        allocations_.emplace_back(Allocation{allocate_memory(bytes), bytes}).data);
  }

 private:
  static constexpr std::int64_t kLocalBytes = 56 << 10;

  struct Allocation {
    void* data;
    std::int64_t bytes;
  };

  alignas(kCacheLineBytes) std::byte local_[kLocalBytes];
  std::int64_t used_ = 0;
  absl::InlinedVector<Allocation, 4> allocations_;
};

}  // namespace tessera::internal
