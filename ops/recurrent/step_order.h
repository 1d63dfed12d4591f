// The steps of a packed sequence. Its rows hold step 0 of every sequence, then step 1 of those that
// have one, and so on. The longest sequences come first, so a step works on the first rows of the
// state, and the others keep theirs.

#pragma once

#include <cstdint>

#include "tessera/core/list.h"

namespace tessera::internal {

struct StepOrder {
  StepOrder reversed() const { return {rows, batch, batch_sizes, !reverse}; }

  // Calls `visit(first_row, count)` for each step.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (std::int64_t done = 0, step = 0; done < rows; ++step) {
      const std::int64_t t = reverse ? std::ssize(batch_sizes) - 1 - step : step;
      const std::int64_t count = batch_sizes.empty() ? batch : batch_sizes[t];
      visit(reverse ? rows - done - count : done, count);
      done += count;
    }
  }

  std::int64_t rows;
  std::int64_t batch;
  IntList batch_sizes;  // the rows of each step; empty if each has the whole batch
  bool reverse;
};

}  // namespace tessera::internal
