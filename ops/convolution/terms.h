// The terms of an output element, for each phase in turn: where each is in the staged image, and
// its weight in each row. The weights are used in place if that order is theirs in memory.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/ops/convolution/staging.h"

namespace tessera::internal::conv {

class Terms {
 public:
  Terms(const Correlation& problem, const Staging& staging);

  Interval<std::int64_t> of_phase(std::int64_t phase) const {
    return {starts_[phase], starts_[phase + 1]};
  }
  const std::int64_t* offsets() const { return offsets_.data(); }
  const Weights& weights() const { return weights_; }

 private:
  // One tap's terms: that of channel c is number `first + c * channel_stride`.
  struct TapTerms {
    std::int64_t weight;
    std::int64_t first;
    std::int64_t channel_stride;
  };

  void add_phase(const Staging& staging, Interval<std::int64_t> z, Interval<std::int64_t> y,
                 Interval<std::int64_t> x);
  template <std::size_t kBytes>
  void pack_rows(std::int64_t group, Interval<std::int64_t> rows) const;
  void pack_matrices(std::int64_t group, Interval<std::int64_t> rows) const;
  void pack_weights();

  const Correlation& problem_;
  bool channels_inside_;  // as in channels-last weights
  std::vector<std::int64_t> offsets_;
  DimVector starts_ = {0};
  absl::InlinedVector<TapTerms, 9> taps_;
  Weights weights_;
  std::optional<Scratch> packed_;
};

}  // namespace tessera::internal::conv
