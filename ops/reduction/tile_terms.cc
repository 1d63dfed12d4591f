#include "tessera/ops/reduction/tile_terms.h"

#include <algorithm>
#include <bit>

namespace tessera::internal {
namespace {

// Rows of this length are worth a call each to convert them.
constexpr std::int64_t kMinConvertedCols = 128;

// And rows of this length a call each to map them, if that spares a copy.
constexpr std::int64_t kMinMappedCols = 256;

bool needs_rounding(const Reducer& reducer, DType dtype) {
  return reducer.round_to && reducer.round_to != dtype && reducer.round_to != reducer.dtype;
}

// Whether each row is contiguous, and at most one conversion away from the reducer's dtype.
bool has_plain_rows(const Reducer& reducer, const TileView& view) {
  return view.col_stride == size_of(view.dtype) && !needs_rounding(reducer, view.dtype);
}

// Returns the tile without gaps and in the reducer's dtype, which may take a copy in `buffer`.
const void* stage(const Reducer& reducer, const TileView& view, std::int64_t rows,
                  std::int64_t cols, TileBuffer& buffer) {
  const bool plain = has_plain_rows(reducer, view);
  if (plain && (rows == 1 || view.row_stride == cols * view.col_stride)) {
    if (view.dtype == reducer.dtype) return view.data;
    convert_row(&buffer, reducer.dtype, view.data, view.dtype, rows * cols);
  } else if (plain && cols >= kMinConvertedCols) {
    const std::int64_t row_bytes = cols * size_of(reducer.dtype);
    for (std::int64_t row = 0; row < rows; ++row) {
      convert_row(buffer.bytes + row * row_bytes, reducer.dtype,
                  static_cast<std::byte*>(view.data) + row * view.row_stride, view.dtype, cols);
    }
  } else if (reducer.round_to && needs_rounding(reducer, view.dtype)) {
    TileBuffer rounded;
    copy_tile(packed_view(&rounded, *reducer.round_to, cols), view, rows, cols);
    convert_row(&buffer, reducer.dtype, &rounded, *reducer.round_to, rows * cols);
  } else {
    // Plain rows may be more than copy_tile takes at once.
    const std::int64_t batch = kTileElements / std::max<std::int64_t>(cols, 1);
    const std::int64_t row_bytes = cols * size_of(reducer.dtype);
    for (std::int64_t row = 0; row < rows; row += batch) {
      TileView from = view;
      from.data = static_cast<std::byte*>(view.data) + row * view.row_stride;
      copy_tile(packed_view(buffer.bytes + row * row_bytes, reducer.dtype, cols), from,
                std::min(batch, rows - row), cols);
    }
  }
  return &buffer;
}

// The same, unless `buffer` holds that tile already, as `held` records.
const void* stage_once(const Reducer& reducer, const TileView& view, std::int64_t rows,
                       std::int64_t cols, TileBuffer& buffer, Staging::Place& held) {
  const Staging::Place place = {.data = view.data, .rows = rows, .cols = cols};
  if (held == place) return &buffer;
  const void* const elements = stage(reducer, view, rows, cols, buffer);
  if (elements == &buffer) held = place;
  return elements;
}

void map_tile(const Reducer& reducer, const Reducer::Map& map, const TileViews& views, int inputs,
              std::int64_t rows, std::int64_t cols, Staging& staging) {
  TileBuffer& buffer = staging.terms;
  const std::int64_t row_bytes = cols * size_of(reducer.dtype);
  // A map may write on to the end of a cache line, counted from the start of its row.
  const bool has_room = row_bytes % kCacheLineBytes == 0 ||
                        rows * row_bytes + kCacheLineBytes <= std::int64_t{sizeof(buffer)};
  std::array<const void*, kMaxReduceInputs> elements{};
  std::array<std::int64_t, kMaxReduceInputs> strides{};
  bool by_rows = false;
  for (int k = 0; k < inputs; ++k) {
    const bool in_place = cols >= kMinMappedCols && has_room && views[k].dtype == reducer.dtype &&
                          has_plain_rows(reducer, views[k]);
    elements[k] =
        in_place ? views[k].data
                 : stage_once(reducer, views[k], rows, cols, staging.inputs[k], staging.places[k]);
    strides[k] = in_place ? views[k].row_stride : row_bytes;
    by_rows |= strides[k] != row_bytes;
  }
  if (!by_rows) return map(&buffer, elements.data(), rows * cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::array<const void*, kMaxReduceInputs> in_row{};
    for (int k = 0; k < inputs; ++k) {
      in_row[k] = static_cast<const std::byte*>(elements[k]) + row * strides[k];
    }
    map(buffer.bytes + row * row_bytes, in_row.data(), cols);
  }
}

}  // namespace

bool is_staged(const Reducer& reducer, const TileView& view) {
  return reducer.map || view.dtype != reducer.dtype || !has_plain_rows(reducer, view);
}

std::int64_t max_tile_elements(const Reducer& reducer, const TileView& view) {
  if (!is_staged(reducer, view)) return kUnstagedTileElements;
  if (!has_plain_rows(reducer, view)) return kTileElements;
  return std::int64_t{sizeof(TileBuffer)} / size_of(reducer.dtype);
}

FoldTile terms_of(const Reducer& reducer, const TileViews& views, int inputs, std::int64_t rows,
                  std::int64_t cols, Staging& staging) {
  FoldTile terms = {.data = &staging.terms, .rows = rows, .cols = cols, .row_stride = cols};
  if (reducer.map) {
    map_tile(reducer, *reducer.map, views, inputs, rows, cols, staging);
  } else if (is_staged(reducer, views[0])) {
    terms.data = stage(reducer, views[0], rows, cols, staging.terms);
  } else {
    terms.data = views[0].data;
    terms.row_stride = views[0].row_stride >> std::countr_zero<std::uint64_t>(views[0].col_stride);
  }
  return terms;
}

}  // namespace tessera::internal
