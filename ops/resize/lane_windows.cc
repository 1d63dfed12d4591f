#include "tessera/ops/resize/lane_windows.h"

#include <algorithm>
#include <array>
#include <bit>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/resize/pass.h"

namespace tessera::internal::resize {
namespace {

// Beyond this many permutes for a vector of results, it is faster to interleave the rows.
constexpr std::int64_t kMaxPermutes = 8;

}  // namespace

std::optional<LaneWindows> LaneWindows::make(const AxisTable& table, Span source, Span target,
                                             std::int64_t channels) {
  const PassKernels& kernels = pass_kernels(table.dtype(), table.dtype());
  const std::int64_t lanes = kernels.lanes;
  const std::int64_t taps = table.max_taps();
  const std::int64_t length = target.count * channels;
  if (channels >= lanes || length < lanes) return std::nullopt;
  for (const bool wide : {false, true}) {
    const std::int64_t window = wide ? 2 * lanes : lanes;
    if (taps * (wide ? kernels.wide_permute_cost : 1) > kMaxPermutes ||
        (source.count - taps + 1) * channels < window) {
      break;
    }
    if (table.source_size() * (lanes - 1) > table.target_size() * window) continue;
    const std::int64_t count = ceil_div(length, lanes);
    LaneWindows result;
    result.starts_ = allocate({count}, {.dtype = DType::kInt64});
    result.vectors_ = allocate({count, 1 + taps, lanes}, {.dtype = table.dtype()});
    result.windows_ = {.starts = result.starts_.data<std::int64_t>(),
                       .vectors = result.vectors_.data_ptr(),
                       .taps = taps,
                       .channels = channels,
                       .length = length,
                       .wide = wide};
    const bool fits = table.dtype() == DType::kFloat64
                          ? result.fill<double, std::int64_t>(table, source, target, lanes)
                          : result.fill<float, std::int32_t>(table, source, target, lanes);
    if (fits) return result;
  }
  return std::nullopt;
}

template <typename T, typename Index>
bool LaneWindows::fill(const AxisTable& table, Span source, Span target, std::int64_t lanes) {
  const auto [starts, vectors, taps, channels, length, wide] = windows_;
  const std::int64_t window = wide ? 2 * lanes : lanes;
  // Near the end, taps and windows move back so that no load leaves the source.
  const std::int64_t last_first = source.count - taps;
  const std::int64_t last_start = (last_first + 1) * channels - window;
  const Span* const spans = table.spans() + target.first;
  const std::byte* const weights = table.weights(target.first);
  const std::int64_t pitch = table.pitch();

  auto* start = starts_.data<std::int64_t>();
  T* vector = vectors_.data<T>();
  std::fill_n(vector, vectors_.numel(), T{0});
  for (std::int64_t done = 0; done < length; done += lanes) {
    const std::int64_t first_element = std::min(done, length - lanes);
    std::int64_t pixel = first_element / channels;
    std::int64_t channel = first_element % channels;
    std::array<std::int64_t, kBatchRows> positions{};
    std::int64_t lowest = last_start;
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const Span span = spans[pixel];
      const std::int64_t first = std::min(span.first - source.first, last_first);
      const std::int64_t skipped = span.first - source.first - first;
      const auto* const row = reinterpret_cast<const T*>(weights + pixel * pitch);
      for (std::int64_t k = 0; k < span.count; ++k) {
        vector[(1 + skipped + k) * lanes + lane] = row[k];
      }
      // A pixel without taps may take any lane.
      positions[lane] = span.count > 0 ? first * channels + channel : -1;
      if (span.count > 0) lowest = std::min(lowest, positions[lane]);
      if (++channel == channels) {
        channel = 0;
        ++pixel;
      }
    }
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t index = std::max<std::int64_t>(positions[lane] - lowest, 0);
      if (index >= window) return false;
      vector[lane] = std::bit_cast<T>(static_cast<Index>(index));
    }
    *start++ = lowest;
    vector += (1 + taps) * lanes;
  }
  return true;
}

}  // namespace tessera::internal::resize
