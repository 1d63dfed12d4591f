// Tensor maps, the copies through them, and the barriers that count their bytes.

#include <cuda.h>
#include <device_functions.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "tessera/cuda/host/access_checks.h"
#include "tessera/cuda/host/address_space.h"
#include "tessera/cuda/host/grid.h"
#include "tessera/cuda/host/warpgroups/instructions.h"

namespace cuda_stand_in {
namespace {

constexpr unsigned kRank = 5;
constexpr unsigned kSwizzledRowBytes = 128;

// What a CUtensorMap holds here. Boxes have two dimensions.
struct Map {
  unsigned box_bytes() const { return box_rows * box_columns * strides[0]; }

  const unsigned char* data;
  std::int64_t sizes[kRank];
  std::uint64_t strides[kRank];  // in bytes
  unsigned box_columns;
  unsigned box_rows;
  bool is_swizzled;
};

static_assert(sizeof(Map) <= sizeof(CUtensorMap));

struct Copy {
  Map map;
  unsigned target;
  int corner[kRank];
};

struct Barrier {
  unsigned arrivals;
  unsigned missing_arrivals;
  std::int64_t missing_bytes = 0;
  unsigned parity = 0;
  std::vector<Copy> copies = {};
};

// By their addresses. Blocks run one at a time.
std::map<unsigned, Barrier>& barriers() {
  static auto& all = *new std::map<unsigned, Barrier>;
  return all;
}

// A block's memory starts as poison, so one that is still so has not been prepared by this block.
Barrier& barrier_at(unsigned address) {
  if (*shared_bytes_at(address, sizeof(std::uint64_t)) == kPoison) {
    die_in_kernel("an mbarrier is used before it is initialised");
  }
  return barriers().at(address);
}

void end_phase_if_complete(Barrier& barrier) {
  if (barrier.missing_arrivals != 0 || barrier.missing_bytes != 0) return;
  barrier.missing_arrivals = barrier.arrivals;
  barrier.parity ^= 1;
  wake_sleepers();
}

void run(const Copy& copy) {
  const Map& map = copy.map;
  const unsigned bytes = map.strides[0];
  for (unsigned i = 0; i < map.box_rows * map.box_columns; ++i) {
    const unsigned within[kRank] = {i % map.box_columns, i / map.box_columns};
    bool is_inside = true;
    std::uint64_t offset = 0;
    for (unsigned d = 0; d < kRank; ++d) {
      const std::int64_t at = std::int64_t{copy.corner[d]} + within[d];
      is_inside = is_inside && at >= 0 && at < map.sizes[d];
      offset += at * map.strides[d];
    }
    const unsigned address = copy.target + i * bytes;
    unsigned char* const to = shared_bytes_at(map.is_swizzled ? swizzled(address) : address, bytes);
    if (is_inside) {
      check_access(map.data + offset, bytes, /*has_known_size=*/true, /*writes=*/false);
      std::memcpy(to, map.data + offset, bytes);
    } else {
      std::memset(to, 0, bytes);
    }
  }
}

}  // namespace

unsigned char* shared_bytes_at(unsigned address, unsigned bytes) {
  if (address < kSharedStart || address - kSharedStart + bytes > running_grid()->shared_bytes) {
    die_in_kernel("address " + std::to_string(address) + " is outside the block's shared memory");
  }
  return shared_memory() + (address - kSharedStart);
}

void prepare_barrier(unsigned barrier, unsigned arrivals) {
  if (barrier % sizeof(std::uint64_t) != 0) die_in_kernel("a misaligned mbarrier");
  *shared_bytes_at(barrier, sizeof(std::uint64_t)) = 0;
  barriers()[barrier] = {.arrivals = arrivals, .missing_arrivals = arrivals};
}

void arrive(unsigned barrier, unsigned expected_bytes) {
  Barrier& state = barrier_at(barrier);
  if (state.missing_arrivals == 0) die_in_kernel("an mbarrier gets more arrivals than it expects");
  state.missing_bytes += expected_bytes;
  --state.missing_arrivals;
  end_phase_if_complete(state);
}

void await_phase(unsigned barrier, unsigned parity) {
  Barrier& state = barrier_at(barrier);
  while (state.parity == parity) {
    if (state.copies.empty()) {
      sleep_until_woken();
      continue;
    }
    for (const Copy& copy : std::exchange(state.copies, {})) {
      run(copy);
      state.missing_bytes -= copy.map.box_bytes();
    }
    end_phase_if_complete(state);
  }
}

void start_box(unsigned target, const void* map, const int* corner, unsigned barrier) {
  Copy copy = {.map = {}, .target = target, .corner = {}};
  std::memcpy(&copy.map, map, sizeof(Map));
  std::copy_n(corner, kRank, copy.corner);
  if (target % ((copy.map.is_swizzled ? 8 : 1) * kSwizzledRowBytes) != 0) {
    die_in_kernel("the target of a box is misaligned");
  }
  std::memset(shared_bytes_at(target, copy.map.box_bytes()), kPoison, copy.map.box_bytes());
  barrier_at(barrier).copies.push_back(copy);
  wake_sleepers();
}

}  // namespace cuda_stand_in

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* data, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  using cuda_stand_in::kRank;
  constexpr unsigned kAlignment = 16;
  constexpr unsigned kLongestBox = 256;
  if (rank != kRank) return CUDA_ERROR_INVALID_VALUE;
  cuda_stand_in::Map fields = {.data = static_cast<const unsigned char*>(data),
                               .sizes = {},
                               .strides = {type == CU_TENSOR_MAP_DATA_TYPE_UINT16 ? 2U : 4U},
                               .box_columns = box[0],
                               .box_rows = box[1],
                               .is_swizzled = swizzle == CU_TENSOR_MAP_SWIZZLE_128B};
  const std::uint64_t row_bytes = box[0] * fields.strides[0];
  bool is_valid = reinterpret_cast<std::uintptr_t>(data) % kAlignment == 0 &&
                  row_bytes % kAlignment == 0 &&
                  (!fields.is_swizzled || row_bytes == cuda_stand_in::kSwizzledRowBytes);
  for (unsigned d = 0; d < kRank; ++d) {
    is_valid = is_valid && sizes[d] > 0 && sizes[d] <= cuuint64_t{1} << 32 && steps[d] == 1 &&
               box[d] > 0 && box[d] <= (d < 2 ? kLongestBox : 1);
    fields.sizes[d] = static_cast<std::int64_t>(sizes[d]);
    if (d == 0) continue;
    fields.strides[d] = strides[d - 1];
    is_valid = is_valid && strides[d - 1] % kAlignment == 0 && strides[d - 1] < cuuint64_t{1} << 40;
  }
  if (!is_valid) return CUDA_ERROR_INVALID_VALUE;
  *map = {};
  std::memcpy(map, &fields, sizeof(fields));
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  const bool is_known = std::string_view(symbol) == "cuTensorMapEncodeTiled";
  *function = is_known ? reinterpret_cast<void*>(&cuTensorMapEncodeTiled) : nullptr;
  return cudaSuccess;
}
