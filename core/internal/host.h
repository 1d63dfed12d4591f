// What the machine, and the container if there is one, lets this process use.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tessera::internal {

// The cores in the affinity mask, or the cgroup's CPU quota if that is less.
int available_cores();

// The core that this thread runs on, or -1 if the system does not say.
int current_core();

// Moves this thread off `core`, if it may run on at least `least_cores`. Its affinity is as before
// afterwards, so the system remains free to move it again.
void leave_core(int core, int least_cores);

// Physical memory, or the cgroup's limit if that is less.
std::int64_t available_memory_bytes();

// The third-level caches of the cores in the affinity mask, together. Nothing if the system does
// not say.
std::optional<std::int64_t> available_cache_bytes();

// The same for `cores`, from `root`/sys.
std::optional<std::int64_t> read_cache_bytes(const std::string& root,
                                             const std::vector<int>& cores);

// The tightest limits of a process's cgroup and its ancestors, version 1 or 2.
struct CgroupLimits {
  std::optional<double> cores;
  std::optional<std::int64_t> memory_bytes;
};

// Reads them from `root`/proc and `root`/sys; `root` is empty outside tests.
CgroupLimits read_cgroup_limits(const std::string& root);

}  // namespace tessera::internal
