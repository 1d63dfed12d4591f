// The result is dense, so each thread writes one aligned pack of it, wherever its rows end. The
// adjoint is the same gather, after which the few elements that have several terms are summed.

#include <cstdint>
#include <cstring>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/copy/mapped_box.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/copy/remap_gpu.h"

namespace tessera::internal::cuda {
namespace {

// What a position reads, along one axis or several.
struct Reading {
  TESSERA_INLINE Reading operator+(Reading other) const {
    return {offset + other.offset, is_any && other.is_any, is_several || other.is_several};
  }

  std::int64_t offset;
  bool is_any;
  bool is_several;
};

TESSERA_INLINE Reading reading_at(const MappedAxis& axis, int i) {
  Reading reading = {};
#pragma unroll
  for (int k = 0; k < kMaxStretches; ++k) {
    const MappedStretch<int>& stretch = axis.stretches[k];
    if (i >= stretch.begin && i < stretch.end) {
      reading = {stretch.origin + i * stretch.step, true, reading.is_any || stretch.count > 1};
    }
  }
  return reading;
}

// Rows run along the fastest axis.
TESSERA_INLINE Reading reading_of_row(const MappedBox& box, int row) {
  Reading reading = {.offset = 0, .is_any = true, .is_several = false};
#pragma unroll 1
  for (int a = 1; a < box.rank; ++a) {
    const auto [rest, i] = box.axes[a].size.divide(row);
    reading = reading + reading_at(box.axes[a], i);
    row = rest;
  }
  return reading;
}

// Reads a pack that lies within one stretch. Returns whether there is such a stretch.
template <typename T>
TESSERA_INLINE bool read_stretch(const MappedAxis& axis, int col, const T* row, Pack<T>& pack) {
  constexpr int kLanes = kPackLanes<T>;
#pragma unroll 1
  for (int k = 0; k < axis.stretch_count; ++k) {
    const MappedStretch<int>& stretch = axis.stretches[k];
    if (col < stretch.begin || col + kLanes > stretch.end) continue;
    const T* const from = row + (stretch.origin + col * stretch.step);
    if (stretch.step == 1 && is_pack_aligned<kLanes>(from)) {
      pack = load_pack<kLanes>(from);
    } else if (stretch.step == -1 && is_pack_aligned<kLanes>(from - (kLanes - 1))) {
      const Pack<T> reversed = load_pack<kLanes>(from - (kLanes - 1));
#pragma unroll
      for (int i = 0; i < kLanes; ++i) pack[i] = reversed[kLanes - 1 - i];
    } else {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) pack[i] = from[i * stretch.step];
    }
    return true;
  }
  return false;
}

// Writes the pack at `first`. Returns a bit for each lane that has several terms.
template <bool kMayOverlap, typename T>
TESSERA_INLINE unsigned gather_pack(const MappedBox& box, int first, T* to, const T* from, T fill) {
  constexpr int kLanes = kPackLanes<T>;
  const MappedAxis& fastest = box.axes[0];
  const Divider::Result start = fastest.size.divide(first);
  int row = start.quotient;
  int col = start.remainder;
  Reading outer = reading_of_row(box, row);
  Pack<T> pack;
  unsigned several = 0;
  if (kMayOverlap || !outer.is_any || !read_stretch(fastest, col, from + outer.offset, pack)) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i, ++col) {
      if (col == fastest.size.divisor()) {
        col = 0;
        outer = reading_of_row(box, ++row);
      }
      const Reading reading = outer + reading_at(fastest, col);
      const bool reads = reading.is_any && first + i < box.numel;
      pack[i] = reads ? from[reading.offset] : fill;
      if (reads && reading.is_several) several |= 1U << i;
    }
  }
  if (first + kLanes <= box.numel && is_pack_aligned<kLanes>(to)) {
    store_pack(to + first, pack);
  } else {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (first + i < box.numel) to[first + i] = pack[i];
    }
  }
  return several;
}

template <typename Word>
__global__ void __launch_bounds__(kRunThreads)
    remap_box(const __grid_constant__ MappedBox box, Word* to, const Word* from, Word fill) {
  begin_kernel();
  const int first = thread_in_grid() * kPackLanes<Word>;
  if (first < box.numel) gather_pack<false>(box, first, to, from, fill);
}

// As many as pad takes, unless its mode is constant, which has no sums.
constexpr int kMaxSummedAxes = 5;

// In float64, since the corner of a replicated border may have very many terms.
template <int kAxis, typename T>
TESSERA_INLINE double sum_terms(const MappedBox& box, int place, const T* from) {
  if constexpr (kAxis < kMaxSummedAxes) {
    if (kAxis < box.rank) {
      const MappedAxis& axis = box.axes[kAxis];
      const auto [rest, i] = axis.size.divide(place);
      double sum = 0;
#pragma unroll 1
      for (int k = 0; k < axis.stretch_count; ++k) {
        const MappedStretch<int>& stretch = axis.stretches[k];
        if (i < stretch.begin || i >= stretch.end) continue;
        const T* term = from + (stretch.origin + i * stretch.step);
#pragma unroll 1
        for (std::int64_t left = stretch.count; left > 0; --left, term += axis.stride) {
          sum += sum_terms<kAxis + 1>(box, rest, term);
        }
      }
      return sum;
    }
  }
  return cast<double>(*from);
}

// Aiming at more blocks than this on a multiprocessor, the compiler would spill those loops.
constexpr int kSummingBlocks = 3;

template <typename T>
__global__ void __launch_bounds__(kRunThreads, kSummingBlocks)
    sum_box(const __grid_constant__ MappedBox box, T* to, const T* from) {
  begin_kernel();
  int place = thread_in_grid() * kPackLanes<T>;
  if (place >= box.numel) return;
  unsigned several = gather_pack<true>(box, place, to, from, cast<T>(0.F));
#pragma unroll 1
  for (; several != 0; several >>= 1, ++place) {
    if ((several & 1U) != 0) to[place] = cast<T>(sum_terms<0>(box, place, from));
  }
}

template <typename T>
LaunchConfig one_pack_each(const MappedBox& box, Device device) {
  return {.device = device,
          .blocks = blocks_for(box.numel, kRunThreads * kPackLanes<T>),
          .threads = kRunThreads};
}

}  // namespace

void remap(const Tensor& result, const Tensor& source, const DimMaps& maps, Scalar fill) {
  visit_size(result.dtype(), [&]<typename Word>(Word bits) {
    visit_dtype(result.dtype(), [&]<typename T>(T) {
      const T element = fill.to<T>();
      if constexpr (sizeof(T) == sizeof(Word)) std::memcpy(&bits, &element, sizeof(T));
    });
    for_each_box(result, source, maps, MapDirection::kForward,
                 [&](const MappedBox& box, std::int64_t offset) {
                   launch(remap_box<Word>, one_pack_each<Word>(box, result.device()), box,
                          static_cast<Word*>(result.data_ptr()) + offset,
                          static_cast<const Word*>(source.data_ptr()), bits);
                 });
  });
}

void remap_adjoint(const Tensor& source, const Tensor& result, const DimMaps& maps) {
  visit_floating(source.dtype(), [&]<typename T>(T) {
    for_each_box(source, result, maps, MapDirection::kAdjoint,
                 [&](const MappedBox& box, std::int64_t offset) {
                   launch(sum_box<T>, one_pack_each<T>(box, source.device()), box,
                          static_cast<T*>(source.data_ptr()) + offset,
                          static_cast<const T*>(result.data_ptr()));
                 });
  });
}

}  // namespace tessera::internal::cuda
