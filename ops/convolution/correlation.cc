#include "tessera/ops/convolution/correlation.h"

#include <algorithm>

#include "tessera/core/internal/shape.h"

namespace tessera::internal::conv {
namespace {

Image image_of(const Tensor& tensor) {
  return {.data = tensor.data_ptr(),
          .dtype = tensor.dtype(),
          .batch_stride = tensor.stride(0),
          .channel_stride = tensor.stride(1),
          .sizes = {1, 1, 1},
          .strides = {0, 0, 1}};
}

Axis forward_axis(const Window<std::int64_t>& window, std::int64_t outputs, std::int64_t kernel,
                  std::int64_t weight_stride) {
  Axis axis = {.count = outputs, .step = outputs == 1 ? 1 : window.stride, .taps = {}};
  for (std::int64_t t = 0; t < kernel; ++t) {
    axis.taps.push_back({.offset = window.offset(t), .weight = t * weight_stride});
  }
  return axis;
}

Axis transposed_axis(const Window<std::int64_t>& window, std::int64_t outputs, std::int64_t kernel,
                     std::int64_t weight_stride) {
  const std::int64_t phases = std::min(window.stride, outputs);
  Axis axis = {.count = ceil_div(outputs, phases), .phases = phases, .taps = {}};
  for (std::int64_t t = 0; t < kernel; ++t) {
    if (window.phase(t) >= phases) continue;
    axis.taps.push_back({.offset = window.transposed_offset(t),
                         .phase = window.phase(t),
                         .weight = t * weight_stride});
  }
  std::ranges::sort(axis.taps, {}, [](const Tap& tap) { return std::pair(tap.phase, tap.offset); });
  return axis;
}

}  // namespace

Interval<std::int64_t> Axis::taps_of(std::int64_t phase) const {
  const auto found = std::ranges::equal_range(taps, phase, {}, &Tap::phase);
  return {found.begin() - taps.begin(), found.end() - taps.begin()};
}

std::vector<Interval<std::int64_t>> Axis::stretches(std::int64_t size) const {
  std::vector<std::int64_t> cuts = {0, count};
  for (const Tap& tap : taps) {
    const auto [begin, end] = reach(tap, size);
    cuts.insert(cuts.end(), {begin, end});
  }
  std::ranges::sort(cuts);
  std::vector<Interval<std::int64_t>> result;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i - 1] < cuts[i]) result.push_back({cuts[i - 1], cuts[i]});
  }
  return result;
}

Axis Axis::part(Interval<std::int64_t> stretch, std::int64_t size) const {
  Axis result = {.first = first + stretch.begin,
                 .count = stretch.size(),
                 .step = step,
                 .phases = phases,
                 .taps = {}};
  for (const Tap& tap : taps) {
    if (result.reach(tap, size).size() > 0) result.taps.push_back(tap);
  }
  return result;
}

bool Correlation::reads_padding() const {
  for (int a = 0; a < kAxes; ++a) {
    for (const Tap& tap : axes[a].taps) {
      if (axes[a].reach(tap, input.sizes[a]).size() < axes[a].count) return true;
    }
  }
  return false;
}

Correlation make_correlation(const Tensor& input, const Tensor& weight, const Tensor& output,
                             const Geometry& geometry) {
  Correlation result = {
      .dtype = compute_dtype(input.dtype()),
      .batch = input.size(0),
      .groups = geometry.groups,
      .rows = output.size(1) / geometry.groups,
      .channels = input.size(1) / geometry.groups,
      .input = image_of(input),
      .output = image_of(output),
      .weights = {.data = weight.data_ptr(),
                  .dtype = weight.dtype(),
                  .group_stride = weight.size(0) / geometry.groups * weight.stride(0),
                  .row_stride = weight.stride(geometry.transposed ? 1 : 0),
                  .channel_stride = weight.stride(geometry.transposed ? 0 : 1)},
      .axes = {}};
  // Dimensions along which nothing happens are left out, so that vectors run along a real one.
  int a = kX;
  for (std::int64_t d = input.dim() - 1; d >= 2; --d) {
    const Window<std::int64_t> window = {.stride = geometry.stride[d - 2],
                                         .padding = geometry.padding[d - 2],
                                         .dilation = geometry.dilation[d - 2]};
    if (input.size(d) == 1 && output.size(d) == 1 && weight.size(d) == 1 && window.padding == 0) {
      continue;
    }
    result.input.sizes[a] = input.size(d);
    result.input.strides[a] = input.stride(d);
    result.output.sizes[a] = output.size(d);
    result.output.strides[a] = output.stride(d);
    result.axes[a--] = (geometry.transposed ? transposed_axis : forward_axis)(
        window, output.size(d), weight.size(d), weight.stride(d));
  }
  return result;
}

}  // namespace tessera::internal::conv
