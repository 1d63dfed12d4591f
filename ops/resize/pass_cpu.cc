#include "tessera/ops/resize/pass_cpu.h"

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/resize/pixel_vec.h"

namespace tessera::internal::resize {
namespace {

// Enough sums at once to keep two pipelined FMA units busy.
constexpr int kSums = 8;

// The source is prefetched this many runs of results ahead. A blend reads several runs side by
// side, often within one page, which the processor's own prefetcher does not follow.
constexpr std::int64_t kLookahead = 2;

// The rows that share each load of a permutation and its weights.
constexpr int kWindowRows = 4;

template <typename T>
TESSERA_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <typename T>
TESSERA_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

// Tested as an integer, which leaves the vector units to the sums. `volatile` keeps this load apart
// from the one that broadcasts the weight.
template <typename Real>
TESSERA_INLINE bool is_zero(const Real* weight) {
  using Bits [[gnu::may_alias]] = std::make_unsigned_t<math::IntFor<Real>>;
  return *reinterpret_cast<const volatile Bits*>(weight) << 1 == 0;
}

// One run of results and the runs that add up to it.
template <typename From, typename To>
struct Run {
  using V = VecFor<From>;
  using Real = RealFor<From>;

  TESSERA_INLINE Run(const BlendArgs& args, std::int64_t i)
      : from(args.from + (args.spans[i].first - args.first_source) * args.from_stride),
        stride(args.from_stride),
        weights(as<Real>(args.weights + i * args.weights_stride)),
        taps(args.spans[i].count),
        to(as<To>(args.to + i * args.to_stride)) {}

  // Makes vectors that follow one another from element `at`, except that the last begins at `last`.
  template <int kVectors>
  TESSERA_INLINE void blend_vectors(std::int64_t at, std::int64_t last, bool stream) const {
    const auto offset = [&](int i) { return i + 1 < kVectors ? i * V::kLanes : last - at; };
    const std::byte* source = from + at * std::int64_t{sizeof(From)};
    V sums[kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) sums[i] = 0;
    for (const Real* weight = weights; weight != weights + taps; ++weight, source += stride) {
      if (is_zero(weight)) [[unlikely]] {
        continue;  // whatever the pixels are
      }
#pragma GCC unroll 16
      for (int i = 0; i < kVectors; ++i) {
        sums[i] = fma(load_pixels(as<From>(source) + offset(i)), *weight, sums[i]);
      }
    }
    if constexpr (std::is_same_v<To, Real>) {
      if (stream) {
#pragma GCC unroll 16
        for (int i = 0; i < kVectors; ++i) sums[i].stream(to + at + offset(i));
        return;
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) store_pixels(sums[i], to + at + offset(i));
  }

  TESSERA_INLINE void blend_element(std::int64_t at) const {
    Real sum = 0;
    for (std::int64_t k = 0; k < taps; ++k) {
      if (!is_zero(weights + k)) sum += to_real(as<From>(from + k * stride)[at]) * weights[k];
    }
    to[at] = to_pixel<To>(sum);
  }

  const std::byte* from;
  std::int64_t stride;
  const Real* weights;
  std::int64_t taps;
  To* to;
};

// The runs of the source that the run of results `kLookahead` after `i` is the first to use.
TESSERA_INLINE Span upcoming_sources(const BlendArgs& args, std::int64_t i) {
  if (!args.prefetch || i + kLookahead >= args.count) return {.first = 0, .count = 0};
  const Span next = args.spans[i + kLookahead];
  const Span before = args.spans[i + kLookahead - 1];
  const std::int64_t seen = before.first + before.count;
  const std::int64_t first = next.first > seen ? next.first : seen;
  return {.first = first - args.first_source, .count = next.first + next.count - first};
}

// The first `length` elements of each run, which are whole blocks of kSums vectors.
template <typename From, typename To>
void blend_blocks(const BlendArgs args, std::int64_t length) {
  constexpr std::int64_t kLanes = VecFor<From>::kLanes;
  constexpr std::int64_t kBlockBytes = kSums * kLanes * sizeof(From);
  for (std::int64_t i = 0; i < args.count; ++i) {
    const Run<From, To> run(args, i);
    const Span upcoming = upcoming_sources(args, i);
    const std::byte* ahead = args.from + upcoming.first * args.from_stride;
    for (std::int64_t at = 0; at < length; at += kSums * kLanes, ahead += kBlockBytes) {
      for (std::int64_t k = 0; k < upcoming.count; ++k) {
#pragma GCC unroll 16
        for (std::int64_t line = 0; line < kBlockBytes; line += kCacheLineBytes) {
          __builtin_prefetch(ahead + k * args.from_stride + line, /*rw=*/0, /*locality=*/2);
        }
      }
      run.template blend_vectors<kSums>(at, at + (kSums - 1) * kLanes, args.stream);
    }
  }
}

// The rest of each run from element `at`, which takes at most `kVectors`.
template <typename From, typename To, int kVectors = kSums>
void blend_rest(const BlendArgs& shared_args, std::int64_t at) {
  constexpr std::int64_t kLanes = VecFor<From>::kLanes;
  if constexpr (kVectors > 1) {
    if (shared_args.length - at <= (kVectors - 1) * kLanes) {
      return blend_rest<From, To, kVectors - 1>(shared_args, at);
    }
  }
  const BlendArgs args = shared_args;  // which no store can alias
  for (std::int64_t i = 0; i < args.count; ++i) {
    Run<From, To>(args, i).template blend_vectors<kVectors>(at, args.length - kLanes, args.stream);
  }
}

template <typename From, typename To>
void blend_elements(const BlendArgs args) {
  for (std::int64_t i = 0; i < args.count; ++i) {
    const Run<From, To> run(args, i);
    for (std::int64_t at = 0; at < args.length; ++at) run.blend_element(at);
  }
}

template <typename From, typename To>
void blend(const BlendArgs& args) {
  constexpr std::int64_t kLanes = VecFor<From>::kLanes;
  if (args.length < kLanes) return blend_elements<From, To>(args);
  const std::int64_t blocks = args.length - args.length % (kSums * kLanes);
  if (blocks > 0) blend_blocks<From, To>(args, blocks);
  if (blocks < args.length) blend_rest<From, To>(args, blocks);
  if (args.stream) math::stream_fence();
}

// The taps of one vector of results, from a window of one vector or of two.
template <bool kWide, typename From, typename Indices>
TESSERA_INLINE VecFor<From> load_taps(const From* window, Indices permutation) {
  if constexpr (kWide) {
    return permute(load_pixels(window), load_pixels(window + Indices::kLanes), permutation);
  } else {
    return permute(load_pixels(window), permutation);
  }
}

template <typename From, typename To, bool kWide>
void blend_windows(const RowBatch& batch, const Windows& windows) {
  using V = VecFor<From>;
  using Real = RealFor<From>;
  constexpr bool kIsFinite = std::is_integral_v<From> || std::is_integral_v<To>;
  const auto [starts, vectors, taps, channels, length, wide] = windows;
  for (int first_row = 0; first_row < batch.count; first_row += kWindowRows) {
    const From* from[kWindowRows];
    To* to[kWindowRows];
#pragma GCC unroll 16
    for (int row = 0; row < kWindowRows; ++row) {
      from[row] = as<From>(batch.from[first_row + row]);
      to[row] = as<To>(batch.to[first_row + row]);
    }
    // Rows mostly lie at equal distances, which tells where the next ones are.
    const int ahead = first_row + 2 * kWindowRows <= batch.count + batch.later ? kWindowRows : 0;
    const std::int64_t from_ahead = ahead * (from[1] - from[0]);
    const std::int64_t to_ahead = ahead * (to[1] - to[0]);
    const std::int64_t* start = starts;
    const auto* vector = static_cast<const Real*>(vectors);
    for (std::int64_t done = 0; done < length; done += V::kLanes) {
      const auto permutation = math::bit_cast<math::IntFor<Real>>(V::load(vector));
      vector += V::kLanes;
      V sums[kWindowRows] = {};
      std::int64_t window = *start++;
      for (std::int64_t k = 0; k < taps; ++k, window += channels, vector += V::kLanes) {
        const V weights = V::load(vector);
        const auto counts = weights != 0;
#pragma GCC unroll 16
        for (int row = 0; row < kWindowRows; ++row) {
          const V pixels = load_taps<kWide>(from[row] + window, permutation);
          sums[row] = fma(kIsFinite ? pixels : select(counts, pixels, 0), weights, sums[row]);
        }
      }
      const std::int64_t at = done + V::kLanes <= length ? done : length - V::kLanes;
#pragma GCC unroll 16
      for (int row = 0; row < kWindowRows; ++row) {
        store_pixels(sums[row], to[row] + at);
        __builtin_prefetch(from[row] + from_ahead + window);
        __builtin_prefetch(to[row] + to_ahead + at);
      }
    }
  }
}

template <typename From, typename To>
void blend_windows(const RowBatch& batch, const Windows& windows) {
  (windows.wide ? blend_windows<From, To, true> : blend_windows<From, To, false>)(batch, windows);
}

// Both go through square blocks, of which the last in a row may overlap the one before.

template <typename From>
void interleave(const RowBatch& batch, std::int64_t length, int width, std::byte* matrix) {
  using V = VecFor<From>;
  auto* const to = as<RealFor<From>>(matrix);
  if (length < V::kLanes) {
    for (std::int64_t at = 0; at < length; ++at) {
      for (int row = 0; row < width; ++row) {
        to[at * width + row] = to_real(as<From>(batch.from[row])[at]);
      }
    }
    return;
  }
  for (int first_row = 0; first_row < width; first_row += V::kLanes) {
    const std::byte* const* const rows = batch.from + first_row;
    for (std::int64_t done = 0; done < length; done += V::kLanes) {
      const std::int64_t at = done + V::kLanes <= length ? done : length - V::kLanes;
      V square[V::kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i) square[i] = load_pixels(as<From>(rows[i]) + at);
      transpose(square);
      auto* column = to + at * width + first_row;
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i, column += width) square[i].store(column);
    }
  }
}

template <typename To>
void deinterleave(const RowBatch& batch, std::int64_t length, int width, const std::byte* matrix) {
  using V = VecFor<To>;
  const auto* const from = as<RealFor<To>>(matrix);
  if (length < V::kLanes) {
    for (std::int64_t at = 0; at < length; ++at) {
      for (int row = 0; row < batch.count; ++row) {
        as<To>(batch.to[row])[at] = to_pixel<To>(from[at * width + row]);
      }
    }
    return;
  }
  for (int first_row = 0; first_row < width; first_row += V::kLanes) {
    std::byte* const* const rows = batch.to + first_row;
    for (std::int64_t done = 0; done < length; done += V::kLanes) {
      const std::int64_t at = done + V::kLanes <= length ? done : length - V::kLanes;
      V square[V::kLanes];
      const auto* column = from + at * width + first_row;
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i, column += width) square[i] = V::load(column);
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i) store_pixels(square[i], as<To>(rows[i]) + at);
    }
  }
}

template <typename From, typename To>
constexpr PassKernels kKernels = {.lanes = VecFor<From>::kLanes,
                                  .wide_permute_cost = math::kVectorBytes == 64 ? 1 : 2,
                                  .blend = blend<From, To>,
                                  .blend_windows = blend_windows<From, To>,
                                  .interleave = interleave<From>,
                                  .deinterleave = deinterleave<To>};

template <typename Narrow>
const PassKernels& narrow_kernels(DType from, DType to) {
  if (from == to) return kKernels<Narrow, Narrow>;
  return from == DType::kFloat32 ? kKernels<float, Narrow> : kKernels<Narrow, float>;
}

}  // namespace

template <typename Isa>
const PassKernels& pass_kernels_cpu(Isa, DType from, DType to) {
  switch (from == DType::kFloat32 ? to : from) {
    case DType::kUInt8:
      return narrow_kernels<std::uint8_t>(from, to);
    case DType::kFloat16:
      return narrow_kernels<Float16>(from, to);
    case DType::kBFloat16:
      return narrow_kernels<BFloat16>(from, to);
    case DType::kFloat64:
      return kKernels<double, double>;
    default:
      return kKernels<float, float>;
  }
}

template const PassKernels& pass_kernels_cpu(ThisIsa, DType, DType);

}  // namespace tessera::internal::resize
