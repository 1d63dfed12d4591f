#include "tessera/core/internal/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

namespace tessera::internal {
namespace {

// The number at `position` in a file, if it is there and positive. "max" and -1 mean no limit.
std::optional<std::int64_t> read_limit(const std::string& path, int position = 0) {
  std::ifstream file(path);
  std::int64_t value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? std::optional(value) : std::nullopt;
}

template <typename T>
void tighten(std::optional<T>& limit, std::optional<T> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<double> ratio(std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
  if (!quota || !period) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

void read_group(const std::string& folder, const std::string& controllers, CgroupLimits& limits) {
  const auto has = [&](const std::string& name) {
    return ("," + controllers + ",").find("," + name + ",") != std::string::npos;
  };
  if (controllers.empty()) {  // version 2
    tighten(limits.cores,
            ratio(read_limit(folder + "/cpu.max"), read_limit(folder + "/cpu.max", 1)));
    tighten(limits.memory_bytes, read_limit(folder + "/memory.max"));
  }
  if (has("cpu")) {
    tighten(limits.cores, ratio(read_limit(folder + "/cpu.cfs_quota_us"),
                                read_limit(folder + "/cpu.cfs_period_us")));
  }
  if (has("memory")) tighten(limits.memory_bytes, read_limit(folder + "/memory.limit_in_bytes"));
}

const CgroupLimits& own_limits() {
  static const CgroupLimits limits = read_cgroup_limits("");
  return limits;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    const std::string mount = std::string(root).append("/sys/fs/cgroup/").append(controllers);
    for (; path.size() > 1 && path.starts_with('/'); path.resize(path.rfind('/'))) {
      read_group(mount + path, controllers, limits);
    }
    read_group(mount, controllers, limits);
  }
  return limits;
}

std::optional<std::int64_t> read_cache_bytes(const std::string& root,
                                             const std::vector<int>& cores) {
  std::vector<std::string> counted;  // a cache goes by the cores that share it
  std::int64_t bytes = 0;
  for (const int core : cores) {
    const std::string folder =
        root + "/sys/devices/system/cpu/cpu" + std::to_string(core) + "/cache/index3/";
    std::string sharers;
    if (!(std::ifstream(folder + "shared_cpu_list") >> sharers)) return std::nullopt;
    if (std::ranges::find(counted, sharers) != counted.end()) continue;
    counted.push_back(sharers);
    const std::optional<std::int64_t> kibibytes = read_limit(folder + "size");
    if (!kibibytes) return std::nullopt;
    bytes += *kibibytes << 10;
  }
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::optional<std::int64_t> available_cache_bytes() {
  cpu_set_t affinity;
  if (sched_getaffinity(getpid(), sizeof(affinity), &affinity) != 0) return std::nullopt;
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &affinity)) cores.push_back(core);
  }
  return read_cache_bytes("", cores);
}

int available_cores() {
  cpu_set_t affinity;
  int cores = sched_getaffinity(getpid(), sizeof(affinity), &affinity) == 0
                  ? CPU_COUNT(&affinity)
                  : static_cast<int>(std::thread::hardware_concurrency());
  if (const std::optional<double> quota = own_limits().cores) {
    cores = std::min(cores, static_cast<int>(std::ceil(*quota)));
  }
  return std::max(cores, 1);
}

int current_core() { return sched_getcpu(); }

void leave_core(int core, int least_cores) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  if (core < 0 || CPU_COUNT(&allowed) < std::max(least_cores, 2)) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

std::int64_t available_memory_bytes() {
  const std::int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical, own_limits().memory_bytes.value_or(physical));
}

}  // namespace tessera::internal
