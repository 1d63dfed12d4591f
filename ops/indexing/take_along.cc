#include "tessera/ops/indexing/take_along.h"

#include <algorithm>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/take_along_cpu.h"

namespace tessera::internal {
namespace {

// An element with an index of its own costs as much as copying this many in a row.
constexpr std::int64_t kElementCost = 4;

}  // namespace

void take_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values) {
  if (index.numel() == 0) return;
  const IndexedLoop loop(table, dim, index, values);
  const IndexedPlane& plane = loop.first_plane();

  // Tiles are long in the direction of the kernel's inner loop.
  const std::int64_t area = plane.has_rows() ? 2 * kGrainElements : kGrainElements / kElementCost;
  std::int64_t height = plane.rows;
  std::int64_t width = plane.cols;
  if (height * width > area && plane.runs_down()) {
    height = std::min(height, area);
    width = area / height;
  } else if (height * width > area) {
    width = std::min(width, area);
    if (!plane.has_rows()) width = std::min(width, cached_strip_width(plane, table.element_size()));
    height = area / width;
  }

  const bool stream = index.numel() * values.element_size() >= kStreamingBytes;
  const bool in_range = loop.all_tiles(height, width, [&](const IndexedPlane& tile) {
    return with_isa([&](auto isa) { return take_plane_cpu(isa, tile, stream); });
  });
  if (!in_range) check_index_range(index, table, dim);
}

}  // namespace tessera::internal
