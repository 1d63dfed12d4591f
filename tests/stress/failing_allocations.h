// Makes the program's allocations fail: `new`, and the library's own calls of malloc, aligned_alloc
// and mmap.

#pragma once

#include <cstdint>

namespace tessera::harness {

// While it lives, `granted` allocations succeed, the next `refused` fail, and the rest succeed.
class [[nodiscard]] FailingAllocations {
 public:
  FailingAllocations(std::int64_t granted, std::int64_t refused);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  // Under the last of these objects.
  static bool has_refused();
};

}  // namespace tessera::harness
