// What a process learns from its surroundings, and how it reports errors and warnings to them.

#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/host.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/threads.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

using Files = std::map<std::string, std::string>;

// What `read` makes of the root of a file system that holds these files.
auto read_from(const Files& files, const auto& read) {
  const std::filesystem::path root = std::filesystem::path(::testing::TempDir()) / "root";
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const auto result = read(root);
  std::filesystem::remove_all(root);
  return result;
}

CgroupLimits limits_of(const Files& files) { return read_from(files, read_cgroup_limits); }

TEST(Caches, CountOnceEachIfACoreOfTheProcessHasThem) {
  Files files;
  const auto describe = [&](int core, const char* sharers, const char* size) {
    const std::string folder = concat("sys/devices/system/cpu/cpu", core, "/cache/index3/");
    files[folder + "shared_cpu_list"] = sharers;
    files[folder + "size"] = size;
  };
  describe(0, "0,2\n", "8192K\n");
  describe(1, "1\n", "98304K\n");
  describe(2, "0,2\n", "8192K\n");
  describe(3, "3\n", "");
  const auto bytes_of = [&](const std::vector<int>& cores) {
    return read_from(files, [&](const std::string& root) { return read_cache_bytes(root, cores); });
  };
  EXPECT_EQ(bytes_of({0, 2}), 8 << 20);
  EXPECT_EQ(bytes_of({0, 1, 2}), 104 << 20);
  EXPECT_EQ(bytes_of({0, 3}), std::nullopt);
  EXPECT_EQ(bytes_of({0, 4}), std::nullopt);
}

TEST(Cgroup, Version2TakesTheTightestAncestor) {
  const CgroupLimits limits = limits_of({{"proc/self/cgroup", "0::/pod/app\n"},
                                         {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"},
                                         {"sys/fs/cgroup/pod/app/memory.max", "1000\n"},
                                         {"sys/fs/cgroup/pod/cpu.max", "150000 100000\n"},
                                         {"sys/fs/cgroup/pod/memory.max", "max\n"},
                                         {"sys/fs/cgroup/cpu.max", "400000 100000\n"}});
  EXPECT_EQ(limits.cores, 1.5);
  EXPECT_EQ(limits.memory_bytes, 1000);
}

// A container sees its own group at the root, under a path that names it on the host.
TEST(Cgroup, Version1InAContainer) {
  const CgroupLimits limits = limits_of(
      {{"proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}});
  EXPECT_EQ(limits.cores, 0.5);
  EXPECT_EQ(limits.memory_bytes, 4096);
}

TEST(Cgroup, MissingUnlimitedOrGarbledMeansNoLimit) {
  for (const CgroupLimits& limits :
       {limits_of({}), limits_of({{"proc/self/cgroup", "nonsense"}}),
        limits_of({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "100000 0"}}),
        limits_of({{"proc/self/cgroup", "1:cpu:/\n"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}})}) {
    EXPECT_FALSE(limits.cores || limits.memory_bytes);
  }
}

// The variables are read once, so each case gets a process of its own. It passes if what `report`
// returns or throws, together with any warnings, matches `pattern`.
void expect_in_new_process(const char* variable, const char* value, std::string (*report)(),
                           const std::string& pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    setenv(variable, value, 1);
    try {
      std::cerr << report();
    } catch (const Error& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), pattern) << variable << "=" << value;
}

TEST(EnvironmentDeathTest, SetsTheThreadCount) {
  const auto expect = [](const char* value, const char* pattern) {
    expect_in_new_process(
        "TESSERA_NUM_THREADS", value, [] { return concat("threads: ", get_num_threads()); },
        pattern);
  };
  expect("5", "threads: 5$");
  expect("0", "TESSERA_NUM_THREADS must be in .1, 1024., got 0");
  expect("2x", "TESSERA_NUM_THREADS must be a whole number, got '2x'");
}

TEST(EnvironmentDeathTest, TheDefaultThreadCountFollowsAffinity) {
  const auto on_one_core = [] {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof(cores), &cores);
    return concat("threads: ", get_num_threads());
  };
  expect_in_new_process("TESSERA_NUM_THREADS", "", on_one_core, "threads: 1$");
}

TEST(EnvironmentDeathTest, SetsTheInstructionSet) {
  const auto expect = [](const char* value, const char* pattern) {
    const auto report = [] {
      const InstructionSet set = instruction_set();
      return concat("chose ", set, set == host_instruction_set() ? ", the widest" : "");
    };
    expect_in_new_process("TESSERA_CPU", value, report, pattern);
  };
  expect("", "the widest");
  expect("baseline", "chose baseline");
  expect("avx512", "chose avx512|which this processor lacks.*the widest");
  expect("sse", "TESSERA_CPU must be baseline, avx2 or avx512, got 'sse'");
}

TEST(Warning, IsPrintedOnceByDefault) {
  ::testing::internal::CaptureStderr();
  for (const int size : {1, 2, 1}) warn("size is ", size);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(),
            "tessera warning: size is 1\ntessera warning: size is 2\n");
}

TEST(Warning, AHandlerGetsEveryOneAndMayThrowOrReplaceItself) {
  std::string received;
  EXPECT_FALSE(set_warning_handler([&](std::string_view message) { received += message; }));
  warn("a");
  warn("a");
  EXPECT_EQ(received, "aa");
  EXPECT_TRUE(set_warning_handler([](std::string_view message) {
    set_warning_handler(nullptr);
    throw Error(std::string(message));
  }));
  EXPECT_TRUE(harness::throws([] { warn("fatal"); }, "fatal"));
  EXPECT_FALSE(set_warning_handler(nullptr));
}

TEST(Error, FormatsItsPartsAndTakesTheOutermostName) {
  EXPECT_EQ(concat(IntList({2, 3}), " ", DType::kInt8, " ", kCPU, " ", 0.25, " ", -3),
            "[2, 3] int8 cpu 0.25 -3");
  try {
    rethrow_from("outer", Error("inner", "the cause"));
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "outer: the cause");
    EXPECT_EQ(error.cause(), "the cause");
  }
}

}  // namespace
}  // namespace tessera::internal
