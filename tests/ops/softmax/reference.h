// The operators of this family, from their definitions.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/ops/enums/reduction.h"
#include "tessera/tests/harness/array.h"

namespace tessera::harness {

Array plain_log_softmax(const Array& x, std::int64_t dim);
Array plain_softmax(const Array& x, std::int64_t dim);

// The gradients for an incoming `grad`, given the result `y`.
Array plain_softmax_backward(const Array& grad, const Array& y, std::int64_t dim);
Array plain_log_softmax_backward(const Array& grad, const Array& y, std::int64_t dim);

struct PlainLoss {
  Array target;
  std::optional<Array> weight = std::nullopt;
  std::int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
  Real smoothing = 0;

  Array of(const Array& log_probabilities) const;

  // By the log-probabilities.
  Array gradient(const Array& grad, const Array& log_probabilities) const;
};

}  // namespace tessera::harness
