// The caching allocator behind tensors and the scratch space of kernels. See also core/memory.h.

#pragma once

#include <cstdint>

namespace tessera::internal {

inline constexpr std::int64_t kCacheLineBytes = 64;

// Returns `bytes` of memory that start on a cache line. Throws Error if there is none.
void* allocate_memory(std::int64_t bytes);

// `bytes` is what `data` was allocated with.
void free_memory(void* data, std::int64_t bytes) noexcept;

// While it lives, this thread counts its small blocks by itself, and then adds them to the
// process's statistics. Threads that work side by side would otherwise fight over those.
class [[nodiscard]] LocalTally {
 public:
  LocalTally();
  LocalTally(const LocalTally&) = delete;
  LocalTally& operator=(const LocalTally&) = delete;
  ~LocalTally();
};

// Uninitialised memory for the length of a scope. Kernels of every instruction set may use it.
class Scratch {
 public:
  [[gnu::always_inline]] explicit Scratch(std::int64_t bytes)
      : data_(allocate_memory(bytes)), bytes_(bytes) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  [[gnu::always_inline]] ~Scratch() { free_memory(data_, bytes_); }

  template <typename T>
  [[gnu::always_inline]] T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_;
  std::int64_t bytes_;
};

}  // namespace tessera::internal
