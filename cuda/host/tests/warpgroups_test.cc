// The stand-ins for sm_90a are as late as a GPU may be, and find waits that cannot end.

#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "tessera/cuda/host/tests/buffer.h"
#include "tessera/cuda/host/warpgroups/instructions.h"

namespace cuda_stand_in::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr unsigned kBarrier = kSharedStart;
constexpr unsigned kBox = 128;
constexpr unsigned kBoxBytes = 4 * sizeof(int);

struct Steps {
  bool prepares = true;
  unsigned expected_bytes = kBoxBytes;
  bool waits = true;
};

void copy_box(CUtensorMap map, Steps steps, int* out) {
  if (steps.prepares) prepare_barrier(kBarrier, 1);
  arrive(kBarrier, steps.expected_bytes);
  constexpr int kCorner[5] = {4};
  start_box(kBox, &map, kCorner, kBarrier);
  if (steps.waits) await_phase(kBarrier, 0);
  std::memcpy(out, shared_bytes_at(kBox, kBoxBytes), kBoxBytes);
}

CUresult encode(CUtensorMap& map, int* data) {
  constexpr cuuint64_t kSizes[] = {6, 1, 1, 1, 1};
  constexpr cuuint64_t kStrides[] = {32, 32, 32, 32};
  constexpr cuuint32_t kSides[] = {4, 1, 1, 1, 1};
  constexpr cuuint32_t kOnes[] = {1, 1, 1, 1, 1};
  return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 5, data, kSizes, kStrides,
                                kSides, kOnes, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

// The second box of a row of six numbers.
std::vector<int> run(Steps steps) {
  const Buffer<int> row(std::vector{1, 2, 3, 4, 5, 6});
  const Buffer<int> out(4);
  CUtensorMap map;
  EXPECT_EQ(encode(map, row.data()), CUDA_SUCCESS);
  finish(copy_box, {.shared_bytes = kBox + kBoxBytes}, map, steps, out.data());
  return out.read();
}

TEST(Boxes, HaveZerosBeyondTheTensor) { EXPECT_THAT(run({}), ElementsAre(5, 6, 0, 0)); }

TEST(Boxes, ArePoisonUntilAThreadWaits) { EXPECT_THAT(run({.waits = false}), Each(-1)); }

TEST(Boxes, NeedAnAlignedTensor) {
  const Buffer<int> row(8);
  CUtensorMap map;
  EXPECT_EQ(encode(map, row.data() + 1), CUDA_ERROR_INVALID_VALUE);
}

TEST(PhaseBarrierDeathTest, FindsAMissingStartAndAWrongCountOfBytes) {
  EXPECT_DEATH(run({.prepares = false}), "before it is initialised");
  EXPECT_DEATH(run({.expected_bytes = 2 * kBoxBytes}), "that nothing will end");
}

}  // namespace
}  // namespace cuda_stand_in::testing
