// Along one axis, the outputs of filter g over pixels d are A'((G g) * (B' d)), where
//
//   B' d = (d0 - d2, d1 + d2, d2 - d1, d1 - d3)
//   G g  = (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2)
//   A' m = (m0 + m1 + m2, m1 - m2 - m3)

#include "tessera/ops/convolution/winograd_cpu.h"

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::conv {
namespace {

using math::Vec;

// The vectors in a panel of products_cpu.h.
constexpr int kPanelVectors = math::kVectorRegisters / 8;

template <typename V, int N>
struct Line {
  V at[N];
};

struct InputRule {
  template <typename V>
  TESSERA_INLINE Line<V, 4> operator()(const Line<V, 4>& line) const {
    const auto& [d0, d1, d2, d3] = line.at;
    return {d0 - d2, d1 + d2, d2 - d1, d1 - d3};
  }
};

struct WeightRule {
  template <typename V>
  TESSERA_INLINE Line<V, 4> operator()(const Line<V, 3>& line) const {
    const auto& [g0, g1, g2] = line.at;
    const V ends = (g0 + g2) * 0.5;
    return {g0, fma(g1, 0.5, ends), fma(g1, -0.5, ends), g2};
  }
};

struct OutputRule {
  template <typename V>
  TESSERA_INLINE Line<V, 2> operator()(const Line<V, 4>& line) const {
    const auto& [m0, m1, m2, m3] = line.at;
    return {m0 + (m1 + m2), (m1 - m2) - m3};
  }
};

struct OutputAdjointRule {
  template <typename V>
  TESSERA_INLINE Line<V, 4> operator()(const Line<V, 2>& line) const {
    const auto& [y0, y1] = line.at;
    return {y0, y0 + y1, y0 - y1, -y1};
  }
};

struct WeightAdjointRule {
  template <typename V>
  TESSERA_INLINE Line<V, 3> operator()(const Line<V, 4>& line) const {
    const auto& [u0, u1, u2, u3] = line.at;
    const V middle = (u1 + u2) * 0.5;
    return {u0 + middle, (u1 - u2) * 0.5, middle + u3};
  }
};

// Applies a rule along both axes of a square. All of `load(y, x)` come before any `store(i,
// value)`, where i counts row by row.
template <typename Rule, int kFrom, int kTo, typename V, typename Load, typename Store>
TESSERA_INLINE void transform_square(const Load& load, const Store& store) {
  Line<V, kTo> columns[kFrom];
#pragma GCC unroll 4
  for (int x = 0; x < kFrom; ++x) {
    Line<V, kFrom> column;
#pragma GCC unroll 4
    for (int y = 0; y < kFrom; ++y) column.at[y] = load(y, x);
    columns[x] = Rule()(column);
  }
#pragma GCC unroll 4
  for (int y = 0; y < kTo; ++y) {
    Line<V, kFrom> row;
#pragma GCC unroll 4
    for (int x = 0; x < kFrom; ++x) row.at[x] = columns[x].at[y];
    const Line<V, kTo> result = Rule()(row);
#pragma GCC unroll 4
    for (int x = 0; x < kTo; ++x) store(y * kTo + x, result.at[x]);
  }
}

template <typename T>
void transform(const InputTransform job) {
  using V = Vec<T>;
  for (std::int64_t channel = 0; channel < job.channels; ++channel) {
    const T* from = static_cast<const T*>(job.staged) + channel * job.staged_stride;
    T* const first = static_cast<T*>(job.to) + channel * job.channel_stride;
    for (std::int64_t i = 0; i * V::kLanes < job.tiles; ++i, from += V::kLanes) {
      T* const to = first + i / kPanelVectors * job.panel_stride + i % kPanelVectors * V::kLanes;
      transform_square<InputRule, 4, 4, V>(
          [&](int y, int x)
              __attribute__((always_inline)) { return V::load(from + job.pixels[4 * y + x]); },
          [&](int k, V value)
              __attribute__((always_inline)) { value.store(to + k * job.component_stride); });
    }
  }
}

// The 9 taps of `lanes` channels, a vector for each.
template <typename T>
TESSERA_INLINE void load_taps(const WeightTransform& job, const T* from, std::int64_t lanes,
                              std::int64_t lowest, bool is_dense, Vec<T> (&taps)[9]) {
  using V = Vec<T>;
  const std::int64_t stride = job.channel_stride;
  if (stride == 1) {
    for (int t = 0; t < 9; ++t) taps[t] = V::load(from + job.taps[t], lanes);
    return;
  }
  if (!is_dense || lanes < V::kLanes) {
    T elements[9][V::kLanes] = {};
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
#pragma GCC unroll 9
      for (int t = 0; t < 9; ++t) elements[t][lane] = from[lane * stride + job.taps[t]];
    }
    for (int t = 0; t < 9; ++t) taps[t] = V::load(elements[t]);
    return;
  }
  // Each filter is 9 elements in a row, which are transposed in squares. The last square overlaps.
  constexpr int kWidth = V::kLanes < 9 ? V::kLanes : 9;
  V stored[9];
#pragma GCC unroll 8
  for (int next = 0; next < 9; next += kWidth) {
    const int first = next + kWidth <= 9 ? next : 9 - kWidth;
    V square[V::kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < V::kLanes; ++i)
      square[i] = V::load(from + i * stride + lowest + first, kWidth);
    math::transpose(square);
#pragma GCC unroll 9
    for (int t = next; t < first + kWidth; ++t) stored[t] = square[t - first];
  }
#pragma GCC unroll 9
  for (int t = 0; t < 9; ++t) taps[t] = stored[job.taps[t] - lowest];
}

// The weights are read in the order of their memory, but for whole cache lines of the result.
template <typename T>
void transform(const WeightTransform job) {
  using V = Vec<T>;
  const std::int64_t lowest = job.taps[0] < job.taps[8] ? job.taps[0] : job.taps[8];
  bool is_dense = true;
  for (int t = 0; t < 9; ++t) is_dense &= job.taps[job.taps[0] == lowest ? t : 8 - t] == lowest + t;
  const std::int64_t block =
      job.channel_stride < job.row_stride ? job.channels : kCacheLineBytes / sizeof(T);
  for (std::int64_t first = 0; first < job.channels; first += block) {
    const std::int64_t end = first + block < job.channels ? first + block : job.channels;
    for (std::int64_t row = 0; row < job.rows; ++row) {
      for (std::int64_t c = first; c < end; c += V::kLanes) {
        const T* const from =
            static_cast<const T*>(job.weights) + row * job.row_stride + c * job.channel_stride;
        T* const to = static_cast<T*>(job.to) + row * job.to_stride + c;
        const std::int64_t lanes = end - c < V::kLanes ? end - c : V::kLanes;
        V taps[9];
        load_taps(job, from, lanes, lowest, is_dense, taps);
        transform_square<WeightRule, 3, 4, V>(
            [&](int y, int x) __attribute__((always_inline)) { return taps[3 * y + x]; },
            [&](int k, V value)
                __attribute__((always_inline)) { value.store(to + k * job.component_stride); });
      }
    }
  }
}

template <typename T>
bool transform(const OutputTransform job) {
  using V = Vec<T>;
  V probes[4] = {0, 0, 0, 0};  // stay zero unless they meet an infinity or NaN
  for (std::int64_t row = 0; row < job.rows; ++row) {
    for (std::int64_t i = 0; i < job.count; i += V::kLanes) {
      T* const data = static_cast<T*>(job.data) + row * job.row_stride + i;
      transform_square<OutputRule, 4, 2, V>(
          [&](int y, int x) __attribute__((always_inline)) {
            return V::load(data + (4 * y + x) * job.component_stride);
          },
          [&](int k, V value) __attribute__((always_inline)) {
            probes[k] = fma(value, 0, probes[k]);
            value.store(data + k * job.component_stride);
          });
    }
  }
  return !any(is_nan(probes[0] + probes[1] + probes[2] + probes[3]));
}

template <typename T>
void transform(const OutputAdjoint job) {
  using V = Vec<T>;
  constexpr std::int64_t kWidth = std::int64_t{kPanelVectors} * V::kLanes;
  const std::int64_t row_stride = 2 * job.cols * kWidth;
  for (std::int64_t row = 0; row < job.rows; ++row) {
    for (std::int64_t i = 0; i < job.cols * kWidth; i += V::kLanes) {
      const T* const from =
          static_cast<const T*>(job.pixels) + 2 * row * row_stride + i / kWidth * kWidth + i;
      T* const to = static_cast<T*>(job.to) + row * job.cols * kWidth + i;
      transform_square<OutputAdjointRule, 2, 4, V>(
          [&](int y, int x) __attribute__((always_inline)) {
            return V::load(from + y * row_stride + x * kWidth);
          },
          [&](int k, V value)
              __attribute__((always_inline)) { value.store(to + k * job.component_stride); });
    }
  }
}

template <typename T>
void transform(const WeightAdjoint job) {
  using V = Vec<T>;
  for (std::int64_t line = 0; line < job.lines; ++line) {
    for (std::int64_t i = 0; i < job.width; i += V::kLanes) {
      const T* const from = static_cast<const T*>(job.from) + line * job.width + i;
      T* const to = static_cast<T*>(job.to) + 9 * line * job.width + i;
      transform_square<WeightAdjointRule, 4, 3, V>(
          [&](int y, int x) __attribute__((always_inline)) {
            return V::load(from + (4 * y + x) * job.component_stride);
          },
          [&](int k, V value) __attribute__((always_inline)) { value.store(to + k * job.width); });
    }
  }
}

template <typename Job>
TESSERA_INLINE auto transform_in_dtype(const Job& job) {
  return job.dtype == DType::kFloat32 ? transform<float>(job) : transform<double>(job);
}

}  // namespace

template <typename Isa>
void transform_cpu(Isa, const InputTransform& transform) {
  transform_in_dtype(transform);
}

template <typename Isa>
void transform_cpu(Isa, const WeightTransform& transform) {
  transform_in_dtype(transform);
}

template <typename Isa>
void transform_cpu(Isa, const OutputAdjoint& transform) {
  transform_in_dtype(transform);
}

template <typename Isa>
void transform_cpu(Isa, const WeightAdjoint& transform) {
  transform_in_dtype(transform);
}

template <typename Isa>
bool transform_cpu(Isa, const OutputTransform& transform) {
  return transform_in_dtype(transform);
}

template void transform_cpu(ThisIsa, const InputTransform&);
template void transform_cpu(ThisIsa, const WeightTransform&);
template void transform_cpu(ThisIsa, const OutputAdjoint&);
template void transform_cpu(ThisIsa, const WeightAdjoint&);
template bool transform_cpu(ThisIsa, const OutputTransform&);

}  // namespace tessera::internal::conv
