// Runs the checks of lane_checks_cpu.cc with each instruction set.

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstddef>

#include "gtest/gtest.h"

#include "tessera/tests/math/host_sets.h"
#include "tessera/tests/math/lane_checks_cpu.h"

namespace tessera::internal {
namespace {

double sample(int seed, int lane) { return std::fmod(seed * 17.31 + lane * 61.803, 100); }

void expect(const char* what, int element_bytes, int lane, long double actual,
            long double expected) {
  if (std::isnan(actual) && std::isnan(expected)) return;
  EXPECT_TRUE(actual == expected && std::signbit(actual) == std::signbit(expected))
      << what << " gives " << actual << " for " << expected << " in lane " << lane << ", of "
      << element_bytes << " bytes";
}

class Vec : public testing::Test {
 protected:
  void SetUp() override {
    pages_ = mmap(nullptr, 2 * page_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_EQ(mprotect(pages_, page_bytes_, PROT_READ | PROT_WRITE), 0);
  }

  void TearDown() override { munmap(pages_, 2 * page_bytes_); }

  Bench bench() const {
    return {.sample = sample,
            .expect = expect,
            .end_of_memory = static_cast<char*>(pages_) + page_bytes_};
  }

 private:
  std::size_t page_bytes_ = sysconf(_SC_PAGESIZE);
  void* pages_ = nullptr;
};

TEST_F(Vec, ComputesAsScalarsDo) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::arithmetic(bench()); });
}

TEST_F(Vec, RoundsAndKeepsSpecialValues) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::floating_point(bench()); });
}

TEST_F(Vec, TouchesOnlyTheElementsAskedFor) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::memory(bench()); });
}

TEST_F(Vec, ConvertsAsStaticCastDoes) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::conversions(bench()); });
}

TEST_F(Vec, MovesValuesBetweenLanes) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::shuffles(bench()); });
}

TEST_F(Vec, GathersOnlyUnmaskedLanes) {
  for_each_host_set([&]<typename Isa>(Isa) { LaneChecks<Isa>::gathers(bench()); });
}

}  // namespace
}  // namespace tessera::internal
