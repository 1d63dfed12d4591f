#include "tessera/ops/resize/separable_resize.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/resize/axis_table.h"
#include "tessera/ops/resize/block.h"
#include "tessera/ops/resize/few_signals.h"
#include "tessera/ops/resize/pick.h"
#include "tessera/ops/resize/resample.h"
#include "tessera/ops/resize/resize_gpu.h"

namespace tessera::internal::resize {
namespace {

// Passes sweep whole rows. When a filter touches fewer than one pixel in this many, it pays to
// pick those out first.
constexpr std::int64_t kSparseRatio = 3;

// So many channels fill a vector.
constexpr std::int64_t kManyChannels = 8;

// The dimension of a Block that `maps[axis]` acts on.
int dim_of(ListRef<AxisMap> maps, std::size_t axis) {
  return kRank - static_cast<int>(maps.size() - axis);
}

Tensor nearest_sources(const AxisMap& map) {
  Tensor sources = allocate({map.target_size}, {.dtype = DType::kInt64});
  auto* const data = sources.data<std::int64_t>();
  parallel_for(map.target_size, kGrainElements, [&](std::int64_t begin, std::int64_t end) {
    const AxisMap local = map;  // which no store can alias
    for (std::int64_t i = begin; i < end; ++i) data[i] = nearest_source(local, i);
  });
  return sources;
}

Tables make_tables(AxisTable (*make)(const AxisMap&, DType), ListRef<AxisMap> maps, DType pixels) {
  Tables tables;
  for (std::size_t axis = 0; axis < maps.size(); ++axis) {
    if (is_identity(maps[axis])) continue;
    tables[dim_of(maps, axis)] =
        make(maps[axis], pixels == DType::kFloat64 ? pixels : DType::kFloat32);
  }
  return tables;
}

// Resamples, by way of a smaller source if most of its pixels play no part. The outermost axis
// does not count, since its pass comes first and skips them anyway.
void resample_sparing(const Block& from, const Block& to, Tables& tables) {
  const auto is_sparse = [](const std::optional<AxisTable>& table) {
    return table && table->target_size() * table->max_taps() * kSparseRatio < table->source_size();
  };
  auto* const outermost =
      std::ranges::find_if(tables, [](auto& table) { return table.has_value(); });
  if (std::none_of(outermost + 1, tables.end(), is_sparse) || skips_whole_pixels(tables, from))
    return resample(from, to, tables);

  Picks picks;
  Extents sizes = from.sizes;
  for (int dim = kDepth; dim < kRank; ++dim) {
    std::optional<AxisTable>& table = tables[dim];
    if (!table || table->target_size() * table->max_taps() >= table->source_size()) continue;
    picks[dim] = table->compact();
    sizes[dim] = table->source_size();
  }
  const ScratchBlock picked(sizes, from.channels, from.dtype);
  pick(from, picked.block(), picks);
  resample(picked.block(), to, tables);
}

void resize_in_format(const Tensor& target, const Tensor& source, MemoryFormat format,
                      ListRef<AxisMap> maps) {
  const Tensor rows = with_dense_rows(source, format);
  if (is_nearest(maps[0].filter)) {
    Picks picks;
    for (std::size_t axis = 0; axis < maps.size(); ++axis) {
      picks[dim_of(maps, axis)] = nearest_sources(maps[axis]);
    }
    pick(block_of(rows, format), block_of(target, format), picks);
  } else {
    Tables tables = make_tables(AxisTable::forward, maps, source.dtype());
    resample_sparing(block_of(rows, format), block_of(target, format), tables);
  }
}

// Signals [N, C, L] as images of one row.
Tensor as_images(const Tensor& signals) {
  return make_alias(signals, {signals.size(0), signals.size(1), 1, signals.size(2)},
                    {signals.stride(0), signals.stride(1), signals.size(2) * signals.stride(2),
                     signals.stride(2)},
                    signals.storage_offset());
}

// Whether signals have their channels last, and it costs less to transpose the target than them.
bool shrinks_interleaved_signals(const Tensor& source, ListRef<AxisMap> maps) {
  return maps.size() == 1 && maps[0].target_size <= maps[0].source_size * 2 / 3 &&
         source.size(1) >= kManyChannels && source.stride(1) == 1 &&
         source.stride(2) == source.size(1);
}

}  // namespace

DimVector target_shape(IntList source, ListRef<AxisMap> maps) {
  DimVector shape = to_dims(source.first(2));
  for (const AxisMap& map : maps) shape.push_back(map.target_size);
  return shape;
}

Tensor apply(const Tensor& source, ListRef<AxisMap> maps) {
  const MemoryFormat format = suggested_format(source);
  Tensor target = allocate_in_format(target_shape(source.sizes(), maps), format, source.options());
  if (target.numel() == 0) return target;
  if (std::ranges::all_of(maps, is_identity)) {
    copy_elements(target, source);
    return target;
  }
  if (source.is_cuda()) {
    cuda::resize_axes(target, source, format, maps, /*adjoint=*/false);
    return target;
  }

  if (maps.size() == 1 && resize_few_signals(target, source, maps[0])) return target;
  if (shrinks_interleaved_signals(source, maps)) {
    const Tensor images = as_images(target);
    const Tensor pixels =
        allocate_in_format(images.sizes(), MemoryFormat::kChannelsLast, target.options());
    resize_in_format(pixels, as_images(source), MemoryFormat::kChannelsLast, maps);
    copy_elements(images, pixels);
  } else {
    resize_in_format(target, source, format, maps);
  }
  return target;
}

Tensor apply_adjoint(const Tensor& target, ListRef<AxisMap> maps) {
  DimVector shape = to_dims(target.sizes().first(2));
  for (const AxisMap& map : maps) shape.push_back(map.source_size);
  if (target.numel() == 0) return allocate_zeros(shape, target.options());
  const MemoryFormat format = suggested_format(target);
  Tensor source = allocate_in_format(shape, format, target.options());
  if (std::ranges::all_of(maps, is_identity)) {
    copy_elements(source, target);
    return source;
  }
  if (target.is_cuda()) {
    cuda::resize_axes(source, target, format, maps, /*adjoint=*/true);
    return source;
  }

  if (maps.size() == 1 && adjoint_of_few_signals(source, target, maps[0])) return source;
  const Tables tables = make_tables(AxisTable::adjoint, maps, target.dtype());
  const Tensor rows = with_dense_rows(target, format);
  resample(block_of(rows, format), block_of(source, format), tables);
  return source;
}

}  // namespace tessera::internal::resize
