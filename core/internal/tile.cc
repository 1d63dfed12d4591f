#include "tessera/core/internal/tile.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/host.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/tile_cpu.h"

namespace tessera::internal {
namespace {

// From this length on, a row is converted where it lies rather than packed with its neighbours.
constexpr std::int64_t kLongRow = 128;

bool is_packed(const TileView& view, std::int64_t rows, std::int64_t cols) {
  const std::int64_t size = size_of(view.dtype);
  return (cols == 1 || view.col_stride == size) && (rows == 1 || view.row_stride == cols * size);
}

TileView packed(void* data, DType dtype, std::int64_t cols) {
  const std::int64_t size = size_of(dtype);
  return {.data = data, .dtype = dtype, .row_stride = cols * size, .col_stride = size};
}

void move_tile(const TileView& to, const TileView& from, std::int64_t rows, std::int64_t cols) {
  with_isa([&](auto isa) { move_tile_cpu(isa, to, from, rows, cols); });
}

}  // namespace

bool outgrows_cache(std::int64_t bytes) {
  // Twice the size, since a virtual machine may report one of two caches that it runs on.
  static const std::optional<std::int64_t> cache_bytes = available_cache_bytes();
  return cache_bytes && bytes >= std::max(2 * *cache_bytes, kLeastUncachedBytes);
}

void convert_row(void* to, DType to_dtype, const void* from, DType from_dtype, std::int64_t count) {
  if (to_dtype == from_dtype) {
    std::memcpy(to, from, count * size_of(to_dtype));
    return;
  }
  const bool direct = to_dtype == DType::kFloat32 || from_dtype == DType::kFloat32 ||
                      (!is_16bit_float(to_dtype) && !is_16bit_float(from_dtype));
  if (direct) {
    with_isa([&](auto isa) { convert_row_cpu(isa, to, to_dtype, from, from_dtype, count); });
    return;
  }
  alignas(kCacheLineBytes) float wide[kTileElements];
  for (std::int64_t done = 0; done < count; done += kTileElements) {
    const std::int64_t block = std::min(kTileElements, count - done);
    convert_row(wide, DType::kFloat32,
                static_cast<const std::byte*>(from) + done * size_of(from_dtype), from_dtype,
                block);
    convert_row(static_cast<std::byte*>(to) + done * size_of(to_dtype), to_dtype, wide,
                DType::kFloat32, block);
  }
}

void copy_tile(const TileView& to, const TileView& from, std::int64_t rows, std::int64_t cols) {
  if (to.dtype == from.dtype) {
    move_tile(to, from, rows, cols);
    return;
  }
  const bool has_gaps = !is_packed(from, rows, cols) || !is_packed(to, rows, cols);
  if (has_gaps && cols >= kLongRow && is_packed(from, 1, cols) && is_packed(to, 1, cols)) {
    for (std::int64_t row = 0; row < rows; ++row) {
      convert_row(static_cast<std::byte*>(to.data) + row * to.row_stride, to.dtype,
                  static_cast<std::byte*>(from.data) + row * from.row_stride, from.dtype, cols);
    }
    return;
  }
  alignas(kCacheLineBytes) double before[kTileElements];
  alignas(kCacheLineBytes) double after[kTileElements];
  if (from.col_stride == 0 && cols > 1) {  // each element is converted once, and then repeated
    copy_tile(packed(after, to.dtype, 1), from, rows, 1);
    move_tile(to,
              {.data = after, .dtype = to.dtype, .row_stride = size_of(to.dtype), .col_stride = 0},
              rows, cols);
    return;
  }
  const void* source = from.data;
  if (!is_packed(from, rows, cols)) {
    move_tile(packed(before, from.dtype, cols), from, rows, cols);
    source = before;
  }
  const bool in_place = is_packed(to, rows, cols);
  convert_row(in_place ? to.data : after, to.dtype, source, from.dtype, rows * cols);
  if (!in_place) move_tile(to, packed(after, to.dtype, cols), rows, cols);
}

}  // namespace tessera::internal
