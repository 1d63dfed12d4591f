#include "tessera/ops/resize/pick_cpu.h"

#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::resize {
namespace {

using Byte = std::uint8_t;

void pick_by_shuffles(const PickRow& row, const std::byte* from, std::byte* to) {
  using Bytes = math::Vec<Byte, kShuffleBytes>;
  const std::int64_t last = row.count * row.pixel_bytes - kShuffleBytes;
  const Shuffle* shuffle = row.shuffles;
  const auto step = [&](std::int64_t at) {
    const Bytes window = Bytes::load(reinterpret_cast<const Byte*>(from + shuffle->window));
    const auto order = math::bit_cast<std::int8_t>(Bytes::load(shuffle->order));
    permute(window, order).store(reinterpret_cast<Byte*>(to + at));
    ++shuffle;
  };
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < last; at += kShuffleBytes) step(at);
  step(last);
}

// Moves each pixel in pieces of `kPiece` bytes, of which the last may overlap the one before.
template <int kPiece>
void pick_by_pieces(const PickRow& row, const std::byte* from, std::byte* to) {
  using Piece = math::Vec<Byte, kPiece>;
  const auto [offsets, shuffles, count, pixel_bytes] = row;
  const auto move = [&](std::int64_t pixel, std::int64_t size, std::int64_t at) {
    Piece::load(reinterpret_cast<const Byte*>(from + offsets[pixel] + at))
        .store(reinterpret_cast<Byte*>(to + pixel * size + at));
  };
  if (pixel_bytes == kPiece) {
#pragma GCC unroll 4
    for (std::int64_t pixel = 0; pixel < count; ++pixel) move(pixel, kPiece, 0);
    return;
  }
  const std::int64_t last = pixel_bytes - kPiece;
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    move(pixel, pixel_bytes, 0);
    if constexpr (kPiece == math::kVectorBytes) {
      for (std::int64_t at = kPiece; at < last; at += kPiece) move(pixel, pixel_bytes, at);
    }
    move(pixel, pixel_bytes, last);
  }
}

// With the largest piece that fits a pixel.
template <int kPiece = math::kVectorBytes>
auto* choose_pieces(std::int64_t pixel_bytes) {
  if constexpr (kPiece > 1) {
    if (pixel_bytes < kPiece) return choose_pieces<kPiece / 2>(pixel_bytes);
  }
  return pick_by_pieces<kPiece>;
}

void stream(const std::byte* from, std::byte* to, std::int64_t bytes) {
  using Bytes = math::Vec<Byte>;
  for (std::int64_t at = 0; at < bytes; at += Bytes::kLanes) {
    Bytes::load(reinterpret_cast<const Byte*>(from + at)).stream(reinterpret_cast<Byte*>(to + at));
  }
}

void fence() { math::stream_fence(); }

}  // namespace

template <typename Isa>
PickKernels pick_kernels_cpu(Isa, const PickRow& row) {
  return {.pick = row.shuffles != nullptr ? pick_by_shuffles : choose_pieces(row.pixel_bytes),
          .stream = stream,
          .fence = fence};
}

template PickKernels pick_kernels_cpu(ThisIsa, const PickRow&);

}  // namespace tessera::internal::resize
