// Correct kernels give what they would on a GPU, and each kind of mistake is found.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

#include "tessera/cuda/host/library.h"
#include "tessera/cuda/host/tests/buffer.h"
#include "tessera/cuda/host/tests/kernels.h"

namespace cuda_stand_in::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr int kOrders = 3;

// AddressSanitizer takes the place of the hooks. It finds accesses out of range, in its own words,
// and knows nothing of the other mistakes.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kHasHooks = false;
#else
constexpr bool kHasHooks = true;
#endif

const char* out_of_range(const char* report) { return kHasHooks ? report : "use-after-poison"; }

std::vector<int> counting(int size) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<int> rotated(int size) {
  std::vector<int> numbers = counting(size);
  std::ranges::rotate(numbers, numbers.begin() + 1);
  return numbers;
}

TEST(Threads, EachRunsOnceAndInThreeOrders) {
  constexpr int kThreads = 2 * 3 * 2 * 5 * 7 * 2;
  std::set<std::vector<int>> orders;
  for (int i = 0; i < kOrders; ++i) {
    const Buffer<int> counter(std::vector{0});
    const Buffer<int> tickets(kThreads);
    start(take_tickets, {{2, 3, 2}, {5, 7, 2}}, counter.data(), tickets.data());
    EXPECT_TRUE(std::ranges::is_permutation(tickets.read(), counting(kThreads)));
    orders.insert(tickets.read());
  }
  std::vector<int> backwards = counting(kThreads);
  std::ranges::reverse(backwards);
  EXPECT_EQ(orders.size(), kOrders);
  EXPECT_TRUE(orders.contains(counting(kThreads)));
  EXPECT_TRUE(orders.contains(backwards));
}

TEST(Threads, WarpFunctionsAndVotesFollowCuda) {
  for (int order = 0; order < kOrders; ++order) {
    const Buffer<Collectives> out(2 * 1024);
    start(use_collectives, {2, 1024}, out.data());
    int thread = 0;
    for (const Collectives& got : out.read()) {
      const int lane = thread++ % 32;
      ASSERT_EQ(got.broadcast, lane / 8 * 8 + 3);
      ASSERT_EQ(got.up, lane % 16 < 2 ? lane : lane - 2);
      ASSERT_EQ(got.down, lane + 5 < 32 ? lane + 5 : lane);
      ASSERT_EQ(got.across, (lane ^ 1) + 0.1);
      ASSERT_EQ(got.odd_lanes, 0xaaaaaaaaU);
      ASSERT_EQ(got.same_third, 0x49249249U << lane % 3);
      ASSERT_EQ(got.half_sum, lane < 16 ? 120 : 376);
      ASSERT_EQ(got.least_negated, -31);
      ASSERT_EQ(got.count_of_first_lanes, 32);
      ASSERT_EQ(got.all_below_31, 0);
    }
  }
}

TEST(Threads, SeveralHostThreadsLaunchAtOnce) {
  std::vector<std::jthread> hosts(4);
  for (std::jthread& host : hosts) {
    host = std::jthread([] {
      for (int i = 0; i < 20; ++i) {
        const Buffer<int> out(64);
        start(rotate, {1, 64, 64 * sizeof(int)}, out.data(), nullptr, Barrier::kBlock);
        EXPECT_EQ(out.read(), rotated(64));
      }
    });
  }
}

TEST(Barriers, AMissingOneGivesWrongDataInEveryOrder) {
  for (const Barrier barrier : {Barrier::kBlock, Barrier::kWarp, Barrier::kNone}) {
    for (int order = 0; order < kOrders; ++order) {
      const Buffer<int> out(96);
      const Buffer<int> scratch(96);
      start(rotate, {1, 96}, out.data(), scratch.data(), barrier);
      EXPECT_EQ(out.read() == rotated(96), barrier == Barrier::kBlock);
    }
  }
}

TEST(BarriersDeathTest, AReadOfSharedMemoryMustBeOrderedAfterAWrite) {
  if (!kHasHooks) GTEST_SKIP() << "It takes the hooks.";
  const Buffer<int> out(64);
  const auto run = [&](unsigned threads, Barrier barrier) {
    finish(rotate, {1, threads, 256}, out.data(), nullptr, barrier);
  };
  run(64, Barrier::kBlock);
  run(32, Barrier::kWarp);
  EXPECT_DEATH(run(64, Barrier::kWarp), "races with.*__syncthreads is missing");
  EXPECT_DEATH(run(32, Barrier::kShuffle), "races with a write.*__syncwarp is missing");
  EXPECT_DEATH(run(32, Barrier::kNone), "races with.*__syncwarp is missing");
}

TEST(BarriersDeathTest, AWriteOfSharedMemoryMustBeOrderedAfterReads) {
  if (!kHasHooks) GTEST_SKIP() << "It takes the hooks.";
  const Buffer<int> out(64);
  const auto run = [&](unsigned threads, Barrier barrier) {
    for (int i = 0; i < kOrders; ++i) finish(overwrite, {1, threads, 4}, out.data(), barrier);
  };
  run(64, Barrier::kBlock);
  run(32, Barrier::kShuffle);
  EXPECT_DEATH(run(64, Barrier::kWarp), "races with.*__syncthreads is missing");
}

TEST(BarriersDeathTest, AKernelThatStartsEarlyMustWaitForEarlierWork) {
  if (!kHasHooks) GTEST_SKIP() << "It takes the hooks.";
  const Buffer<int> from(counting(64));
  const Buffer<int> to(64);
  const auto run = [&](void (*kernel)(int*, const int*)) {
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization, {1}};
    const cudaLaunchConfig_t config = {2, 32, 0, nullptr, &early, 1};
    cudaLaunchKernelEx(&config, kernel, to.data(), from.data());
    cudaDeviceSynchronize();
  };
  run(wait_and_copy_ints);
  EXPECT_EQ(to.read(), counting(64));
  EXPECT_DEATH(run(copy_ints), "comes before the wait for earlier work");
}

TEST(Barriers, AtomicsDoNotRace) {
  const Buffer<int> out(4);
  start(count_threads, {3, 100, 16}, out.data());
  EXPECT_THAT(out.read(), Each(100));
}

TEST(BarriersDeathTest, DivergenceIsReported) {
  finish(diverge, {1, 64}, 64, false);
  EXPECT_DEATH(finish(diverge, {1, 64}, 40, false), "divergent barrier.*others wait at line");
  EXPECT_DEATH(finish(diverge, {1, 64}, 40, true), "divergent barrier: 40 threads.*24 have exited");
}

TEST(Shuffles, ALaneOutsideTheMaskGivesPoison) {
  const Buffer<int> out(4);
  start(shuffle_among, {1, 32}, out.data(), 4, 0xf, 2);
  EXPECT_THAT(out.read(), Each(2));
  start(shuffle_among, {1, 32}, out.data(), 4, 0xf, 9);
  EXPECT_THAT(out.read(), Each(-1));
}

TEST(ShufflesDeathTest, TheMaskMustNameTheLanesThatCall) {
  const Buffer<int> out(4);
  EXPECT_DEATH(finish(shuffle_among, {1, 32}, out.data(), 4, 0xff, 0), "0xf0, which have exited");
  EXPECT_DEATH(finish(shuffle_among, {1, 4}, out.data(), 4, 0xff, 0),
               "0xf0, which the block lacks");
  EXPECT_DEATH(finish(shuffle_among, {1, 4}, out.data(), 4, 0x7, 0), "leaves out the calling lane");
}

TEST(Memory, StartsPoisoned) {
  const Buffer<float> out(std::vector{0.0F});
  const Buffer<int> fresh(32);
  EXPECT_THAT(fresh.read(), Each(-1));
  start(rotate, {1, 32, 128}, fresh.data(), nullptr, Barrier::kBlock);
  start(read_shared, {1, 1, 128}, out.data(), 5);
  EXPECT_TRUE(std::isnan(out.read()[0]));
}

TEST(MemoryDeathTest, AnAccessOutOfRangeNamesTheKernelAndThread) {
  const Buffer<int> small(7);
  const Buffer<int> large(8);
  finish(copy_ints, {1, 7}, small.data(), large.data());
  EXPECT_DEATH(finish(copy_ints, {2, 4}, small.data(), large.data()),
               out_of_range("a write of 4 bytes.* 0 bytes past the end of a range of 28 bytes"
                            ".*copy_ints.*block \\(1, 0, 0\\).*thread \\(3, 0, 0\\)"));
  EXPECT_DEATH(finish(copy_ints, {1, 1}, large.data(), small.data() - 1),
               out_of_range("a read of 4 bytes.* 4 bytes before the start"));
  EXPECT_DEATH(finish(copy_packs, {1, 2}, small.data(), large.data()),
               out_of_range("out of range"));
}

TEST(MemoryDeathTest, SharedMemoryEndsWhereTheLaunchSays) {
  const Buffer<float> out(1);
  finish(read_shared, {1, 1, 12}, out.data(), 2);
  EXPECT_DEATH(finish(read_shared, {1, 1, 12}, out.data(), 3),
               out_of_range("out of range in shared memory"));
  EXPECT_DEATH(finish(read_shared, {1, 1, 0}, out.data(), 0),
               out_of_range("out of range in shared memory"));
}

TEST(MemoryDeathTest, AMisalignedAccessIsReported) {
  if (!kHasHooks) GTEST_SKIP() << "It takes the hooks.";
  const Buffer<int> to(16);
  const Buffer<int> from(16);
  finish(copy_packs, {1, 1}, to.data() + 4, from.data());
  EXPECT_DEATH(finish(copy_packs, {1, 1}, to.data() + 1, from.data()), "misaligned");
  const int* const odd = reinterpret_cast<int*>(reinterpret_cast<char*>(from.data()) + 2);
  EXPECT_DEATH(finish(copy_ints, {1, 1}, to.data(), odd), "misaligned");
}

TEST(MemoryDeathTest, AKernelTouchesOnlyItsDeviceAndPinnedMemory) {
  if (!kHasHooks) GTEST_SKIP() << "It takes the hooks.";
  const Buffer<int> to(1);
  int* pinned = nullptr;
  ASSERT_EQ(cudaMallocHost(&pinned, sizeof(int)), cudaSuccess);
  *pinned = 5;
  start(copy_ints, {1, 1}, to.data(), pinned);
  EXPECT_THAT(to.read(), ElementsAre(5));
  cudaFreeHost(pinned);
  EXPECT_DEATH(finish(copy_ints, {1, 1}, to.data(), pinned), "freed");

  const std::vector<int> pageable(1);
  EXPECT_DEATH(finish(copy_ints, {1, 1}, to.data(), pageable.data()), "is in host memory");
  const int* const freed = Buffer<int>(1).data();
  EXPECT_DEATH(finish(copy_ints, {1, 1}, to.data(), freed), "freed");

  cudaSetDevice(1);
  EXPECT_DEATH(finish(copy_ints, {1, 1}, to.data(), to.data()), "memory of device 0");
  cudaSetDevice(0);
}

TEST(MemoryDeathTest, TheHostCannotReadDeviceMemory) {
  const Buffer<int> buffer(std::vector{1});
  cudaDeviceSynchronize();
  EXPECT_DEATH(std::exit(*buffer.data()), "host code touched device memory.*TheHostCannotRead");
}

TEST(MemoryDeathTest, WorkMayTouchWhatWasLiveWhenItWasQueued) {
  const Buffer<int> segment(1024);
  const Buffer<int> out(4);
  int* const tensor = segment.data() + 128;
  mark_live(tensor, 3 * sizeof(int));
  EXPECT_DEATH(finish(copy_ints, {1, 4}, out.data(), tensor),
               out_of_range("past the end of a range of 12 bytes"));

  // The later work runs first, and must not take the tensor from the earlier.
  cudaStream_t side = nullptr;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  start(copy_ints, {1, 3, 0, side}, out.data(), tensor);
  mark_unused(tensor, 3 * sizeof(int));
  out.read();
  cudaStreamSynchronize(side);
  cudaStreamDestroy(side);
  EXPECT_DEATH(finish(copy_ints, {1, 3}, out.data(), tensor), out_of_range("freed"));
}

TEST(Launches, KeepToTheLimits) {
  const auto attempt = [](const Shape& shape) { return start(diverge, shape, 1024, false); };
  EXPECT_EQ(attempt({{1, 65535}, 1}), cudaSuccess);
  EXPECT_EQ(attempt({{1, 65536}, 1}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(attempt({0x80000000U, 1}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(attempt({0, 1}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(attempt({1, {32, 32}}), cudaSuccess);
  EXPECT_EQ(attempt({1, {32, 33}}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(attempt({1, {1, 1, 65}}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);

  constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT_EQ(attempt({1, 1, 48 << 10}), cudaSuccess);
  EXPECT_EQ(attempt({1, 1, (48 << 10) + 1}), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(diverge, kLimit, 228 << 10), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(diverge, kLimit, 227 << 10), cudaSuccess);
  EXPECT_EQ(attempt({1, 1, 227 << 10}), cudaSuccess);
  cudaFuncSetAttribute(diverge, kLimit, 48 << 10);

  const Buffer<int> buffer(kCopyThreads + 1);
  EXPECT_EQ(start(copy_ints, {1, kCopyThreads}, buffer.data(), buffer.data()), cudaSuccess);
  EXPECT_EQ(start(copy_ints, {1, kCopyThreads + 1}, buffer.data(), buffer.data()),
            kHasHooks ? cudaErrorInvalidValue : cudaSuccess);  // Clang drops launch bounds

  cudaStream_t elsewhere = nullptr;
  cudaSetDevice(1);
  cudaStreamCreate(&elsewhere);
  cudaSetDevice(0);
  EXPECT_EQ(attempt({1, 1, 0, elsewhere}), cudaErrorInvalidResourceHandle);
  cudaStreamDestroy(elsewhere);
}

}  // namespace
}  // namespace cuda_stand_in::testing
