#include "tessera/core/internal/allocator.h"

#include <algorithm>
#include <cstdint>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/memory.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

constexpr std::int64_t kKiB = 1 << 10;
constexpr std::int64_t kMiB = 1 << 20;

class Allocator : public ::testing::Test {
 protected:
  void SetUp() override {
    previous_limit_ = set_cache_limit(256 * kMiB);
    empty_cache();
  }
  void TearDown() override { set_cache_limit(previous_limit_); }

 private:
  std::int64_t previous_limit_ = 0;
};

Tensor bytes(std::int64_t count) { return allocate(count, {.dtype = DType::kUInt8}); }

TEST_F(Allocator, ReusesFreedBlocks) {
  for (const std::int64_t size : {kKiB, 256 * kKiB, 256 * kKiB + 1, 5 * kMiB}) {
    const void* const first = bytes(size).data_ptr();
    const std::int64_t before = memory_stats().system_allocations;
    EXPECT_EQ(bytes(size).data_ptr(), first) << size;
    EXPECT_EQ(memory_stats().system_allocations, before) << size;
    EXPECT_EQ(reinterpret_cast<std::intptr_t>(first) % kCacheLineBytes, 0) << size;
  }
}

TEST_F(Allocator, CountsTheBlocksOfAParallelLoopOnceItHasEnded) {
  const std::int64_t before = memory_stats().allocated_bytes;
  std::vector<Tensor> kept(8);
  reset_peak_memory_stats();
  parallel_for(std::ssize(kept), 1, [&](std::int64_t i, std::int64_t) {
    const Scratch scratch(200 * kKiB);
    kept[i] = bytes(4 * kKiB);
  });
  EXPECT_EQ(memory_stats().allocated_bytes - before, 32 * kKiB);
  EXPECT_GE(memory_stats().peak_allocated_bytes - before, 204 * kKiB);
  parallel_for(std::ssize(kept), 1, [&](std::int64_t i, std::int64_t) { kept[i] = {}; });
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST_F(Allocator, SplitsAndMergesLargeBlocks) {
  // Each leaves room for the gap that AddressSanitizer's build puts after it.
  const auto block = [](std::int64_t mebibytes) {
    return bytes(mebibytes * kMiB - kCacheLineBytes);
  };
  const void* const whole = block(8).data_ptr();
  const std::int64_t before = memory_stats().system_allocations;
  {
    const std::vector<Tensor> parts = {block(3), block(1), block(4)};
    EXPECT_EQ(memory_stats().cached_bytes, 0);
  }
  EXPECT_EQ(block(8).data_ptr(), whole);
  EXPECT_EQ(memory_stats().system_allocations, before);
  EXPECT_EQ(reinterpret_cast<std::intptr_t>(whole) % (2 * kMiB), 0);  // for huge pages
}

TEST_F(Allocator, GrowingSizesDoNotPileUp) {
  for (std::int64_t size = kMiB; size <= 20 * kMiB; size += kMiB) bytes(size);
  EXPECT_LE(memory_stats().cached_bytes, 24 * kMiB);
}

TEST_F(Allocator, CountsLiveAndPeakBytes) {
  reset_peak_memory_stats();
  const std::int64_t before = memory_stats().allocated_bytes;
  const Tensor kept = bytes(10 * kKiB);
  bytes(kMiB);
  EXPECT_EQ(memory_stats().allocated_bytes, before + 10 * kKiB);
  EXPECT_EQ(memory_stats().peak_allocated_bytes, before + 10 * kKiB + kMiB);
  reset_peak_memory_stats();
  EXPECT_EQ(memory_stats().peak_allocated_bytes, before + 10 * kKiB);
}

TEST_F(Allocator, KeepsWithinItsLimitAndCanBeEmptied) {
  bytes(16 * kMiB);
  EXPECT_EQ(set_cache_limit(4 * kMiB), 256 * kMiB);
  EXPECT_EQ(memory_stats().cached_bytes, 4 * kMiB);
  bytes(32 * kMiB);
  EXPECT_EQ(memory_stats().cached_bytes, 4 * kMiB);
  bytes(kKiB);
  empty_cache();
  EXPECT_EQ(memory_stats().cached_bytes, 0);

  std::vector<Tensor> small(100);
  std::ranges::generate(small, [] { return bytes(128 * kKiB); });
  small.clear();
  EXPECT_LE(memory_stats().cached_bytes, 4 * kMiB);

  set_cache_limit(0);
  bytes(kKiB);
  bytes(kMiB);
  EXPECT_EQ(memory_stats().cached_bytes, 0);
  EXPECT_TRUE(harness::throws([] { set_cache_limit(-1); }, "bytes must not be negative, got -1"));
}

TEST_F(Allocator, RunningOutIsAnError) {
  const std::int64_t before = memory_stats().allocated_bytes;
  EXPECT_TRUE(harness::throws([] { bytes(std::int64_t{1} << 60); },
                              "out of memory: cannot allocate 1152921504606846976 bytes"));
  EXPECT_EQ(memory_stats().allocated_bytes, before);
  EXPECT_EQ(bytes(kMiB).numel(), kMiB);
}

// Each block is marked, and must still hold its marks when it is replaced.
void churn(std::vector<Tensor>& blocks, std::uint32_t seed) {
  constexpr std::int64_t kMarkSpacing = 509;
  for (int i = 0; i < 300; ++i) {
    seed = seed * 1664525 + 1013904223;
    Tensor& block = blocks[(seed >> 28) % blocks.size()];
    for (std::int64_t at = 0; block.defined() && at < block.numel(); at += kMarkSpacing) {
      ASSERT_EQ(block.data<std::uint8_t>()[at], block.numel() % 251);
    }
    block = bytes(1 + (seed >> 4) % (kKiB << (i % 13)));
    for (std::int64_t at = 0; at < block.numel(); at += kMarkSpacing) {
      block.data<std::uint8_t>()[at] = block.numel() % 251;
    }
  }
}

TEST_F(Allocator, LiveBlocksStayApartAcrossThreads) {
  const std::int64_t before = memory_stats().allocated_bytes;
  std::vector<std::vector<Tensor>> blocks(4, std::vector<Tensor>(16));
  for (std::uint32_t round = 0; round < 2; ++round) {  // the second frees other threads' blocks
    std::vector<std::jthread> threads(blocks.size());
    for (std::uint32_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] { churn(blocks[i], 4 * round + i); });
    }
  }
  blocks.clear();
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST_F(Allocator, ATensorMayOutliveItsThreadsCache) {
  const std::int64_t before = memory_stats().allocated_bytes;
  std::thread([] {
    thread_local const Tensor destroyed_last = bytes(kKiB);
    bytes(kKiB);
  }).join();
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

}  // namespace
}  // namespace tessera::internal
