// Checks each access that a kernel makes through a pointer. The compiler inserts the calls, under
// the names of AddressSanitizer's hooks (copts.bzl).

#pragma once

#include <cstddef>

namespace cuda_stand_in {

// Says which memory the kernel that is about to run may touch.
void check_accesses_for(int device, const unsigned char* shared);

// Says whether the running thread may touch memory outside its block yet.
void allow_global_memory(bool is_allowed);

// What the hooks do, for code that cannot link to them. An access of a size that the compiler knows
// must be aligned.
void check_access(const void* address, std::size_t bytes, bool has_known_size, bool writes);

}  // namespace cuda_stand_in
