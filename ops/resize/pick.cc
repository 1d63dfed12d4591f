// Each row of the target is picked from one row of the source, or copied from the row before when
// that has the same source. Small planes count as single rows, and long rows are cut into strips.

#include "tessera/ops/resize/pick.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/resize/pick_cpu.h"

namespace tessera::internal::resize {
namespace {

// A strip stays in the first-level cache until it has been repeated.
constexpr std::int64_t kStripBytes = 16 << 10;

// What a thread writes at a time.
constexpr std::int64_t kChunkBytes = 128 << 10;

// A row this short costs less to pick than to find, so the rows of a small plane are joined.
constexpr std::int64_t kShortRowBytes = 64;

// Making shuffles, or joining rows, costs as much as it saves on about this many rows.
constexpr std::int64_t kMinRowsToPrepare = 32;

// The bytes from the start of `from` to the source of each pixel in the dimensions [begin, end) of
// `to`, in row-major order.
Tensor source_offsets(const Block& from, const Block& to, const Picks& picks, int begin, int end) {
  Tensor result = allocate({product(to.sizes, begin, end)}, {.dtype = DType::kInt64});
  auto* const offsets = result.data<std::int64_t>();
  offsets[0] = 0;
  // Each dimension repeats the offsets of those inside it, from the back so as to keep them.
  std::int64_t inner = 1;
  for (int dim = end - 1; dim >= begin; inner *= to.sizes[dim--]) {
    const std::int64_t* const sources =
        picks[dim].defined() ? picks[dim].data<std::int64_t>() : nullptr;
    const std::int64_t stride = from.strides[dim];
    const std::int64_t first = offsets[0];
    for (std::int64_t i = to.sizes[dim] - 1; i >= 0; --i) {
      const std::int64_t offset = (sources != nullptr ? sources[i] : i) * stride;
      if (inner == 1) {
        offsets[i] = first + offset;
        continue;
      }
      for (std::int64_t k = 0; k < inner; ++k) offsets[i * inner + k] = offsets[k] + offset;
    }
  }
  return result;
}

// Returns none if some bytes do not fit their window. A window ends within `source_bytes`.
std::vector<Shuffle> make_shuffles(const PickRow& row, std::int64_t source_bytes) {
  const std::int64_t bytes = row.count * row.pixel_bytes;
  if (row.pixel_bytes >= kShuffleBytes / 2 || std::min(bytes, source_bytes) < kShuffleBytes)
    return {};
  std::vector<Shuffle> shuffles;
  shuffles.reserve(ceil_div(bytes, kShuffleBytes));
  for (std::int64_t done = 0; done < bytes; done += kShuffleBytes) {
    const std::int64_t first = std::min(done, bytes - kShuffleBytes);
    const std::int64_t* pixel = row.offsets + first / row.pixel_bytes;
    std::int64_t within = first % row.pixel_bytes;
    Shuffle& shuffle = shuffles.emplace_back();
    shuffle.window = std::min(*pixel, source_bytes - kShuffleBytes);
    for (std::uint8_t& lane : shuffle.order) {
      const std::int64_t position = *pixel + within - shuffle.window;
      if (position < 0 || position >= kShuffleBytes) return {};
      lane = static_cast<std::uint8_t>(position);
      if (++within == row.pixel_bytes) {
        within = 0;
        ++pixel;
      }
    }
  }
  return shuffles;
}

// The outermost dimension of what counts as a row.
int choose_row_dim(const Block& to) {
  int dim = kWidth;
  while (dim > kDepth && to.bytes(dim) <= kShortRowBytes && to.bytes(dim - 1) <= kStripBytes &&
         product(to.sizes, 0, dim - 1) >= kMinRowsToPrepare) {
    --dim;
  }
  return dim;
}

// The same columns of every row.
struct Strip {
  PickRow row;
  std::int64_t start;  // in bytes
  std::vector<Shuffle> shuffles;
};

// Steps through the sources of the target's rows.
class SourceRows {
 public:
  SourceRows(const Block& from, IntList offsets, std::int64_t row)
      : from_(from), offsets_(offsets), row_(row % offsets.size()) {
    const auto plane = static_cast<std::int64_t>(row / offsets.size());
    sample_ = plane / from.sizes[kPlanes];
    plane_ = plane % from.sizes[kPlanes];
  }

  const std::byte* next() {
    const std::byte* const source = from_.data + sample_ * from_.strides[kBatch] +
                                    plane_ * from_.strides[kPlanes] + offsets_[row_];
    if (++row_ == offsets_.size()) {
      row_ = 0;
      if (++plane_ == from_.sizes[kPlanes]) {
        plane_ = 0;
        ++sample_;
      }
    }
    return source;
  }

 private:
  const Block& from_;
  IntList offsets_;  // of the rows of a plane
  std::size_t row_;
  std::int64_t sample_;
  std::int64_t plane_;
};

void pick_strip(const PickRow& strip, SourceRows sources, std::byte* to, std::int64_t to_stride,
                std::int64_t rows, bool stream) {
  const PickKernels kernels = with_isa([&](auto isa) { return pick_kernels_cpu(isa, strip); });
  const std::int64_t bytes = strip.count * strip.pixel_bytes;
  std::optional<Scratch> staged;
  if (stream) staged.emplace(bytes);
  const std::byte* previous = nullptr;
  for (std::int64_t row = 0; row < rows; ++row, to += to_stride) {
    const std::byte* const source = sources.next();
    if (staged) {
      if (source != previous) kernels.pick(strip, source, staged->as<std::byte>());
      kernels.stream(staged->as<std::byte>(), to, bytes);
    } else if (source != previous) {
      kernels.pick(strip, source, to);
    } else {
      std::memcpy(to, to - to_stride, bytes);
    }
    previous = source;
  }
  if (stream) kernels.fence();
}

}  // namespace

void pick(const Block& from, const Block& to, const Picks& picks) {
  const int row_dim = choose_row_dim(to);
  const Tensor row_offsets = source_offsets(from, to, picks, kDepth, row_dim);
  const Tensor pixel_offsets = source_offsets(from, to, picks, row_dim, kRank);
  const std::int64_t rows = product(to.sizes, 0, row_dim);
  const std::int64_t row_pixels = pixel_offsets.numel();
  const std::int64_t pixel_bytes = to.bytes(kRank);

  // Strips begin on a cache line if rows do.
  const std::int64_t aligning = kCacheLineBytes / std::gcd(kCacheLineBytes, pixel_bytes);
  const std::int64_t strip_pixels =
      ceil_div(ceil_div(kStripBytes, pixel_bytes), aligning) * aligning;
  std::vector<Strip> strips(ceil_div(row_pixels, strip_pixels));
  for (std::int64_t first = 0; Strip& strip : strips) {
    strip.row = {.offsets = pixel_offsets.data<std::int64_t>() + first,
                 .shuffles = nullptr,
                 .count = std::min(strip_pixels, row_pixels - first),
                 .pixel_bytes = pixel_bytes};
    strip.start = first * pixel_bytes;
    if (rows >= kMinRowsToPrepare && from.dense_from() <= row_dim) {
      strip.shuffles = make_shuffles(strip.row, from.bytes(row_dim));
      if (!strip.shuffles.empty()) strip.row.shuffles = strip.shuffles.data();
    }
    first += strip_pixels;
  }

  const std::int64_t row_bytes = to.bytes(row_dim);
  const std::int64_t chunk_rows = ceil_div(kChunkBytes, strips[0].row.count * pixel_bytes);
  const IntList offsets(row_offsets.data<std::int64_t>(), row_offsets.numel());
  const bool stream = should_stream(to);
  const std::int64_t across = std::ssize(strips);
  parallel_for(ceil_div(rows, chunk_rows) * across, 1,
               [&](std::int64_t chunk, std::int64_t /*end*/) {
                 const Strip& strip = strips[chunk % across];
                 const std::int64_t row = chunk / across * chunk_rows;
                 pick_strip(strip.row, SourceRows(from, offsets, row),
                            to.data + row * row_bytes + strip.start, row_bytes,
                            std::min(chunk_rows, rows - row), stream);
               });
}

}  // namespace tessera::internal::resize
