// The passes of cross_entropy that involve every class of a line. Plain pointers are arrays with an
// element per line, and `input` holds the logits.

#pragma once

#include "tessera/ops/softmax/panel.h"

namespace tessera::internal {

// The share of class c in a loss is weights[c] * (confidence * p[c] + floor), where p is the
// panel's `other`. Absent weights are one, and absent probabilities zero.
template <typename T>
struct Shares {
  const T* weights;
  T confidence;
  T floor;
};

template <typename T>
struct EntropyPasses {
  // These fold each line into `results`.
  void (*sum_shares)(Panel<T> panel, Shares<T> shares, T* results);
  // Of -share * log_softmax(input).
  void (*sum_losses)(Panel<T> panel, Shares<T> shares, const T* largest, const T* log_totals,
                     T* results);

  // output = factor * output - grad * share.
  void (*logit_gradient)(Panel<T> panel, Shares<T> shares, const T* factors, const T* grads);
  // output = -grad * weight * confidence * log_softmax(input).
  void (*target_gradient)(Panel<T> panel, Shares<T> shares, const T* largest, const T* log_totals,
                          const T* grads);
};

template <typename T, typename Isa>
const EntropyPasses<T>& entropy_passes_cpu(Isa);

}  // namespace tessera::internal
