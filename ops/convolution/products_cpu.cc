// These products have the register tile of ops/linalg/gemm. They differ in where its operands come
// from, which is one look-up per step.

#include "tessera/ops/convolution/products_cpu.h"

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/finite.h"
#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/linalg/gemm/blocks_cpu.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::conv {
namespace {

using math::Vec;
using matrix_product::at_most;
using matrix_product::next_piece;
using matrix_product::pieces_of;
using matrix_product::RegisterTile;
using matrix_product::visit_compute_dtype;
using matrix_product::with_constant;

constexpr int kTileVectors = math::kVectorRegisters / 8;

// Integers multiply too slowly to gain from tall tiles, which take long to compile.
template <typename T>
constexpr int kStripRows = std::is_floating_point_v<T> ? kTileRows : 2;

// The terms that are added in registers.
constexpr std::int64_t kDepth = 192;

// From this many rows on, there are enough strips to fetch the staged image a little at a time.
// Processors with AVX-512 have the cache to hold it, and lose by asking.
constexpr std::int64_t kFetchingRows = 24;
constexpr bool kFetchesImage = math::kVectorBytes < 64;

// And from this many, to repay a panel.
constexpr std::int64_t kPanelRows = 32;

// A tile with no more terms than these waits for the memory of its results.
constexpr std::int64_t kWriteBoundDepth = 8;

// Calls `f<vectors>(first)` for tiles that cover [first, end): kMost vectors wide, then narrower.
template <int kMost, typename T, typename F>
TESSERA_INLINE void for_each_width(std::int64_t first, std::int64_t end, const F& f) {
  constexpr int kLanes = Vec<T>::kLanes;
  for (; end - first > (kMost - 1) * kLanes; first += kMost * kLanes) {
    f.template operator()<kMost>(first);
  }
  if constexpr (kMost > 1) for_each_width<(kMost + 1) / 2, T>(first, end, f);
}

// Calls `f<rows>(first)` for strips that cover [0, rows).
template <typename T, typename F>
TESSERA_INLINE void for_each_strip(std::int64_t rows, const F& f) {
  for (std::int64_t first = 0, count = 0; first < rows; first += count) {
    count = next_piece(rows - first, kStripRows<T>);
    with_constant<kStripRows<T>>(count, [&]<int kRows>() __attribute__((always_inline)) {
      f.template operator()<kRows>(first);
    });
  }
}

// Some of the terms of a WindowProduct.
struct TermRange {
  std::int64_t first;
  std::int64_t count;
};

// Where a tile finds its windows. In the staged image they are scattered, and often span two cache
// lines. So the first strip of many also copies them to a panel, which the others read in order.
enum class Windows : std::uint8_t { kStaged, kToPanel, kFromPanel };

template <int kRows, int kVectors, typename T, Windows kWindows = Windows::kStaged>
TESSERA_INLINE void window_tile(const WindowProduct& product, TermRange terms, std::int64_t row,
                                std::int64_t position, T* panel = nullptr) {
  using V = Vec<T>;
  constexpr std::int64_t kCols = std::int64_t{kVectors} * V::kLanes;
  const T* weights[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    weights[i] =
        static_cast<const T*>(product.weights) + (row + i) * product.weight_stride + terms.first;
  }
  const T* const staged = static_cast<const T*>(product.staged) + position;
  const std::int64_t* const offsets = product.offsets + terms.first;
  RegisterTile<kRows, kVectors, T> tile;
  if constexpr (kWindows == Windows::kFromPanel) {
    const T* column = weights[0];
    const std::int64_t weight_stride = product.weight_stride;
#pragma GCC unroll 4
    for (std::int64_t left = terms.count; left > 0; --left, ++column, panel += kCols) {
      tile.add_term(column, weight_stride, panel);
    }
  } else if constexpr (kWindows == Windows::kToPanel) {
    for (std::int64_t k = 0; k < terms.count; ++k, panel += kCols) {
      V window[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) window[j] = V::load(staged + offsets[k] + j * V::kLanes);
      tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
        sum = fma(V(weights[i][k]), window[j / V::kLanes], sum);
      });
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) window[j].store(panel + j * V::kLanes);
    }
  } else {
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < terms.count; ++k) tile.add_term(weights, k, staged + offsets[k]);
  }

  const std::int64_t stride = product.sum_stride;
  T* const sums = static_cast<T*>(product.sums) + row * stride + position;
  if (terms.first > 0) return tile.add_to(sums, stride);
  if (const T* const bias = static_cast<const T*>(product.bias)) {
    tile.for_each([&](Vec<T>& sum, int i, int)
                      __attribute__((always_inline)) { sum += bias[row + i]; });
  }
  tile.store(sums, stride);
}

// A strip writes a short piece of each of its rows, which is no pattern that the hardware follows.
template <int kRows, int kVectors, typename T>
TESSERA_INLINE void fetch_later_sums(const WindowProduct& product, std::int64_t row,
                                     std::int64_t position) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  const T* const later =
      static_cast<const T*>(product.sums) + row * product.sum_stride + position + 4 * kLine;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < kVectors * Vec<T>::kLanes; j += kLine) {
      __builtin_prefetch(later + i * product.sum_stride + j, 0, 2);
    }
  }
}

// All rows at one tile's positions. Each strip also asks for its weights of the terms `ahead`, and
// for a share of the staged image under the next column of tiles.
template <int kVectors, typename T>
[[gnu::noinline]] void window_column(const WindowProduct& product, TermRange terms,
                                     std::int64_t position, TermRange ahead) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  constexpr std::int64_t kCols = std::int64_t{kVectors} * Vec<T>::kLanes;
  const bool has_panel = product.is_scattered && product.rows >= kPanelRows;
  const bool is_last = position + kCols >= product.positions;
  const T* const image = static_cast<const T*>(product.staged) + (is_last ? 0 : position + kCols);
  std::int64_t fetched = is_last ? terms.first + terms.count : terms.first;
  const std::int64_t end = kFetchesImage && product.rows >= kFetchingRows
                               ? at_most(fetched + terms.count, product.depth)
                               : 0;
  const std::int64_t share = pieces_of(terms.count * kStripRows<T>, product.rows);
  alignas(kCacheLineBytes) T panel[kDepth * kCols];
  for_each_strip<T>(product.rows, [&]<int kRows>(std::int64_t row) __attribute__((always_inline)) {
    if (product.fetches_sums) fetch_later_sums<kRows, kVectors, T>(product, row, position);
    for (const std::int64_t stop = at_most(fetched + share, end); fetched < stop; ++fetched) {
      // A window may start within a line, of which this column has the first part.
      for (std::int64_t j = kLine - 1; j < kCols + kLine - 1; j += kLine) {
        __builtin_prefetch(image + product.offsets[fetched] + j, 0, 2);
      }
    }
    const T* const next =
        static_cast<const T*>(product.weights) + row * product.weight_stride + ahead.first;
    for (std::int64_t k = 0; k < ahead.count; k += kLine) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i)
        __builtin_prefetch(next + i * product.weight_stride + k, 0, 2);
    }
    // Of many rows, the first strip is whole.
    if constexpr (kRows == kTileRows) {
      if (has_panel && row == 0) {
        return window_tile<kRows, kVectors, T, Windows::kToPanel>(product, terms, row, position,
                                                                  panel);
      }
    }
    if constexpr (kRows > kTileRows / 2) {
      if (has_panel) {
        return window_tile<kRows, kVectors, T, Windows::kFromPanel>(product, terms, row, position,
                                                                    panel);
      }
    }
    window_tile<kRows, kVectors, T>(product, terms, row, position);
  });
}

// Up to three rows, as in a depthwise convolution, take wider tiles to keep the multipliers busy.
template <typename T>
[[gnu::noinline]] void window_rows(const WindowProduct& product, TermRange terms) {
  with_constant<3>(product.rows, [&]<int kRows>() __attribute__((always_inline)) {
    constexpr int kWidest = (math::kVectorRegisters == 32 && kRows > 1 ? 18 : 9) / kRows;
    for_each_width<kWidest, T>(0, product.positions,
                               [&]<int kVectors>(std::int64_t at) __attribute__((always_inline)) {
                                 window_tile<kRows, kVectors, T>(product, terms, 0, at);
                               });
  });
}

template <typename T>
void multiply_terms(const WindowProduct& product, TermRange terms) {
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  constexpr std::int64_t kTileCols = std::int64_t{kTileVectors} * Vec<T>::kLanes;
  if constexpr (std::is_floating_point_v<T>) {
    if (product.rows <= 3) return window_rows<T>(product, terms);
  }
  // The columns share out the prefetching of the next terms' weights.
  const std::int64_t end = terms.first + terms.count;
  const std::int64_t next_end = end + next_piece(product.depth - end, kDepth);
  const std::int64_t share = (kDepth / kLine * kTileCols / product.positions + 1) * kLine;
  TermRange ahead = {.first = end, .count = 0};
  const std::int64_t vectors = pieces_of(product.positions, Vec<T>::kLanes);
  for (std::int64_t first = 0, count = 0; first < vectors; first += count) {
    count = next_piece(vectors - first, kTileVectors);
    ahead.first += ahead.count;
    ahead.count = at_most(next_end - ahead.first, share);
    with_constant<kTileVectors>(count, [&]<int kVectors>() __attribute__((always_inline)) {
      window_column<kVectors, T>(product, terms, first * Vec<T>::kLanes, ahead);
    });
  }
}

template <typename T>
void multiply(const WindowProduct& product) {
  TermRange terms = {.first = 0, .count = 0};
  do {
    terms.count = next_piece(product.depth - terms.first, kDepth);
    multiply_terms<T>(product, terms);
    terms.first += terms.count;
  } while (terms.first < product.depth);
}

template <int kRows, int kVectors, typename T>
TESSERA_INLINE void panel_tile(const PanelProduct& product, std::int64_t k, std::int64_t row) {
  const T* windows[kRows];
  T* const sums = static_cast<T*>(product.sums) + k * product.sum_stride + row;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    windows[i] = static_cast<const T*>(product.staged) + product.offsets[k + i];
    __builtin_prefetch(sums + i * product.sum_stride, 1);
  }
  const T* panel = static_cast<const T*>(product.panel) + row;
  RegisterTile<kRows, kVectors, T> tile;
#pragma GCC unroll 2
  for (std::int64_t p = 0; p < product.positions; ++p, panel += kTileVectors * Vec<T>::kLanes) {
    tile.add_term(windows, product.places[p], panel);
  }
  tile.add_to(sums, product.sum_stride);
}

template <int kVectors, typename T>
[[gnu::noinline]] void panel_column(const PanelProduct& product, std::int64_t row) {
  for_each_strip<T>(product.depth, [&]<int kRows>(std::int64_t k) __attribute__((always_inline)) {
    panel_tile<kRows, kVectors, T>(product, k, row);
  });
}

template <typename T>
void multiply(const PanelProduct& product) {
  for_each_width<kTileVectors, T>(0, product.rows, [&]<int kVectors>(std::int64_t row) {
    panel_column<kVectors, T>(product, row);
  });
}

// kTileRows positions from `first` on, of which the last may be repeated, by kVectors of rows in
// each group.
template <int kVectors, typename T>
[[gnu::noinline]] void pixel_tiles(const PixelProduct& product, std::int64_t first,
                                   std::int64_t row) {
  using V = Vec<T>;
  const auto position = [&](int i) { return at_most(first + i, product.positions - 1); };
  const std::int64_t count = at_most(product.rows - row - (kVectors - 1) * V::kLanes, V::kLanes);
  for (std::int64_t group = 0; group < product.groups; ++group) {
    const T* windows[kTileRows];
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      windows[i] = static_cast<const T*>(product.staged) + group * product.staged_group_stride +
                   product.places[position(i)];
    }
    const T* weights =
        static_cast<const T*>(product.weights) + group * product.weight_group_stride + row;
    RegisterTile<kTileRows, kVectors, T> tile;
    for (std::int64_t k = 0; k < product.depth; ++k, weights += product.weight_stride) {
      tile.add_term(windows, product.offsets[k], weights);
    }
    const std::int64_t channel = group * product.rows + row;
    if (const T* const bias = static_cast<const T*>(product.bias)) {
      tile.for_each([&](V& sum, int, int j) __attribute__((always_inline)) {
        sum += V::load(bias + channel + j, tile.lanes_at(j, count));
      });
    }
    T* sums[kTileRows];
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      sums[i] = static_cast<T*>(product.sums) + product.targets[position(i)] + channel;
    }
    // Pixels lie at equal distances for the most part, which tells where later ones are.
    const std::int64_t ahead = 2 * kTileRows * (sums[1] - sums[0]) * std::int64_t{sizeof(T)};
    const bool fetches = product.depth <= kWriteBoundDepth;
    tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
      if (fetches) math::prefetch_ahead_of(sums[i] + j, ahead);
      sum.store(sums[i] + j, tile.lanes_at(j, count));
    });
  }
}

template <typename T>
void multiply(const PixelProduct& product) {
  const std::int64_t vectors = pieces_of(product.rows, Vec<T>::kLanes);
  for (std::int64_t position = 0; position < product.positions; position += kTileRows) {
    for (std::int64_t first = 0, count = 0; first < vectors; first += count) {
      count = next_piece(vectors - first, kTileVectors);
      with_constant<kTileVectors>(count, [&]<int kVectors>() __attribute__((always_inline)) {
        pixel_tiles<kVectors, T>(product, position, first * Vec<T>::kLanes);
      });
    }
  }
}

template <typename T>
void multiply(const WindowDots& product) {
  using V = Vec<T>;
  const T* const values = static_cast<const T*>(product.values);
  for_each_strip<T>(product.depth, [&]<int kRows>(std::int64_t k) __attribute__((always_inline)) {
    const T* windows[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      windows[i] = static_cast<const T*>(product.staged) + product.offsets[k + i];
    }
    RegisterTile<kRows, 1, T> tile;
    for (std::int64_t p = 0; p < product.positions; p += V::kLanes) {
      tile.for_each([&](V& sum, int i, int) __attribute__((always_inline)) {
        sum = fma(V::load(windows[i] + p), V::load(values + p), sum);
      });
    }
    tile.for_each([&](V& sum, int i, int) __attribute__((always_inline)) {
      T* const total = static_cast<T*>(product.sums) + (k + i) * product.sum_stride;
      *total = reduce_sum(sum + V::load(total, 1));
    });
  });
}

}  // namespace

template <typename Isa>
VectorShape vector_shape_cpu(Isa, DType dtype) {
  const std::int64_t lanes = math::kVectorBytes / size_of(dtype);
  return {.lanes = lanes, .panel_width = kTileVectors * lanes};
}

template <typename Isa>
void multiply_cpu(Isa, const WindowProduct& product) {
  visit_compute_dtype(product.dtype, [&]<typename T>(T) { multiply<T>(product); });
}

template <typename Isa>
void multiply_cpu(Isa, const PanelProduct& product) {
  visit_compute_dtype(product.dtype, [&]<typename T>(T) { multiply<T>(product); });
}

template <typename Isa>
void multiply_cpu(Isa, const PixelProduct& product) {
  product.dtype == DType::kFloat32 ? multiply<float>(product) : multiply<double>(product);
}

template <typename Isa>
void multiply_cpu(Isa, const WindowDots& product) {
  visit_compute_dtype(product.dtype, [&]<typename T>(T) { multiply<T>(product); });
}

template <typename Isa>
void add_array_cpu(Isa, DType dtype, void* total, const void* part, std::int64_t count) {
  visit_compute_dtype(dtype, [&]<typename T>(T) {
    using V = Vec<T>;
    T* to = static_cast<T*>(total);
    const T* from = static_cast<const T*>(part);
    for (; count >= V::kLanes; count -= V::kLanes, to += V::kLanes, from += V::kLanes) {
      (V::load(to) + V::load(from)).store(to);
    }
    (V::load(to, count) + V::load(from, count)).store(to, count);
  });
}

template <typename Isa>
bool all_finite_cpu(Isa, DType dtype, const void* data, std::int64_t rows, std::int64_t stride,
                    std::int64_t cols) {
  const auto scan = [&]<typename T>(T) {
    return math::all_finite(static_cast<const T*>(data), rows, stride, cols);
  };
  if (dtype == DType::kFloat32) return scan(float{});
  return dtype != DType::kFloat64 || scan(double{});
}

template VectorShape vector_shape_cpu(ThisIsa, DType);
template void multiply_cpu(ThisIsa, const WindowProduct&);
template void multiply_cpu(ThisIsa, const PanelProduct&);
template void multiply_cpu(ThisIsa, const PixelProduct&);
template void multiply_cpu(ThisIsa, const WindowDots&);
template void add_array_cpu(ThisIsa, DType, void*, const void*, std::int64_t);
template bool all_finite_cpu(ThisIsa, DType, const void*, std::int64_t, std::int64_t, std::int64_t);

}  // namespace tessera::internal::conv
