// Which elements a normalisation takes its statistics over.
//
// The input is seen as [samples, groups, channels, positions], and a weight or a bias as
// [groups, channels]. The elements that share their statistics are a set.

#pragma once

#include <cstdint>

#include "tessera/core/list.h"

namespace tessera::internal::normalization {

enum class Method : std::uint8_t {
  kBatch,    // a set is a group, of one channel, in all samples
  kRunning,  // the same, but the statistics are given
  kGroup,    // a set is a group in one sample
  kLayer,    // the same, for an input that has no dimension of channels
  kRms,      // the same, but the mean is taken to be zero
  kUnit,     // a set is the channels at one position of one sample, and is divided by its length
};

// The rows of the saved statistics, which have a column per set. frame.h explains the first four.
// The feedback is the share that each element has in the statistics: 1 / n in a mean of n, 1 in a
// length, and 0 if they are constants. It is saved only where it differs from set to set.
enum Statistic : std::uint8_t { kScale, kPivot, kGain, kShift, kFeedback, kStatistics };

struct Grouping {
  // From the arguments of `standardize`.
  Grouping(std::int64_t method_number, IntList shape)
      : method(static_cast<Method>(method_number)),
        samples(shape[0]),
        groups(shape[1]),
        channels(shape[2]),
        positions(shape[3]) {}

  bool pools_samples() const { return method == Method::kBatch || method == Method::kRunning; }
  bool has_channel_dim() const { return pools_samples() || method == Method::kGroup; }
  bool centres() const { return method != Method::kRms && method != Method::kUnit; }

  bool saves_feedback() const { return method == Method::kUnit; }
  std::int64_t saved_statistics() const { return saves_feedback() ? kStatistics : kFeedback; }

  // That of every set, unless `saves_feedback`.
  double shared_feedback() const {
    return method == Method::kRunning ? 0 : 1 / static_cast<double>(set_size());
  }

  std::int64_t sets() const {
    if (pools_samples()) return groups;
    return samples * (method == Method::kUnit ? positions : groups);
  }

  std::int64_t set_size() const {
    if (pools_samples()) return samples * positions;
    return method == Method::kUnit ? channels : channels * positions;
  }

  Method method;
  std::int64_t samples;
  std::int64_t groups;
  std::int64_t channels;  // in one group
  std::int64_t positions;
};

constexpr std::int64_t number_of(Method method) { return static_cast<std::int64_t>(method); }

}  // namespace tessera::internal::normalization
