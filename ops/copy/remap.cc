// The result is cut into tiles that are consecutive in its memory and fit the first-level cache.
// Within a tile, each combination of one run per dimension is a block with constant strides. So
// narrow borders are loops of their own, yet each cache line goes to memory once.

#include "tessera/ops/copy/remap.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <numeric>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/ops/copy/block_cpu.h"
#include "tessera/ops/copy/remap_gpu.h"

namespace tessera::internal {
namespace {

// A tile and its source fit the first-level cache together.
constexpr std::int64_t kTileBytes = 16 << 10;

// What a thread takes at a time: some microseconds of copying, by vectors and by elements.
constexpr std::int64_t kGrainBytes = 128 << 10;
constexpr std::int64_t kScatteredGrainBytes = 2 * kTileBytes;

// Fewer rows do not repay a table of where their elements come from.
constexpr std::int64_t kMinPickedRows = 64;

class Remapping {
 public:
  Remapping(const Tensor& result, const Tensor& source, const DimMaps& maps, Scalar fill)
      : to_(static_cast<std::byte*>(result.data_ptr())),
        from_(static_cast<const std::byte*>(source.data_ptr())),
        dtype_(result.dtype()),
        streaming_(is_streamed(result.numel() * result.element_size())) {
    visit_dtype(dtype_, [&]<typename T>(T) { new (fill_) T(fill.to<T>()); });
    DimVector order(result.dim());
    std::iota(order.rbegin(), order.rend(), 0);
    if (!result.is_contiguous()) {
      std::ranges::sort(order, {}, [&](std::int64_t d) { return result.stride(d); });
    }
    for (const std::int64_t d : order) {
      add_axis(result.size(d), source.stride(d) * source.element_size(), maps[d]);
    }
    if (axes_.empty()) axes_.push_back({.size = 1, .to_stride = size_of(dtype_)});

    const std::size_t most = std::min<std::size_t>(axes_.size(), Block::kDims);
    while (cut_ + 1 < most && axes_[cut_ + 1].to_stride <= kTileBytes) ++cut_;
    tile_length_ = std::min(axes_[cut_].size, kTileBytes / axes_[cut_].to_stride);
    if (cut_ > 0 && result.numel() >= kMinPickedRows * axes_[0].size) find_picks();
  }

  void run() const {
    std::int64_t tiles = ceil_div(axes_[cut_].size, tile_length_);
    for (std::size_t a = cut_ + 1; a < axes_.size(); ++a) tiles *= axes_[a].size;
    const bool is_scattered = std::abs(axes_[0].from_stride) > 2 * size_of(dtype_);
    const std::int64_t grain = is_scattered ? kScatteredGrainBytes : kGrainBytes;
    parallel_for_evenly(tiles, grain / (tile_length_ * axes_[cut_].to_stride),
                        [&](std::int64_t begin, std::int64_t end) { write_tiles(begin, end); });
  }

 private:
  // One dimension of the result, or several that are read as one. Strides count bytes.
  struct Axis {
    std::int64_t size = 1;
    std::int64_t to_stride = 0;
    std::int64_t from_stride = 0;
    const Runs* runs = nullptr;  // null where the source is read straight through
  };

  // A tile, and the runs that have been picked in it.
  struct Walk {
    const std::int64_t* corner;
    Block::Dim dims[Block::kDims];  // of the axes up to `cut_`
  };

  void add_axis(std::int64_t size, std::int64_t from_stride, const Runs& runs) {
    const std::int64_t to_stride =
        axes_.empty() ? size_of(dtype_) : axes_.back().size * axes_.back().to_stride;
    const Run& first = *std::ranges::find_if(runs, [](const Run& run) { return run.length > 0; });
    if (first.length < size || first.is_fill) {
      axes_.push_back({size, to_stride, from_stride, &runs});
      return;
    }
    from_ += first.first * from_stride;
    if (size == 1) return;
    from_stride *= first.step;
    if (!axes_.empty() && axes_.back().runs == nullptr &&
        from_stride == axes_.back().size * axes_.back().from_stride) {
      axes_.back().size *= size;
    } else {
      axes_.push_back({size, to_stride, from_stride, nullptr});
    }
  }

  // A short row with reflected or repeated borders is written in one go.
  void find_picks() {
    const Axis& axis = axes_[0];
    const std::int64_t words = size_of(dtype_) / size_of(DType::kInt32);
    if (axis.runs == nullptr || axis.from_stride != axis.to_stride || words == 0 ||
        axis.size * words > RowPicks::kMost) {
      return;
    }
    std::int32_t* next = picks_.places;
    std::int64_t last = 0;
    for (const Run& run : *axis.runs) {
      for (std::int64_t i = 0; i < run.length; ++i) {
        const std::int64_t place = run.first + i * run.step;
        const bool jumps = next != picks_.places && std::abs(place - last) > 1;
        if (run.is_fill || jumps || place >= INT32_MAX / words) return;
        last = place;
        std::iota(next, next + words, static_cast<std::int32_t>(place * words));
        next += words;
      }
    }
    const auto [lowest, highest] = std::minmax_element(picks_.places, next);
    picks_.begin = *lowest;
    picks_.end = *highest + 1;
    picks_.count = next - picks_.places;
  }

  void write_tiles(std::int64_t begin, std::int64_t end) const {
    alignas(kCacheLineBytes) std::byte staged[kTileBytes];
    const Axis& cut = axes_[cut_];
    const std::int64_t per_line = ceil_div(cut.size, tile_length_);
    DimVector corner(axes_.size());
    corner[cut_] = begin % per_line * tile_length_;
    std::int64_t line = begin / per_line;
    std::byte* target = to_ + (line * cut.size + corner[cut_]) * cut.to_stride;
    for (std::size_t a = cut_ + 1; line > 0; line /= axes_[a++].size) {
      corner[a] = line % axes_[a].size;
    }
    Walk walk = {.corner = corner.data(), .dims = {}};
    for (std::int64_t tile = begin; tile < end; ++tile) {
      write_blocks(walk, axes_.size() - 1, streaming_ ? staged : target, from_);
      const std::int64_t bytes = tile_bytes(corner.data());
      if (streaming_) with_isa([&](auto isa) { stream_bytes_cpu(isa, target, staged, bytes); });
      target += bytes;
      corner[cut_] += tile_length_;
      for (std::size_t a = cut_; a + 1 < axes_.size() && corner[a] >= axes_[a].size; ++a) {
        corner[a] = 0;
        ++corner[a + 1];
      }
    }
    if (streaming_) with_isa([](auto isa) { end_streaming_cpu(isa); });
  }

  // Writes the part of the tile that has been picked along the axes beyond `a`.
  void write_blocks(Walk& walk, std::size_t a, std::byte* to, const std::byte* from) const {
    if (a == 0 && picks_.count > 0) return pick(walk, to, from);
    const Axis& axis = axes_[a];
    const std::int64_t begin = walk.corner[a];
    const std::int64_t end = a > cut_    ? begin + 1
                             : a == cut_ ? std::min(begin + tile_length_, axis.size)
                                         : axis.size;
    const auto write_run = [&](const Run& run, std::int64_t start) {
      const std::int64_t low = std::max(begin, start);
      const std::int64_t length = std::min(end, start + run.length) - low;
      if (length <= 0) return;
      const std::int64_t first = run.first + (low - start) * run.step;
      if (a <= cut_) walk.dims[a] = {length, axis.to_stride, run.step * axis.from_stride};
      std::byte* const target = to + (low - begin) * axis.to_stride;
      if (run.is_fill) {
        fill(walk, a, target);
      } else if (a > 0) {
        write_blocks(walk, a - 1, target, from + first * axis.from_stride);
      } else {
        copy(walk, target, from + first * axis.from_stride);
      }
    };
    if (axis.runs == nullptr) return write_run({.length = axis.size}, 0);
    // The first run is often a narrow border. It goes last, when the run beside it has fetched its
    // cache lines in an order that the hardware can follow.
    const ListRef<Run> runs(*axis.runs);
    std::int64_t start = runs[0].length;
    for (const Run& run : runs.drop_first(1)) {
      write_run(run, start);
      start += run.length;
    }
    write_run(runs[0], 0);
  }

  std::int64_t tile_bytes(const std::int64_t* corner) const {
    return std::min(tile_length_, axes_[cut_].size - corner[cut_]) * axes_[cut_].to_stride;
  }

  void copy(const Walk& walk, std::byte* to, const std::byte* from) const {
    Block block = {.dims = {}, .to = to, .from = from};
    int count = 0;
    for (std::size_t a = 0; a <= cut_; ++a) add_outer(block, count, walk.dims[a]);
    move(block);
  }

  void pick(const Walk& walk, std::byte* to, const std::byte* from) const {
    Block block = {.dims = {}, .to = to, .from = from};
    int count = 1;
    for (std::size_t a = 1; a <= cut_; ++a) {
      if (walk.dims[a].size > 1) block.dims[count++] = walk.dims[a];
    }
    with_isa([&](auto isa) { pick_rows_cpu(isa, block, picks_); });
  }

  // Fills all that lies inside axis `a`, at each position that has been picked from there on.
  void fill(const Walk& walk, std::size_t a, std::byte* to) const {
    const std::int64_t bytes = a > cut_ ? tile_bytes(walk.corner) : axes_[a].to_stride;
    Block block = {.dims = {}, .to = to, .from = fill_};
    int count = 0;
    add_outer(block, count, {bytes / size_of(dtype_), size_of(dtype_), 0});
    for (; a <= cut_; ++a) add_outer(block, count, {walk.dims[a].size, walk.dims[a].to_stride, 0});
    move(block);
  }

  void move(const Block& block) const {
    with_isa([&](auto isa) { move_block_cpu(isa, block, dtype_); });
  }

  std::byte* to_;
  const std::byte* from_;
  DType dtype_;
  bool streaming_;
  alignas(double) std::byte fill_[sizeof(double)] = {};
  absl::InlinedVector<Axis, 6> axes_;  // fastest first
  // A tile has all of the axes before `cut_`, `tile_length_` positions of that one, and one
  // position of the others.
  std::size_t cut_ = 0;
  std::int64_t tile_length_ = 0;
  RowPicks picks_;  // of the first axis, unless it is empty
};

}  // namespace

DimMaps identity_maps(IntList sizes) {
  DimMaps maps(sizes.size());
  for (std::size_t d = 0; d < sizes.size(); ++d) maps[d].push_back({.length = sizes[d]});
  return maps;
}

void remap(const Tensor& result, const Tensor& source, const DimMaps& maps, Scalar fill) {
  if (result.numel() == 0) return;
  if (result.is_cuda()) return cuda::remap(result, source, maps, fill);
  Remapping(result, source, maps, fill).run();
}

Tensor untransposed(const Tensor& source, IntList result_strides) {
  if (source.numel() * source.element_size() <= kTileBytes) return source;
  const auto fastest = [&](IntList strides) {
    std::int64_t best = -1;
    for (std::int64_t d = 0; d < source.dim(); ++d) {
      const bool moves = source.size(d) > 1 && source.stride(d) > 0;
      if (moves && (best < 0 || strides[d] < strides[best])) best = d;
    }
    return best;
  };
  if (fastest(source.strides()) == fastest(result_strides)) return source;
  Tensor copy = allocate_strided(source.sizes(), dense_strides(source.sizes(), result_strides),
                                 source.options());
  copy_elements(copy, source);
  return copy;
}

}  // namespace tessera::internal
