// Copying a block, one plane of its two fastest dimensions at a time. The loop for a plane is
// chosen once per block, from how a row of the result is read:
//
//   with a step of 1, -1, 0, 2 or 4 elements           the widest vectors that fit the row
//   within a few bytes, like the channels of a pixel   one byte shuffle for several rows
//   with any other stride                              element by element

#include "tessera/ops/copy/block_cpu.h"

#include <cstring>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/copy_row.h"
#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

using math::Vec;
using Dim = Block::Dim;

// A byte shuffle is one instruction only up to this width.
constexpr std::int64_t kWindowBytes = 16;
using Window = Vec<std::int8_t, kWindowBytes>;

// Fewer rows do not repay working out a shuffle.
constexpr std::int64_t kMinShuffledRows = 32;

// An element-by-element loop shorter than this gives way to a longer dimension.
constexpr std::int64_t kMinInnerLoop = 8;

std::int64_t magnitude(std::int64_t x) { return x < 0 ? -x : x; }
std::int64_t smaller(std::int64_t a, std::int64_t b) { return a < b ? a : b; }

// `block` is a copy, which the compiler knows that no store changes.
template <typename MovePlane>
TESSERA_INLINE void for_each_plane(Block block, const MovePlane& move_plane) {
  const Dim inner = block.dims[2];
  const Dim middle = block.dims[3];
  const Dim outer = block.dims[4];
  for (std::int64_t k = 0; k < outer.size; ++k) {
    for (std::int64_t j = 0; j < middle.size; ++j) {
      std::byte* const to = block.to + k * outer.to_stride + j * middle.to_stride;
      const std::byte* const from = block.from + k * outer.from_stride + j * middle.from_stride;
      for (std::int64_t i = 0; i < inner.size; ++i) {
        move_plane(to + i * inner.to_stride, from + i * inner.from_stride);
      }
    }
  }
}

template <typename T>
[[gnu::noinline]] void move_elements(std::byte* to, const std::byte* from, Dim cols, Dim rows) {
  for (std::int64_t row = 0; row < rows.size; ++row) {
    std::byte* target = to + row * rows.to_stride;
    const std::byte* source = from + row * rows.from_stride;
#pragma GCC unroll 4
    for (std::int64_t col = 0; col < cols.size; ++col) {
      std::memcpy(target + col * cols.to_stride, source + col * cols.from_stride, sizeof(T));
    }
  }
}

// For a loop that goes element by element.
TESSERA_INLINE void lengthen_rows(Block& block) {
  for (int d = 1; d < Block::kDims && block.dims[0].size < kMinInnerLoop; ++d) {
    const Dim other = block.dims[d];
    if (other.size <= block.dims[0].size) continue;
    block.dims[d] = block.dims[0];
    block.dims[0] = other;
  }
}

template <typename T>
void move_scattered(Block block) {
  lengthen_rows(block);
  for_each_plane(block, [&](std::byte* to, const std::byte* from) {
    move_elements<T>(to, from, block.dims[0], block.dims[1]);
  });
}

// Rows of at least one V, whose source advances by kStep elements. The last vector of a row
// overlaps the one before it. A reversed row is still read upwards, as prefetchers prefer.
template <typename V, int kStep>
[[gnu::noinline]] void move_vectors(std::byte* to, const std::byte* from, std::int64_t cols,
                                    const Dim& row_dim) {
  using T = typename V::Element;
  const Dim rows = row_dim;
  const std::int64_t last = cols - V::kLanes;
  for (std::int64_t row = 0; row < rows.size; ++row) {
    T* const target = reinterpret_cast<T*>(to + row * rows.to_stride);
    const T* const source = reinterpret_cast<const T*>(from + row * rows.from_stride);
    if constexpr (kStep == 1 && sizeof(V) == math::kVectorBytes) {
      math::copy_long_row</*kInOrder=*/true>(target, source, cols * sizeof(T));
      continue;
    }
    T first;
    std::memcpy(&first, source, sizeof(T));
    const auto move = [&](std::int64_t col) __attribute__((always_inline)) {
      if constexpr (kStep == 0) {
        V(first).store(target + col);
      } else if constexpr (kStep == 1) {
        V::load(source + col).store(target + col);
      } else if constexpr (kStep == 2) {
        // The second load starts one element early, so that it ends on the last one wanted.
        const V low = V::load(source + 2 * col);
        const V high = V::load(source + 2 * col + V::kLanes - 1);
        math::shuffle(low, high, [](int i) {
          return 2 * i + 2 * i / V::kLanes;
        }).store(target + col);
      } else if constexpr (kStep == 4) {
        // Likewise, the last two start three elements early.
        const T* const from_col = source + 4 * col;
        const V low = even_lanes(V::load(from_col), V::load(from_col + V::kLanes));
        const V high =
            odd_lanes(V::load(from_col + 2 * V::kLanes - 3), V::load(from_col + 3 * V::kLanes - 3));
        math::shuffle(low, high, [](int i) {
          return 2 * i + 2 * i / V::kLanes;
        }).store(target + col);
      } else {
        const V x = V::load(source - (cols - 1) + col);
        math::shuffle(x, x, [](int i) { return V::kLanes - 1 - i; }).store(target + last - col);
      }
    };
    for (std::int64_t col = 0; col < last; col += V::kLanes) {
      math::prefetch_for_stores<V>(target + col);
      move(col);
    }
    move(last);
  }
}

// `cols` is at least 2.
template <typename T, int kStep, int kLanes = Vec<T>::kLanes>
auto vector_loop_for(std::int64_t cols) {
  if constexpr (kLanes > 2) {
    if (cols < kLanes) return vector_loop_for<T, kStep, kLanes / 2>(cols);
  }
  return &move_vectors<Vec<T, kLanes>, kStep>;
}

template <typename T, int kStep>
void move_rows(const Block& block, std::int64_t cols) {
  const auto loop = vector_loop_for<T, kStep>(cols);
  for_each_plane(
      block, [&](std::byte* to, const std::byte* from) { loop(to, from, cols, block.dims[1]); });
}

// The bytes from the lowest to the highest that a row is read from.
std::int64_t span_of(Dim cols) {
  return (cols.size - 1) * magnitude(cols.from_stride) + cols.to_stride;
}

bool can_shuffle(Dim cols, Dim rows) {
  return rows.size >= kMinShuffledRows && rows.to_stride == cols.size * cols.to_stride &&
         rows.to_stride < kWindowBytes && rows.from_stride != 0 && span_of(cols) <= kWindowBytes;
}

// Loads a window of the source, and stores the rows that lie in it. What is stored beyond them,
// the next store replaces. The last rows go one by one, so that neither leaves the plane.
template <typename T>
void shuffle_rows(const Block& block) {
  const Dim cols = block.dims[0];
  const Dim rows = block.dims[1];
  const std::int64_t slack = kWindowBytes - span_of(cols);
  const std::int64_t step = magnitude(rows.from_stride);
  const std::int64_t group = smaller(kWindowBytes / rows.to_stride, slack / step + 1);
  const std::int64_t margin = kWindowBytes / smaller(step, rows.to_stride) + 2;
  const std::int64_t lowest = smaller(0, (cols.size - 1) * cols.from_stride);
  const std::int64_t window = rows.from_stride > 0 ? lowest : lowest - slack;

  std::int8_t picks[kWindowBytes] = {};
  std::int8_t* pick = picks;
  for (std::int64_t row = 0; row < group; ++row) {
    for (std::int64_t col = 0; col < cols.size; ++col) {
      const std::int64_t element = row * rows.from_stride + col * cols.from_stride - window;
      for (std::size_t i = 0; i < sizeof(T); ++i) *pick++ = static_cast<std::int8_t>(element + i);
    }
  }
  const Window index = Window::load(picks);

  for_each_plane(block, [&](std::byte* to, const std::byte* from) {
    Dim rest = rows;
    for (; rest.size >= margin; rest.size -= group) {
      const Window bytes = Window::load(reinterpret_cast<const std::int8_t*>(from + window));
      math::permute(bytes, index).store(reinterpret_cast<std::int8_t*>(to));
      to += group * rows.to_stride;
      from += group * rows.from_stride;
    }
    move_elements<T>(to, from, rest, cols);
  });
}

template <typename T>
void move(const Block& block) {
  constexpr std::int64_t kSize = sizeof(T);
  const Dim cols = block.dims[0];
  if (cols.to_stride != kSize) return move_scattered<T>(block);
  if (can_shuffle(cols, block.dims[1])) return shuffle_rows<T>(block);
  if (cols.from_stride == kSize) return move_rows<std::int8_t, 1>(block, cols.size * kSize);
  if (cols.from_stride == 0) return move_rows<T, 0>(block, cols.size);
  if (cols.from_stride == -kSize) return move_rows<T, -1>(block, cols.size);
  if (cols.from_stride == 2 * kSize) return move_rows<T, 2>(block, cols.size);
  if (cols.from_stride == 4 * kSize && cols.size >= kMinInnerLoop) {
    return move_rows<T, 4>(block, cols.size);
  }
  move_scattered<T>(block);
}

template <typename T>
void add(Block block) {
  using V = Vec<T>;
  constexpr std::int64_t kSize = sizeof(T);
  lengthen_rows(block);
  const Dim cols = block.dims[0];
  const Dim rows = block.dims[1];
  const bool is_dense = cols.to_stride == kSize && cols.from_stride == kSize;
  const std::int64_t whole = is_dense ? cols.size / V::kLanes * V::kLanes : 0;
  for_each_plane(block, [=](std::byte* to, const std::byte* from) {
    for (std::int64_t row = 0; row < rows.size; ++row) {
      T* const target = reinterpret_cast<T*>(to + row * rows.to_stride);
      const T* const source = reinterpret_cast<const T*>(from + row * rows.from_stride);
      for (std::int64_t col = 0; col < whole; col += V::kLanes) {
        (V::load(target + col) + V::load(source + col)).store(target + col);
      }
      for (std::int64_t col = whole; col < cols.size; ++col) {
        target[col * (cols.to_stride / kSize)] += source[col * (cols.from_stride / kSize)];
      }
    }
  });
}

// Each vector of a row is a permutation of one vector of its source. A stretch of those that move
// no lane is simply copied.
template <std::int64_t kLanes = Vec<std::int32_t>::kLanes>
void pick_rows(const Block& block, const RowPicks& picks) {
  using Words = Vec<std::int32_t, kLanes>;
  struct Piece {
    Words index;
    std::int64_t to;
    std::int64_t from;
  };
  const std::int64_t stored = smaller(picks.count, kLanes);
  const std::int64_t loaded = smaller(picks.end - picks.begin, kLanes);
  if constexpr (!math::kHasMaskedMoves && kLanes > 4) {  // two whole halves beat part of a vector
    if (smaller(loaded, stored) < kLanes) return pick_rows<kLanes / 2>(block, picks);
  }
  Piece pieces[RowPicks::kMost / kLanes];
  Piece* end = pieces;
  struct Stretch {
    std::int64_t to = 0;
    std::int64_t from = 0;
    std::int64_t count = 0;
  } straight;
  for (std::int64_t next = 0; next < picks.count; next += kLanes) {
    const std::int64_t to = smaller(next, picks.count - stored);
    const Words places =
        select(Words::first(stored), Words::load(picks.places + to, stored), picks.places[to]);
    const std::int64_t from = smaller(reduce_min(places), picks.end - loaded);
    const bool is_straight =
        smaller(loaded, stored) == kLanes && all(places - from == Words::iota());
    if (is_straight && straight.count == 0) straight = {.to = to, .from = from};
    if (is_straight && to == straight.to + straight.count &&
        from == straight.from + straight.count) {
      straight.count += kLanes;
    } else {
      *end++ = {places - from, to, from};
    }
  }
  const Dim rows = block.dims[1];
  const auto pick = [&](std::int64_t loads, std::int64_t stores) __attribute__((always_inline)) {
    for_each_plane(block, [=, &pieces](std::byte* to, const std::byte* from) {
      for (std::int64_t row = 0; row < rows.size; ++row) {
        auto* const target = reinterpret_cast<std::int32_t*>(to + row * rows.to_stride);
        const auto* const source =
            reinterpret_cast<const std::int32_t*>(from + row * rows.from_stride);
        for (std::int64_t i = 0; i < straight.count; i += kLanes) {
          math::prefetch_for_stores<Words>(target + straight.to + i);
          Words::load(source + straight.from + i).store(target + straight.to + i);
        }
        for (const Piece* piece = pieces; piece != end; ++piece) {
          math::prefetch_for_stores<Words>(target + piece->to);
          permute(Words::load(source + piece->from, loads), piece->index)
              .store(target + piece->to, stores);
        }
      }
    });
  };
  if (smaller(loaded, stored) < kLanes) return pick(loaded, stored);
  pick(kLanes, kLanes);
}

}  // namespace

template <typename Isa>
void move_block_cpu(Isa, const Block& block, DType dtype) {
  switch (size_of(dtype)) {
    case 1:
      return move<std::int8_t>(block);
    case 2:
      return move<std::int16_t>(block);
    case 4:
      return move<std::int32_t>(block);
    default:
      return move<std::int64_t>(block);
  }
}

template <typename Isa>
void add_block_cpu(Isa, const Block& block, DType dtype) {
  dtype == DType::kFloat32 ? add<float>(block) : add<double>(block);
}

template <typename Isa>
void pick_rows_cpu(Isa, const Block& block, const RowPicks& picks) {
  pick_rows(block, picks);
}

template void move_block_cpu(ThisIsa, const Block&, DType);
template void add_block_cpu(ThisIsa, const Block&, DType);
template void pick_rows_cpu(ThisIsa, const Block&, const RowPicks&);

}  // namespace tessera::internal
