// The passes over a panel that softmax, log_softmax and their gradients are made of. Plain pointers
// are arrays with an element per line.

#pragma once

#include <cstdint>

#include "tessera/ops/softmax/panel.h"

namespace tessera::internal {

template <typename T>
struct SoftmaxPasses {
  // These fold each line into `results`.
  void (*largest)(Panel<T> panel, T* results);
  // Of exp(input - largest), which also goes to `output` if there is one.
  void (*sum_exps)(Panel<T> panel, const T* largest, T* results);
  void (*sum)(Panel<T> panel, T* results);
  // Of input * other.
  void (*sum_products)(Panel<T> panel, T* results);

  // These turn the results of `sum_exps` into what normalises a line, in place. If `safe`, a line
  // of only -inf gets a factor of zero.
  void (*to_factors)(T* totals, const T* largest, std::int64_t lines, bool safe);
  void (*to_logarithms)(T* totals, const T* largest, std::int64_t lines);

  // These write `output`. For a gradient, `input` is the incoming one and `other` the result.
  void (*scale)(Panel<T> panel, const T* factors);
  void (*log_softmax)(Panel<T> panel, const T* largest, const T* log_totals);
  void (*softmax_gradient)(Panel<T> panel, const T* product_sums);
  void (*log_softmax_gradient)(Panel<T> panel, const T* sums);
};

template <typename T, typename Isa>
const SoftmaxPasses<T>& softmax_passes_cpu(Isa);

}  // namespace tessera::internal
