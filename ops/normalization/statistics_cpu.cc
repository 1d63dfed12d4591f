#include "tessera/ops/normalization/statistics_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::normalization {
namespace {

using D = math::Vec<double>;

template <typename T>
struct Range;

// A mean square under kTiny may have lost digits to underflow. Multiplying or dividing by kRescale
// brings the squares of any set that underflowed or overflowed well into range. Subtracting a
// pivot under kHuge cannot overflow.
template <>
struct Range<float> {
  static constexpr double kTiny = 0x1p-103;
  static constexpr double kRescale = 0x1p80;
  static constexpr double kHuge = 0x1p100;
  static constexpr double kLargest = __FLT_MAX__;
};

template <>
struct Range<double> {
  static constexpr double kTiny = 0x1p-970;
  static constexpr double kRescale = 0x1p640;
  static constexpr double kHuge = 0x1p960;
  static constexpr double kLargest = __DBL_MAX__;
};

// Neighbouring sets, one in each lane.
struct Lanes {
  template <typename T>
  D load(const T* values) const {
    return math::convert<double>(math::Vec<T, D::kLanes>::load(values + first, count));
  }

  template <typename T>
  void store(T* values, D lanes) const {
    math::convert<T>(lanes).store(values + first, count);
  }

  std::int64_t first;
  std::int64_t count;
};

template <typename Visit>
void for_each_vector(std::int64_t count, const Visit& visit) {
  std::int64_t first = 0;
  for (; first + D::kLanes <= count; first += D::kLanes) visit(Lanes{first, D::kLanes});
  if (first < count) visit(Lanes{first, count - first});
}

struct Estimate {
  Estimate(const StatisticsRule& rule, D sums, D squares)
      : offset(rule.centres ? sums / rule.set_size : D(0)),
        mean_square(squares * (1 / rule.set_size)),
        variance(fma(-offset, offset, mean_square)) {}

  D offset;  // of the mean from the pivot
  D mean_square;
  D variance;
};

// 1 / divisor. Only zero gets an infinite one, so that a set of equal elements still gives zeros.
template <typename T>
D gain_for(D divisor) {
  const D gain = 1 / divisor;
  return select(divisor > 0, min(gain, Range<T>::kLargest), gain);
}

}  // namespace

template <typename Isa, typename T>
[[gnu::flatten]] bool revise_frames_cpu(Isa, const SetStatistics<T>& sets,
                                        const StatisticsRule& rule, const double* sums,
                                        const double* squares) {
  // What eps adds to the mean square, or holds it above.
  const double floor =
      rule.is_length ? rule.eps * rule.eps / rule.set_size : __builtin_fabs(rule.eps);
  bool revised = false;
  for_each_vector(sets.count, [&, sets, rule](Lanes lanes) {
    const Estimate estimate(rule, lanes.load(sums), lanes.load(squares));
    const D scale = lanes.load(sets.scale);
    const D pivot = lanes.load(sets.pivot);
    const auto unscaled = scale == 1;  // false past the last set
    const auto overflowed = unscaled & !is_finite(estimate.variance);
    const auto underflowed =
        unscaled & (estimate.mean_square + floor < Range<T>::kTiny) & (abs(pivot) < 1);
    // Within one standard deviation of the pivot, the variance loses at most a bit to cancellation.
    const auto off_centre = estimate.offset * estimate.offset >
                            estimate.variance + select(unscaled, Range<T>::kTiny, D(0));
    if (!any(overflowed | underflowed | off_centre)) return;
    revised = true;
    const D factor =
        select(overflowed, 1 / Range<T>::kRescale, select(underflowed, Range<T>::kRescale, D(1)));
    lanes.store(sets.scale, scale * factor);
    lanes.store(sets.pivot,
                select(off_centre & !overflowed, pivot + estimate.offset, pivot) * factor);
  });
  return revised;
}

template <typename Isa, typename T>
[[gnu::flatten]] void finish_frames_cpu(Isa, const SetStatistics<T>& sets,
                                        const StatisticsRule& rule, const double* sums,
                                        const double* squares) {
  for_each_vector(sets.count, [&, sets, rule](Lanes lanes) {
    const Estimate estimate(rule, lanes.load(sums), lanes.load(squares));
    const D variance = max(D(0), estimate.variance);
    D scale = lanes.load(sets.scale);
    D pivot = lanes.load(sets.pivot);
    D unscale = 1;
    if (any((scale != 1) & D::first(lanes.count))) {
      // Equal elements need no scale, and with one their gain could overflow.
      pivot = select(variance == 0, pivot / scale, pivot);
      scale = select(variance == 0, 1, scale);
      unscale = 1 / scale;
      lanes.store(sets.scale, scale);
    }

    D divisor;
    if (rule.is_length) {
      const D length = sqrt(lanes.load(squares));
      const auto clamped = length <= rule.eps * scale;
      divisor = select(clamped, rule.eps * scale, length);
      lanes.store(sets.feedback, select(clamped, 0, D(1)));
    } else {
      divisor = sqrt(variance + rule.eps * scale * scale);
      lanes.store(sets.feedback, 1 / rule.set_size);
    }
    const D gain = gain_for<T>(divisor);
    const D mean = pivot + estimate.offset;
    const D rounded = math::convert<double>(math::convert<T>(mean));
    lanes.store(sets.pivot, rounded);
    lanes.store(sets.gain, gain);
    lanes.store(sets.shift, -((pivot - rounded + estimate.offset) * gain));
    if (sets.mean != nullptr) {
      lanes.store(sets.mean, mean * unscale);
      lanes.store(sets.variance, variance * unscale * unscale);
    }
  });
}

template <typename Isa, typename T>
[[gnu::flatten]] void adopt_moments_cpu(Isa, const SetStatistics<T>& sets, double eps) {
  for_each_vector(sets.count, [&, sets](Lanes lanes) {
    const D mean = lanes.load(sets.mean);
    const D scale = select(abs(mean) < Range<T>::kHuge, 1, D(0.5));
    lanes.store(sets.scale, scale);
    lanes.store(sets.pivot, mean * scale);
    lanes.store(sets.gain, gain_for<T>(sqrt(lanes.load(sets.variance) + eps) * scale));
    lanes.store(sets.shift, -0.0);
    lanes.store(sets.feedback, 0);
  });
}

template bool revise_frames_cpu(ThisIsa, const SetStatistics<float>&, const StatisticsRule&,
                                const double*, const double*);
template bool revise_frames_cpu(ThisIsa, const SetStatistics<double>&, const StatisticsRule&,
                                const double*, const double*);
template void finish_frames_cpu(ThisIsa, const SetStatistics<float>&, const StatisticsRule&,
                                const double*, const double*);
template void finish_frames_cpu(ThisIsa, const SetStatistics<double>&, const StatisticsRule&,
                                const double*, const double*);
template void adopt_moments_cpu(ThisIsa, const SetStatistics<float>&, double);
template void adopt_moments_cpu(ThisIsa, const SetStatistics<double>&, double);

}  // namespace tessera::internal::normalization
