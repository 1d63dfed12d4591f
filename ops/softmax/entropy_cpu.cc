#include "tessera/ops/softmax/entropy_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/softmax/panel_cpu.h"
#include "tessera/ops/softmax/terms.h"

namespace tessera::internal {
namespace {

using functor::weigh;
using math::Vec;

template <typename T>
TESSERA_INLINE Vec<T> weighted(const Panel<T>& panel, const T* weights, auto at, Vec<T> x) {
  return weights ? weigh(at.of_position(weights + panel.start), x) : x;
}

template <typename T>
TESSERA_INLINE Vec<T> share(const Panel<T>& panel, const Shares<T>& shares, auto at) {
  Vec<T> smoothed = shares.floor;
  if (panel.other.data) smoothed = fma(at.load(panel.other), shares.confidence, smoothed);
  return weighted(panel, shares.weights, at, smoothed);
}

template <typename T>
TESSERA_INLINE Vec<T> surprise(const Panel<T>& panel, const T* largest, const T* log_totals,
                               auto at) {
  return -functor::log_probability(at.load(panel.input), at.of_line(largest),
                                   at.of_line(log_totals));
}

template <typename T>
[[gnu::flatten]] void sum_shares(Panel<T> panel, Shares<T> shares, T* results) {
  fold_lines<SumFold>(panel, results, [&](auto at) { return share(panel, shares, at); });
}

template <typename T>
[[gnu::flatten]] void sum_losses(Panel<T> panel, Shares<T> shares, const T* largest,
                                 const T* log_totals, T* results) {
  fold_lines<SumFold>(panel, results, [&](auto at) {
    return weigh(share(panel, shares, at), surprise(panel, largest, log_totals, at));
  });
}

template <typename T>
[[gnu::flatten]] void logit_gradient(Panel<T> panel, Shares<T> shares, const T* factors,
                                     const T* grads) {
  for_each_vector(panel, [&](auto at) {
    at.store(panel.output, weigh(at.of_line(factors), at.load(panel.output)) -
                               weigh(share(panel, shares, at), at.of_line(grads)));
  });
}

template <typename T>
[[gnu::flatten]] void target_gradient(Panel<T> panel, Shares<T> shares, const T* largest,
                                      const T* log_totals, const T* grads) {
  for_each_vector(panel, [&](auto at) {
    const Vec<T> factor =
        weighted(panel, shares.weights, at, at.of_line(grads) * shares.confidence);
    at.store(panel.output, weigh(factor, surprise(panel, largest, log_totals, at)));
  });
}

template <typename T>
constexpr EntropyPasses<T> kPasses = {.sum_shares = sum_shares<T>,
                                      .sum_losses = sum_losses<T>,
                                      .logit_gradient = logit_gradient<T>,
                                      .target_gradient = target_gradient<T>};

}  // namespace

template <typename T, typename Isa>
const EntropyPasses<T>& entropy_passes_cpu(Isa) {
  return kPasses<T>;
}

template const EntropyPasses<float>& entropy_passes_cpu(ThisIsa);
template const EntropyPasses<double>& entropy_passes_cpu(ThisIsa);

}  // namespace tessera::internal
