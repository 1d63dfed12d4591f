// For the adjoint, a task owns a stretch of the source. It adds up, in float64 and in order, the
// target pixels whose windows reach into that.

#include "tessera/ops/resize/few_signals.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal::resize {
namespace {

// With more signals, the vectors that a table allows make up for it.
constexpr std::int64_t kMostForwardSignals = 4;
constexpr std::int64_t kMostSignals = 12;

// A source pixel then has at most 64 terms, which may be added in sequence.
constexpr std::int64_t kLargestFactor = 32;

// Pixels of the source, and of the target, that are in the first-level cache together.
constexpr std::int64_t kStretch = 256;
constexpr std::int64_t kBatch = 128;

// From this length on, a window is summed by itself. The second holds for any number of signals.
constexpr std::int64_t kLongWindow = 128;
constexpr std::int64_t kVeryLongWindow = 4096;

// Adding one term takes about as long as copying so many elements.
constexpr std::int64_t kTermCost = 4;

// A pixel before and one after the stretch take the taps that lie outside it.
constexpr std::int64_t kPitch = kStretch + 2;

// The channels of one sample, from a pixel on.
StridedMatrix signals_of(const Tensor& tensor, std::int64_t sample, std::int64_t pixel) {
  const StridedMatrix first = {.data = tensor.data_ptr(),
                               .dtype = tensor.dtype(),
                               .row_stride = tensor.stride(1),
                               .col_stride = tensor.stride(2)};
  return first.moved(sample * tensor.stride(0)).from(0, pixel);
}

// The target pixels that have a tap among `pixels` of the source.
Span targets_over(const AxisMap& map, Span pixels) {
  const auto taps = [&](std::int64_t i) {
    if (!has_linear_taps(map)) return window(map, i);
    return Span{.first = linear_taps(map, i).first, .count = 2};
  };
  // Windows never move back, and the scale says within a few pixels where they pass a given one.
  const auto count_while = [&](std::int64_t pixel, const auto& holds) {
    const double guess = static_cast<double>(pixel) * map.target_length / map.source_length;
    std::int64_t i = std::min(static_cast<std::int64_t>(guess), map.target_size);
    while (i > 0 && !holds(i - 1)) --i;
    while (i < map.target_size && holds(i)) ++i;
    return i;
  };
  const std::int64_t after = pixels.first + pixels.count;
  const std::int64_t first = count_while(pixels.first, [&](std::int64_t i) {
    const Span span = taps(i);
    return span.first + span.count <= pixels.first;
  });
  const std::int64_t end =
      count_while(after, [&](std::int64_t i) { return taps(i).first < after; });
  return {.first = first, .count = end - first};
}

// One stretch of every signal.
class Sums {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the signals in use are cleared.
  Sums(const AxisMap& map, std::int64_t signals, Span pixels)
      : map_(map), signals_(signals), pixels_(pixels) {
    std::fill_n(sums_, signals * kPitch, 0.0);
  }

  // `terms` has a row of kBatch for each signal.
  void add(const double* terms, Span targets) {
    if (is_nearest(map_.filter)) return add_nearest(terms, targets);
    if (map_.filter == Filter::kArea) return add_area(terms, targets);
    add_linear(terms, targets);
  }

  StridedMatrix from_signal(std::int64_t signal) {
    return row_major(at(signal, pixels_.first), DType::kFloat64, kPitch);
  }

 private:
  double* at(std::int64_t signal, std::int64_t pixel) {
    return sums_ + signal * kPitch + (pixel - pixels_.first + 1);
  }

  void add_nearest(const double* terms, Span targets) {
    const float step = nearest_step(map_);
    for (std::int64_t i = 0; i < targets.count; ++i) {
      double* const sums = at(0, nearest_source(map_, step, targets.first + i));
      for (std::int64_t s = 0; s < signals_; ++s) sums[s * kPitch] += terms[s * kBatch + i];
    }
  }

  void add_linear(const double* terms, Span targets) {
    for (std::int64_t i = 0; i < targets.count; ++i) {
      const auto [first, fraction] = linear_taps(map_, targets.first + i);
      double* const sums = at(0, first);
      for (std::int64_t s = 0; s < signals_; ++s) {
        const double term = terms[s * kBatch + i];
        sums[s * kPitch] += (1 - fraction) * term;
        if (fraction != 0) sums[s * kPitch + 1] += fraction * term;
      }
    }
  }

  void add_area(const double* terms, Span targets) {
    for (std::int64_t i = 0; i < targets.count; ++i) {
      const Span taps = window(map_, targets.first + i);
      const std::int64_t first = std::max(taps.first, pixels_.first);
      const std::int64_t end = std::min(taps.first + taps.count, pixels_.first + pixels_.count);
      const double weight = 1 / static_cast<double>(taps.count);
      for (std::int64_t s = 0; s < signals_; ++s) {
        const double share = weight * terms[s * kBatch + i];
        for (double* sum = at(s, first); sum != at(s, end); ++sum) *sum += share;
      }
    }
  }

  AxisMap map_;
  std::int64_t signals_;
  Span pixels_;
  double sums_[kMostSignals * kPitch];
};

template <typename T>
void resize_signals(const Tensor& target, const Tensor& source, const AxisMap& map) {
  const std::int64_t channels = target.size(1);
  const std::int64_t signals = target.size(0) * channels;
  const auto blend = [&](std::int64_t begin, std::int64_t end) {
    const AxisMap local = map;  // which no store can alias
    const std::int64_t from_step = source.stride(2);
    const std::int64_t to_step = target.stride(2);
    const T* from[kMostForwardSignals] = {};
    T* to[kMostForwardSignals] = {};
    for (std::int64_t s = 0; s < signals; ++s) {
      from[s] = static_cast<T*>(signals_of(source, s / channels, 0).from(s % channels, 0).data);
      to[s] = static_cast<T*>(signals_of(target, s / channels, 0).from(s % channels, 0).data);
    }
    if (is_nearest(local.filter)) {
      const float step = nearest_step(local);
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t pixel = nearest_source(local, step, i) * from_step;
        for (std::int64_t s = 0; s < signals; ++s) to[s][i * to_step] = from[s][pixel];
      }
      return;
    }
    for (std::int64_t i = begin; i < end; ++i) {
      const auto [first, fraction] = linear_taps(local, i);
      const auto near = static_cast<T>(1 - fraction);
      const auto far = static_cast<T>(fraction);
      for (std::int64_t s = 0; s < signals; ++s) {
        const T* const pixel = from[s] + first * from_step;
        to[s][i * to_step] = far == 0 ? *pixel : near * *pixel + far * pixel[from_step];
      }
    }
  };
  parallel_for(map.target_size, grain_for(kTermCost * (signals + 1)), blend);
}

// Sums of stretches, each of several chains, keep the error of a long window small.
double sum_of(const StridedMatrix& signal, Span pixels) {
  constexpr std::int64_t kChains = 8;
  long double total = 0;
  for (std::int64_t done = 0; done < pixels.count; done += kStretch) {
    const std::int64_t count = std::min(kStretch, pixels.count - done);
    double terms[kStretch + kChains];
    copy_matrix(row_major(terms, DType::kFloat64, 0), signal.from(0, pixels.first + done), 1,
                count);
    std::fill_n(terms + count, kChains, 0.0);
    double chains[kChains] = {};
    for (std::int64_t i = 0; i < count; i += kChains) {
#pragma GCC unroll 8
      for (std::int64_t c = 0; c < kChains; ++c) chains[c] += terms[i + c];
    }
    total += std::accumulate(chains, chains + kChains, 0.0);
  }
  return static_cast<double>(total);
}

bool has_long_windows(const Tensor& source, const AxisMap& map) {
  if (map.filter != Filter::kArea || !source.is_floating_point()) return false;
  const std::int64_t length = map.source_size / map.target_size;
  if (source.size(0) * source.size(1) <= kMostSignals) return length >= kLongWindow;
  return length >= kVeryLongWindow && source.stride(2) == 1;
}

// Calls `visit(signal of source, signal of target, pixel of target)`, with each signal as a row.
template <typename Visit>
void for_each_window(const Tensor& source, const Tensor& target, const AxisMap& map,
                     const Visit& visit) {
  const std::int64_t channels = target.size(1);
  const auto visit_all = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t signal = task / map.target_size;
      const auto row_of = [&](const Tensor& tensor) {
        return signals_of(tensor, signal / channels, 0).from(signal % channels, 0);
      };
      visit(row_of(source), row_of(target), task % map.target_size);
    }
  };
  parallel_for_evenly(target.numel(), grain_for(map.source_size / map.target_size), visit_all);
}

// Returns false if a sum of float64 is not finite, which their mean may yet be.
bool average_long_windows(const Tensor& target, const Tensor& source, const AxisMap& map) {
  std::atomic<bool> in_range = true;
  for_each_window(source, target, map, [&](StridedMatrix from, StridedMatrix to, std::int64_t i) {
    const Span pixels = window(map, i);
    double mean = sum_of(from, pixels) / static_cast<double>(pixels.count);
    if (from.dtype == DType::kFloat64 && !std::isfinite(mean)) in_range = false;
    copy_matrix(to.from(0, i), row_major(&mean, DType::kFloat64, 0), 1, 1);
  });
  return in_range;
}

// The pixels of a window get equal shares. The last may be the first of the next window too.
void spread_long_windows(const Tensor& source, const Tensor& target, const AxisMap& map) {
  for_each_window(source, target, map, [&](StridedMatrix to, StridedMatrix from, std::int64_t i) {
    const auto share_of = [&](std::int64_t k) {
      double term = 0;
      copy_matrix(row_major(&term, DType::kFloat64, 0), from.from(0, k), 1, 1);
      return term / static_cast<double>(window(map, k).count);
    };
    const auto fill = [&](std::int64_t begin, std::int64_t end, double value) {
      double rounded = 0;  // holds an element of any dtype
      const StridedMatrix repeated = {.data = &rounded, .dtype = to.dtype};
      copy_matrix(repeated, row_major(&value, DType::kFloat64, 0), 1, 1);
      copy_matrix(to.from(0, begin), repeated, 1, end - begin);
    };
    const auto end_of = [&](std::int64_t k) { return window(map, k).first + window(map, k).count; };
    const double share = share_of(i);
    fill(i == 0 ? 0 : end_of(i - 1), end_of(i), share);
    if (i + 1 < map.target_size && window(map, i + 1).first < end_of(i)) {
      fill(end_of(i) - 1, end_of(i), share + share_of(i + 1));
    }
  });
}

}  // namespace

bool resize_few_signals(const Tensor& target, const Tensor& source, const AxisMap& map) {
  if (has_long_windows(source, map)) return average_long_windows(target, source, map);
  const bool is_simple = is_nearest(map.filter) || has_linear_taps(map);
  if (!is_simple || target.size(0) * target.size(1) > kMostForwardSignals) return false;
  if (target.dtype() == DType::kFloat32) {
    resize_signals<float>(target, source, map);
  } else if (target.dtype() == DType::kFloat64) {
    resize_signals<double>(target, source, map);
  } else {
    return false;
  }
  return true;
}

bool adjoint_of_few_signals(const Tensor& source, const Tensor& target, const AxisMap& map) {
  if (has_long_windows(source, map)) {
    spread_long_windows(source, target, map);
    return true;
  }
  const std::int64_t samples = target.size(0);
  const std::int64_t channels = target.size(1);
  const bool is_simple =
      is_nearest(map.filter) || map.filter == Filter::kArea || has_linear_taps(map);
  if (!is_simple || samples * channels > kMostSignals || map.source_length == 0 ||
      map.target_size / kLargestFactor >= map.source_size) {
    return false;
  }
  const auto run_stretch = [&](Span pixels, Span targets) {
    Sums sums(map, samples * channels, pixels);
    double terms[kMostSignals * kBatch];
    for (std::int64_t done = 0; done < targets.count; done += kBatch) {
      const Span batch = {targets.first + done, std::min(kBatch, targets.count - done)};
      for (std::int64_t n = 0; n < samples; ++n) {
        copy_matrix(row_major(terms + n * channels * kBatch, DType::kFloat64, kBatch),
                    signals_of(target, n, batch.first), channels, batch.count);
      }
      sums.add(terms, batch);
    }
    for (std::int64_t n = 0; n < samples; ++n) {
      copy_matrix(signals_of(source, n, pixels.first), sums.from_signal(n * channels), channels,
                  pixels.count);
    }
  };
  const std::int64_t terms_per_pixel =
      (samples * channels + 1) * (1 + map.target_size / map.source_size);
  const std::int64_t grain = kStretch * grain_for(kStretch * kTermCost * terms_per_pixel);
  parallel_for(map.source_size, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t first = begin; first < end; first += kStretch) {
      const Span pixels = {first, std::min(kStretch, end - first)};
      run_stretch(pixels, targets_over(map, pixels));
    }
  });
  return true;
}

}  // namespace tessera::internal::resize
