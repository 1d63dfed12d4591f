// How a kernel that was compiled at run time calls the stand-in. Its shared object cannot link to
// the program, which exports no symbols.

#pragma once

#include <device_functions.h>

#include <cstddef>

namespace cuda_stand_in {

struct [[gnu::visibility("hidden")]] HostServices {
  const Place* place;
  decltype(cuda_stand_in::meet_warp)* meet_warp;
  decltype(cuda_stand_in::meet_block)* meet_block;
  decltype(cuda_stand_in::await_earlier_work)* await_earlier_work;
  void (*trap)();
  void (*check_access)(const void* address, std::size_t bytes, bool has_known_size, bool writes);
};

}  // namespace cuda_stand_in
