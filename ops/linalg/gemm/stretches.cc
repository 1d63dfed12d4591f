#include "tessera/ops/linalg/gemm/stretches.h"

#include <algorithm>

#include "tessera/core/internal/shape.h"

namespace tessera::internal::matrix_product {
namespace {

// A small part of a second-level cache, and long enough for the prefetchers to get up to speed.
constexpr std::int64_t kStretchBytes = 128 << 10;

// Of a larger share, too little stays in cache to matter.
constexpr std::int64_t kMostBytes = 16 << 20;

// Returns the other answer than the last time that this thread asked about `matrix`. Matrices that
// share a bit only lose some speed.
bool turn_around(const void* matrix) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  constinit thread_local std::uint64_t directions = 0;
  const std::uint64_t bit = std::uint64_t{1}
                            << (reinterpret_cast<std::uintptr_t>(matrix) * kGoldenRatio >> 58);
  directions ^= bit;
  return (directions & bit) == 0;
}

}  // namespace

Stretches::Stretches(const Gemm& product, const Plan& plan, const Rectangle& whole)
    : whole_(whole), width_(whole.cols) {
  if (!plan.streams_b || plan.pack_a) return;
  const std::int64_t column_bytes = product.k * size_of(product.b.dtype);
  if (whole.cols > kMostBytes / column_bytes) return;
  width_ = ceil_div(kStretchBytes, column_bytes * plan.tile_cols) * plan.tile_cols;
  count_ = ceil_div(whole.cols, width_);
  backwards_ = turn_around(product.b.from(0, whole.col).data);
}

Rectangle Stretches::at(std::int64_t i) const {
  Rectangle stretch = whole_;
  stretch.col += i * width_;
  stretch.cols = std::min(width_, whole_.cols - i * width_);
  return stretch;
}

}  // namespace tessera::internal::matrix_product
