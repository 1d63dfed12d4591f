// LaneWindows: part of a table, rearranged for a short filter along a row.
//
// Unless a row shrinks much, the first taps of one vector of results all lie within one or two
// vectors of the source, their window. A load and a permute put them in place, and for each further
// tap the same permute serves a load one pixel further on.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/tensor.h"
#include "tessera/ops/resize/axis_table.h"
#include "tessera/ops/resize/pass_cpu.h"

namespace tessera::internal::resize {

class LaneWindows {
 public:
  // For the rows `target` of `table`, which use only the pixels `source`, and for the vectors of
  // the instruction set in use. Returns nothing if some taps do not fit their window.
  static std::optional<LaneWindows> make(const AxisTable& table, Span source, Span target,
                                         std::int64_t channels);

  const Windows& get() const { return windows_; }

 private:
  LaneWindows() = default;

  template <typename T, typename Index>
  bool fill(const AxisTable& table, Span source, Span target, std::int64_t lanes);

  Tensor starts_;
  Tensor vectors_;
  Windows windows_{};
};

}  // namespace tessera::internal::resize
