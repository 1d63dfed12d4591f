// For each tile of which it has a part, a block looks up the rows and columns once, and then the
// steps stage by stage. Finding an element thus takes an addition and a test of two masks.

#include <algorithm>
#include <cmath>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/internal/devices.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/convolution/product.h"
#include "tessera/cuda/kernels/convolution/schedule.h"
#include "tessera/cuda/kernels/convolution/stage.h"
#include "tessera/cuda/kernels/last_block.h"

namespace tessera::internal::cuda::convolution {
namespace {

// One block reads this many partial sums of a tile in about the time of a round of tickets.
constexpr int kFanIn = 8;

struct ProductCall {
  Product product;
  Schedule schedule;
  float* slots;
  unsigned* tickets;  // one for each block
};

// A block's work on one tile.
template <int kRows, int kColumns>
class Tile {
 public:
  using Layout = Patch<kRows, kColumns>;

  struct Shared {
    Panel<kRows> a;
    Panel<kColumns> b;
    Spot result_rows[kRows];
    Spot result_columns[kColumns];
    float bias[kColumns];
  };

  TESSERA_INLINE Tile(const ProductCall& call, int number) : call_(call), number_(number) {
    const Product& p = call.product;
    const auto [rest, across] = call.schedule.column_tiles.divide(number);
    const auto [group, down] = call.schedule.row_tiles.divide(rest);
    group_ = group;
    is_idle_ =
        down * kRows + Layout::top() >= p.rows || across * kColumns + Layout::left() >= p.columns;
    __syncthreads();  // for those who still store the last tile
    if (const int i = thread(); i < kRows) {
      shared().a.lines[i] = p.a.lines[down * kRows + i];
      shared().result_rows[i] = p.result.lines[down * kRows + i];
    }
    if (const int j = thread() - (kProductThreads - kColumns); j >= 0) {
      const int column = across * kColumns + j;
      const int channel = p.bias.channels.divide(p.bias.run.divide(column).quotient).remainder;
      shared().bias[j] = p.bias.data ? p.bias.data[group * p.bias.channels.divisor() + channel] : 0;
      shared().b.lines[j] = p.b.lines[column];
      shared().result_columns[j] = p.result.places[column];
    }
  }

  // A NaN may come from a zero that stands for an absent element, so the sum is then taken again
  // without those.
  TESSERA_INLINE void sum(int first, int end) {
#pragma unroll 1
    for (bool skips_absent = false;; skips_absent = true) {
      const Layout patch = sum_stages(first, end, skips_absent);
      bool has_nan = false;
      Layout::for_each([&](int i, int j) {
        value(i, j) = static_cast<float>(patch.sums[i][j]);
        has_nan |= std::isnan(value(i, j));
      });
      if (skips_absent || __syncthreads_or(has_nan ? 1 : 0) == 0) return;
    }
  }

  // Adds up the sums of the blocks that share the tile, along a fixed tree. At each node the block
  // that comes last goes on. Returns whether this one has reached the root.
  TESSERA_INLINE bool merge() {
    const Schedule& s = call_.schedule;
    const int first = s.share.divide(number_ * s.period.divisor()).quotient;
    const int count = s.share.divide((number_ + 1) * s.period.divisor() - 1).quotient + 1 - first;
    // Only the first block may have had a part of an earlier tile, and so needs a second slot.
    const auto slot = [&](int member) {
      const int at = member == 0 ? s.blocks + std::min(number_, first) : first + member;
      return call_.slots + (at * kPacks * kProductThreads + thread()) * kLanes;
    };
    int own = static_cast<int>(blockIdx.x) - first;
#pragma unroll 1
    for (int span = 1; span < count; span *= kFanIn) {
      const int leader = own & -(span * kFanIn);
      const int members = std::min((count - leader + span - 1) / span, int{kFanIn});
      if (members == 1) continue;
      write(slot(own));
      if (!is_last_block(call_.tickets + first + leader + span, members)) return false;
      Layout::for_each([&](int i, int j) { value(i, j) = 0; });
#pragma unroll 3
      for (int m = 0; m < members; ++m) add(slot(leader + m * span));
      own = leader;
    }
    return true;
  }

  TESSERA_INLINE void store() {
    float* const data = call_.product.result.data + group_ * call_.product.result.group_stride;
#pragma unroll
    for (int j = 0; j < Layout::kWidth; j += 2) {
      const int column = Layout::column(j);
      const Spot left = shared().result_columns[column];
      const Spot right = shared().result_columns[column + 1];
      const Pack<float, 2> bias = {{shared().bias[column], shared().bias[column + 1]}};
#pragma unroll
      for (int i = 0; i < Layout::kHeight; ++i) {
        const Spot row = shared().result_rows[Layout::row(i)];
        const Pack<float, 2> pair = {{value(i, j) + bias[0], value(i, j + 1) + bias[1]}};
        float* const to = data + (row.offset + left.offset);
        if (right.offset == left.offset + 1 && row.admits(left) && row.admits(right) &&
            is_pack_aligned<2>(to)) {
          store_pack(to, pair);
          continue;
        }
        if (row.admits(left)) *to = pair[0];
        if (row.admits(right)) data[row.offset + right.offset] = pair[1];
      }
    }
  }

 private:
  static constexpr int kLanes = kPackLanes<float>;
  static constexpr int kPacks = Layout::kHeight * Layout::kWidth / kLanes;

  static TESSERA_INLINE int thread() { return static_cast<int>(threadIdx.x); }
  static TESSERA_INLINE Shared& shared() { return *shared_memory<Shared>(); }

  TESSERA_INLINE float& value(int i, int j) {
    return values_[(i * Layout::kWidth + j) / kLanes][j % kLanes];
  }

  // The first two turns only fill the pipeline.
  TESSERA_INLINE Layout sum_stages(int first, int end, bool skips_absent) const {
    const Product& p = call_.product;
    Panel<kRows>& a = shared().a;
    Panel<kColumns>& b = shared().b;
    Layout patch;
#pragma unroll 1
    for (int stage = first - 2; stage < end; ++stage) {
      if (stage + 1 >= first) {
        finish_fetches();
        __syncthreads();
        if (stage + 1 < end) {
          a.fetch(p.a.data + group_ * p.a.group_stride, stage + 1, call_.schedule.fetches_across_a);
          b.fetch(p.b.data + group_ * p.b.group_stride, stage + 1, call_.schedule.fetches_across_b);
        }
      }
      if (stage + 2 < end) {
        const int step = (stage + 2) * kStageSteps + Layout::lane();
        if (Layout::warp() == 0) a.steps(stage + 2)[Layout::lane()] = p.a.places[step];
        if (Layout::warp() == 1) b.steps(stage + 2)[Layout::lane()] = p.b.places[step];
      }
      if (stage < first || is_idle_) continue;
      skips_absent ? patch.add_terms(a, b, stage, skips_absent) : patch.add(a, b, stage);
    }
    return patch;
  }

  TESSERA_INLINE void write(float* to) const {
#pragma unroll
    for (int k = 0; k < kPacks; ++k) store_pack(to + k * kProductThreads * kLanes, values_[k]);
  }

  TESSERA_INLINE void add(const float* from) {
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      const Pack<float> more = load_pack<kLanes>(from + k * kProductThreads * kLanes);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) values_[k][lane] += more[lane];
    }
  }

  const ProductCall& call_;
  int number_;
  int group_;
  bool is_idle_;  // the warp's part of the tile lies outside the result
  Pack<float> values_[kPacks];
};

template <int kRows, int kColumns>
__global__ void __launch_bounds__(kProductThreads, kResidentBlocks)
    multiply_tiles(const __grid_constant__ ProductCall call) {
  begin_kernel();
  const Schedule& s = call.schedule;
  int at = static_cast<int>(blockIdx.x) * s.share.divisor();
  const int end = std::min(at + s.share.divisor(), s.tiles * s.period.divisor());
#pragma unroll 1
  while (at < end) {
    const auto [number, first] = s.period.divide(at);
    Tile<kRows, kColumns> tile(call, number);
    tile.sum(first, std::min(first + end - at, s.stages));
    if (tile.merge()) tile.store();
    at += s.period.divisor() - first;
  }
}

template <int kShape>
void launch_tiles(Device device, const ProductCall& call) {
  constexpr TileShape kTile = kTileShapes[kShape];
  launch(multiply_tiles<kTile.rows, kTile.columns>,
         {.device = device,
          .blocks = call.schedule.blocks,
          .threads = kProductThreads,
          .shared_bytes = sizeof(typename Tile<kTile.rows, kTile.columns>::Shared),
          .may_start_early = false},
         call);
}

struct Suitability {
  explicit Suitability(Device device) {
    const DeviceScope scope(device);
    constexpr TileShape kTile = kTileShapes[0];
    cudaFuncAttributes kernel = {};
    check_status(cudaFuncGetAttributes(&kernel, reinterpret_cast<const void*>(
                                                    multiply_tiles<kTile.rows, kTile.columns>)),
                 "cudaFuncGetAttributes");
    int slowdown =
        2;  // of float64 without tensor cores; far more on some models of this generation
#ifndef TESSERA_CUDA_STAND_IN
    check_status(cudaDeviceGetAttribute(&slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio,
                                        device.index()),
                 "cudaDeviceGetAttribute");
#endif
    is_fast = limits_of(device).major == 9 && kernel.ptxVersion == 90 && slowdown <= 2;
  }

  bool is_fast;
};

constinit PerDevice<Suitability> suitabilities;

}  // namespace

bool has_fast_products(Device device) { return suitabilities[device].is_fast; }

void multiply(Device device, const Product& product) {
  ProductCall call = {product, Schedule(product, limits_of(device).multiprocessors), {}, {}};
  const int shape = call.schedule.shape;
  Tensor slots;
  if (call.schedule.slots > 0) {
    slots = allocate({call.schedule.slots, kTileShapes[shape].rows, kTileShapes[shape].columns},
                     {DType::kFloat32, device});
    call.slots = static_cast<float*>(slots.data_ptr());
    call.tickets = tickets_of(device);
  }
  (shape == 0 ? launch_tiles<0> : shape == 1 ? launch_tiles<1> : launch_tiles<2>)(device, call);
}

}  // namespace tessera::internal::cuda::convolution
