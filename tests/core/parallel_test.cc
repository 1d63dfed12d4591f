#include "tessera/core/internal/parallel.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/host.h"
#include "tessera/core/threads.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

using harness::throws;

class Parallel : public ::testing::Test {
 protected:
  static constexpr int kThreads = 4;

  void SetUp() override { set_num_threads(kThreads); }
  void TearDown() override { set_thread_spinning(true); }
};

// Whether a loop gets each of its chunks once, with the promised bounds.
bool gets_every_chunk(std::int64_t count, std::int64_t grain) {
  std::vector<std::atomic<int>> visits((count + grain - 1) / grain);
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    const bool as_promised = begin % grain == 0 && end == std::min(begin + grain, count);
    visits.at(begin / grain) += as_promised ? 1 : 2;
  });
  return std::ranges::all_of(visits, [](int times) { return times == 1; });
}

// Runs `action` on `count` threads at once. Returns false if that many never meet.
template <typename Action>
bool meet(int count, const Action& action) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  std::atomic<int> arrived = 0;
  std::atomic<bool> met = true;
  parallel_for(count, 1, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    ++arrived;
    while (arrived < count && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    if (arrived < count) met = false;
    action();
  });
  return met;
}

std::size_t threads_used() {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  parallel_for(40, 1, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  return threads.size();
}

TEST_F(Parallel, AnEvenGrainGivesEachThreadAsManyChunks) {
  set_num_threads(4);
  EXPECT_EQ(even_grain(100, 100), 100);
  EXPECT_EQ(even_grain(210, 100), 70);
  EXPECT_EQ(even_grain(480, 100), 60);
  EXPECT_EQ(even_grain(800, 100), 100);
}

TEST_F(Parallel, ChunksDoNotDependOnTheThreadCount) {
  for (const int threads : {1, 2, 7, 3}) {
    set_num_threads(threads);
    for (const std::int64_t count : {0, 1, 10, 11, 1003}) {
      EXPECT_TRUE(gets_every_chunk(count, 10)) << count << " on " << threads;
    }
    EXPECT_TRUE(gets_every_chunk((std::int64_t{5} << 40) + 1, std::int64_t{1} << 40));
  }
}

TEST_F(Parallel, WakesSpinningAndSleepingWorkers) {
  for (const bool spinning : {true, false}) {
    set_thread_spinning(spinning);
    EXPECT_TRUE(meet(kThreads, [] {}));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_TRUE(meet(kThreads, [] {}));
    for (int i = 0; i < 2000; ++i) ASSERT_TRUE(gets_every_chunk(2 + i % 7, 1));
  }
}

TEST_F(Parallel, NestedLoopsStayOnTheirThread) {
  EXPECT_TRUE(meet(2, [] {
    EXPECT_TRUE(gets_every_chunk(100, 3));
    EXPECT_EQ(threads_used(), 1U);
  }));
}

TEST_F(Parallel, ExceptionsReachTheCallerAndLeaveThePoolWorking) {
  const std::thread::id caller = std::this_thread::get_id();
  for (const bool on_caller : {true, false}) {
    const auto throw_on_one_side = [&] {
      if ((std::this_thread::get_id() == caller) == on_caller) throw Error("from a chunk");
    };
    EXPECT_TRUE(throws([&] { meet(kThreads, throw_on_one_side); }, "from a chunk"));
    EXPECT_TRUE(meet(kThreads, [] {}));
  }
}

TEST_F(Parallel, ManyThreadsMayCallAtOnce) {
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int i = 0; i < 500; ++i) ASSERT_TRUE(gets_every_chunk(50 + i, 7));
    });
  }
}

TEST_F(Parallel, AGuardLowersTheCountForItsThreadAlone) {
  ASSERT_TRUE(meet(kThreads, [] {}));
  {
    const ThreadLimitGuard two(2);
    EXPECT_LE(threads_used(), 2U);
    std::thread([] { EXPECT_EQ(get_num_threads(), kThreads); }).join();
    const ThreadLimitGuard three(3);
    EXPECT_EQ(get_num_threads(), 2);
  }
  EXPECT_EQ(get_num_threads(), kThreads);
  EXPECT_TRUE(throws([] { set_num_threads(0); }, "count must be in [1, 1024], got 0"));
  EXPECT_TRUE(throws([] { const ThreadLimitGuard guard(-1); }, "count must be in"));
}

TEST_F(Parallel, AChildForkedInTheMidstOfWorkHasAPoolAndAnAllocator) {
  constexpr std::int64_t kPooledBytes = 1 << 20;
  const auto work = [] { const Scratch scratch(kPooledBytes); };
  ASSERT_TRUE(meet(kThreads, work));
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) parallel_for(16, 1, [&](std::int64_t, std::int64_t) { work(); });
  });
  for (int i = 0; i < 10; ++i) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(30);  // a deadlock fails instead of hanging
      _exit(meet(kThreads, work) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

cpu_set_t own_affinity() {
  cpu_set_t cores;
  EXPECT_EQ(sched_getaffinity(0, sizeof(cores), &cores), 0);
  return cores;
}

TEST(LeaveCore, MovesAThreadAndKeepsItsAffinity) {
  const cpu_set_t before = own_affinity();
  if (CPU_COUNT(&before) < 2) GTEST_SKIP() << "There is no other core to move to.";
  // The system may move it back at once, but hardly most of the time.
  int moves = 0;
  for (int i = 0; i < 100; ++i) {
    const int core = current_core();
    leave_core(core, 2);
    moves += current_core() != core ? 1 : 0;
  }
  EXPECT_GT(moves, 50);
  const cpu_set_t after = own_affinity();
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace tessera::internal
