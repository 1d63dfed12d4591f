// Nearest copies bits and needs no table. A thread stores one pack in each of a few rows, so that
// it finds the sources of its columns once.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/items.h"
#include "tessera/cuda/kernels/resize/resample.h"
#include "tessera/cuda/kernels/visit.h"

namespace tessera::internal::cuda {
namespace {

// Each lane costs registers for an offset, which wider packs of bytes would not repay.
template <typename Word>
constexpr int kWidestPack = std::min(kPackLanes<Word>, 8);

// As many as 32 registers hold, up to a number that leaves enough threads.
template <typename Word, int kLanes>
constexpr int kRowsOf = std::min<int>(8, 32 / (kLanes * blocks_for(sizeof(Word), sizeof(int))));

struct Picks {
  Planes planes;
  std::array<float, kResizedAxes> steps;
  LongDivider packs;  // of a row
  LongDivider bands;  // of a slice
  LongDivider depth;
  LongDivider per_image;
  LongDivider inner;
};

template <typename Word, int kLanes>
__global__ void __launch_bounds__(kRunThreads)
    pick_packs(const __grid_constant__ Picks picks, Pack<Word, kLanes>* to, const Word* from) {
  begin_kernel();
  constexpr int kRows = kRowsOf<Word, kLanes>;
  const Planes& planes = picks.planes;
  const auto offset_of = [&](int axis, std::int64_t i) {
    return resize::nearest_source(planes.axes[axis].map, picks.steps[axis], i) *
           planes.strides[axis];
  };
  const auto [rest, pack] = picks.packs.divide(item_of_thread());
  const auto [slice, band] = picks.bands.divide(rest);
  const auto [plane, z] = picks.depth.divide(slice);
  if (plane >= planes.count) return;
  const auto [image, own_plane] = picks.per_image.divide(plane);
  from +=
      image * planes.image_stride + own_plane * planes.plane_stride + offset_of(Planes::kDepth, z);

  const Word* columns[kLanes];
  auto [x, channel] = picks.inner.divide(pack * kLanes);
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    columns[i] = from + offset_of(Planes::kWidth, x) + channel * planes.inner_stride;
    if (++channel < planes.inner) continue;
    channel = 0;
    ++x;
  }
  const std::int64_t height = planes.axes[Planes::kHeight].map.target_size;
  const std::int64_t top = band * kRows;
  const int count = static_cast<int>(std::min<std::int64_t>(height - top, std::int64_t{kRows}));
  Pack<Word, kLanes> rows[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const std::int64_t row = offset_of(Planes::kHeight, top + std::min(r, count - 1));
#pragma unroll
    for (int i = 0; i < kLanes; ++i) rows[r][i] = columns[i][row];
  }
  const std::int64_t packs = picks.packs.divisor();
  to += (slice * height + top) * packs + pack;
#pragma unroll
  for (int r = 0; r < kRows; ++r, to += packs) {
    if (r < count) *to = rows[r];
  }
}

template <typename Word, int kLanes>
void launch_picks(const Tensor& to, const Tensor& from, const Planes& planes) {
  const auto& [depth, height, width] = planes.axes;
  const std::int64_t packs = planes.row_length() / kLanes;
  const std::int64_t bands = blocks_for(height.to_size(), kRowsOf<Word, kLanes>);
  launch(pick_packs<Word, kLanes>,
         thread_per_item(planes.count * depth.to_size() * bands * packs, to.device()),
         {.planes = planes,
          .steps = {nearest_step(depth.map), nearest_step(height.map), nearest_step(width.map)},
          .packs = LongDivider(packs),
          .bands = LongDivider(bands),
          .depth = LongDivider(depth.to_size()),
          .per_image = LongDivider(planes.per_image),
          .inner = LongDivider(planes.inner)},
         static_cast<Pack<Word, kLanes>*>(to.data_ptr()),
         static_cast<const Word*>(from.data_ptr()));
}

// The same planes with a pack of channels for an element, if pixels are made of aligned packs.
std::optional<Planes> in_packs(const Tensor& from, Planes planes) {
  const std::int64_t lanes = kPackBytes / from.element_size();
  if (planes.inner_stride != 1 ||
      reinterpret_cast<std::uintptr_t>(from.data_ptr()) % kPackBytes != 0) {
    return std::nullopt;
  }
  auto& [depth, height, width] = planes.strides;
  for (std::int64_t* const count : {&planes.inner, &planes.image_stride, &depth, &height, &width}) {
    if (*count % lanes != 0) return std::nullopt;
    *count /= lanes;
  }
  return planes;
}

}  // namespace

void pick_pixels(const Tensor& to, const Tensor& from, const Planes& planes) {
  if (const std::optional<Planes> packs = in_packs(from, planes)) {
    return launch_picks<Pack<std::uint32_t>, 1>(to, from, *packs);
  }
  visit_size(to.dtype(), [&]<typename Word>(Word) {
    planes.row_length() % kWidestPack<Word> == 0
        ? launch_picks<Word, kWidestPack<Word>>(to, from, planes)
        : launch_picks<Word, 1>(to, from, planes);
  });
}

}  // namespace tessera::internal::cuda
