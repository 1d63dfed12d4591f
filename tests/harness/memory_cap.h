#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace tessera::harness {

// From now on, allocations fail once the process has grown by this much.
inline void cap_memory(rlim_t spare_bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min<rlim_t>(pages * sysconf(_SC_PAGESIZE) + spare_bytes, limit.rlim_max);
  if (setrlimit(RLIMIT_AS, &limit) != 0) std::abort();
}

}  // namespace tessera::harness
