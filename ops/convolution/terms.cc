#include "tessera/ops/convolution/terms.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal::conv {

Terms::Terms(const Correlation& problem, const Staging& staging)
    : problem_(problem),
      channels_inside_(problem.channels > 1 &&
                       (problem.weights.channel_stride == 1 ||
                        (problem.weights.row_stride == 1 && problem.rows > 1))),
      weights_(problem.weights) {
  const auto& [z, y, x] = problem.axes;
  offsets_.resize(problem.channels * problem.taps());
  for (std::int64_t number = 0; number < problem.phases(); ++number) {
    const auto phase = problem.phase(number);
    add_phase(staging, z.taps_of(phase[kZ]), y.taps_of(phase[kY]), x.taps_of(phase[kX]));
  }
  const bool in_place = std::ranges::all_of(taps_, [&](const TapTerms& tap) {
    return tap.weight == tap.first &&
           (problem.channels == 1 || tap.channel_stride == weights_.channel_stride);
  });
  if (!in_place) pack_weights();
}

void Terms::add_phase(const Staging& staging, Interval<std::int64_t> z, Interval<std::int64_t> y,
                      Interval<std::int64_t> x) {
  const std::int64_t channels = problem_.channels;
  const std::int64_t taps = z.size() * y.size() * x.size();
  for (std::int64_t t = 0; t < taps; ++t) {
    const TapIndex index = {z.begin + t / x.size() / y.size(), y.begin + t / x.size() % y.size(),
                            x.begin + t % x.size()};
    const TapTerms tap = {.weight = problem_.weight_of(index),
                          .first = starts_.back() + (channels_inside_ ? t * channels : t),
                          .channel_stride = channels_inside_ ? 1 : taps};
    const std::int64_t offset = staging.tap_offset(index);
    for (std::int64_t c = 0; c < channels; ++c) {
      offsets_[tap.first + c * tap.channel_stride] = offset + c * staging.channel_stride();
    }
    taps_.push_back(tap);
  }
  starts_.push_back(starts_.back() + taps * channels);
}

// A few rows and channels at a time, which use whole cache lines in any order of dimensions.
template <std::size_t kBytes>
void Terms::pack_rows(std::int64_t group, Interval<std::int64_t> rows) const {
  constexpr std::int64_t kChannels = 16;
  using Element = std::array<std::byte, kBytes>;
  const Weights source = problem_.weights;
  for (std::int64_t first = 0; first < problem_.channels; first += kChannels) {
    const std::int64_t count = std::min(kChannels, problem_.channels - first);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (const TapTerms tap : taps_) {
        const auto* const from = static_cast<const Element*>(source.data) +
                                 group * source.group_stride + row * source.row_stride +
                                 first * source.channel_stride + tap.weight;
        auto* const to = packed_->as<Element>() + group * weights_.group_stride +
                         row * weights_.row_stride + tap.first + first * tap.channel_stride;
#pragma GCC unroll 4
        for (std::int64_t c = 0; c < count; ++c) {
          to[c * tap.channel_stride] = from[c * source.channel_stride];
        }
      }
    }
  }
}

// The weights of one tap are a matrix with a stride of 1.
void Terms::pack_matrices(std::int64_t group, Interval<std::int64_t> rows) const {
  const Weights& source = problem_.weights;
  const StridedMatrix from = {
      .data = advance(source.data, source.dtype, group * source.group_stride),
      .dtype = source.dtype,
      .row_stride = source.row_stride,
      .col_stride = source.channel_stride};
  const StridedMatrix to = row_major(weights_.data, source.dtype, weights_.row_stride)
                               .from(group * problem_.rows + rows.begin, 0);
  for (const TapTerms& tap : taps_) {
    copy_matrix(to.moved(tap.first), from.from(rows.begin, 0).moved(tap.weight), rows.size(),
                problem_.channels);
  }
}

void Terms::pack_weights() {
  constexpr std::int64_t kRows = 16;
  const std::int64_t depth = std::ssize(offsets_);
  packed_.emplace(problem_.groups * problem_.rows * depth * size_of(problem_.dtype));
  weights_.data = packed_->as<void>();
  weights_.group_stride = problem_.rows * depth;
  weights_.row_stride = depth;
  const std::int64_t blocks = ceil_div(problem_.rows, kRows);
  const std::int64_t grain = grain_for(std::min(kRows, problem_.rows) * depth);
  parallel_for(problem_.groups * blocks, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const Interval rows = {i % blocks * kRows, std::min((i % blocks + 1) * kRows, problem_.rows)};
      if (channels_inside_ && std::min(problem_.rows, problem_.channels) >= kRows) {
        pack_matrices(i / blocks, rows);
      } else if (size_of(problem_.dtype) == 4) {
        pack_rows<4>(i / blocks, rows);
      } else {
        pack_rows<8>(i / blocks, rows);
      }
    }
  });
}

}  // namespace tessera::internal::conv
