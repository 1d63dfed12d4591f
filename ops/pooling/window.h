// The arithmetic of a pooling along one axis: which elements each window holds. Every back end,
// forward and backward, takes its numbers from here.
//
//   const Span taps = taps_of(axis, j);
//   for (t < taps.count) result[j] = fold(result[j], input[taps.first + t * axis.dilation]);

#pragma once

#include <cstdint>

namespace tessera::internal::pooling {

struct Axis {
  std::int64_t size = 1;     // of the input
  std::int64_t windows = 1;  // the size of the result
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
};

struct Span {
  std::int64_t first;
  std::int64_t count;
};

// From the first tap of a window to its last, both included.
[[gnu::always_inline]] constexpr std::int64_t reach(const Axis& axis) {
  return (axis.kernel - 1) * axis.dilation + 1;
}

// Where the first tap of window `j` lies, which may be in the padding.
[[gnu::always_inline]] constexpr std::int64_t start_of(const Axis& axis, std::int64_t j) {
  return j * axis.stride - axis.padding;
}

// The windows that fit the padded axis. With `ceil_mode`, the last may stick out of it, as long as
// it starts before the end of the input.
constexpr std::int64_t count_windows(const Axis& axis, bool ceil_mode) {
  const std::int64_t room =
      axis.size + 2 * axis.padding - reach(axis) + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) return 0;
  const std::int64_t last = room / axis.stride;
  return ceil_mode && start_of(axis, last) >= axis.size ? last : last + 1;
}

// The taps of window `j` that lie in the input. They are `dilation` apart.
constexpr Span taps_of(const Axis& axis, std::int64_t j) {
  const std::int64_t start = start_of(axis, j);
  const std::int64_t before = start >= 0 ? 0 : (axis.dilation - 1 - start) / axis.dilation;
  const std::int64_t end = start + reach(axis) <= axis.size
                               ? axis.kernel
                               : (axis.size - start + axis.dilation - 1) / axis.dilation;
  return {.first = start + before * axis.dilation, .count = end - before};
}

// The windows that reach over any of the elements `part`.
constexpr Span windows_over(const Axis& axis, Span part) {
  const std::int64_t beyond = part.first + axis.padding - reach(axis);
  const std::int64_t first = beyond < 0 ? 0 : beyond / axis.stride + 1;
  const std::int64_t end = (part.first + part.count - 1 + axis.padding) / axis.stride + 1;
  const std::int64_t count = (end < axis.windows ? end : axis.windows) - first;
  return {.first = first, .count = count > 0 ? count : 0};
}

// This axis's factor in the divisor of an average. What sticks out of the padding never counts.
constexpr std::int64_t averaged_count(const Axis& axis, std::int64_t j, bool count_include_pad) {
  const std::int64_t margin = count_include_pad ? axis.padding : 0;
  const std::int64_t start = start_of(axis, j);
  const std::int64_t end = start + axis.kernel;
  return (end < axis.size + margin ? end : axis.size + margin) -
         (start > -margin ? start : -margin);
}

}  // namespace tessera::internal::pooling
