// The first pass over a panel only reads, and would wait for memory with nothing to compute. So the
// pass that has the most to do prefetches the next panel.

#include "tessera/ops/softmax/passes_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/softmax/panel_cpu.h"
#include "tessera/ops/softmax/terms.h"

namespace tessera::internal {
namespace {

using math::Vec;

template <typename T>
[[gnu::flatten]] void largest(Panel<T> panel, T* results) {
  fold_lines<LargestFold>(panel, results, [&](auto at) { return at.load(panel.input); });
}

// A prefetch might move out of a branch, so whether there is an output is a constant.
template <bool kFinite, bool kStores, typename T>
[[gnu::flatten, gnu::noinline]] TESSERA_INTERLEAVING void sum_exps_of(Panel<T> panel,
                                                                      const T* largest,
                                                                      T* results) {
  const auto exponential = [&](auto at) {
    const Vec<T> x = at.load(panel.input);
    const Vec<T> top = at.of_line(largest);
    return exp_nonpositive(kFinite ? x - top : functor::below_largest(x, top));
  };
  const auto keep = [&](auto at, [[maybe_unused]] Vec<T> e) {
    at.prefetch(panel.input);
    if constexpr (kStores) {
      at.prefetch(panel.output);
      at.store(panel.output, e);
    }
  };
  fold_lines<SumFold>(panel, results, chained(exponential, keep));
}

// This pass is bound by arithmetic, so it minds infinities only where there are some.
template <typename T>
void sum_exps(Panel<T> panel, const T* largest, T* results) {
  constexpr int kLanes = Vec<T>::kLanes;
  const bool stores = panel.output.data != nullptr;
  for (std::int64_t i = 0; i < panel.lines; i += kLanes) {
    const std::int64_t count = panel.lines - i < kLanes ? panel.lines - i : kLanes;
    if (any(is_inf(Vec<T>::load(largest + i, count)))) {
      return (stores ? sum_exps_of<false, true, T> : sum_exps_of<false, false, T>)(panel, largest,
                                                                                   results);
    }
  }
  (stores ? sum_exps_of<true, true, T> : sum_exps_of<true, false, T>)(panel, largest, results);
}

template <typename T>
[[gnu::flatten]] void sum(Panel<T> panel, T* results) {
  fold_lines<SumFold>(panel, results, [&](auto at) { return at.load(panel.input); });
}

template <typename T>
[[gnu::flatten]] void sum_products(Panel<T> panel, T* results) {
  fold_lines<SumFold>(panel, results, [&](auto at) {
    return functor::weigh(at.load(panel.other), at.load(panel.input));
  });
}

template <typename T>
void to_factors(T* totals, const T* largest, std::int64_t lines, bool safe) {
  for (std::int64_t i = 0; i < lines; i += Vec<T>::kLanes) {
    const auto total = Vec<T>::load(totals + i);
    const auto top = Vec<T>::load(largest + i);
    reciprocal(safe ? functor::safe_total(total, top) : functor::checked_total(total, top))
        .store(totals + i);
  }
}

template <typename T>
void to_logarithms(T* totals, const T* largest, std::int64_t lines) {
  for (std::int64_t i = 0; i < lines; i += Vec<T>::kLanes) {
    log(functor::checked_total(Vec<T>::load(totals + i), Vec<T>::load(largest + i)))
        .store(totals + i);
  }
}

template <typename T>
[[gnu::flatten]] void scale(Panel<T> panel, const T* factors) {
  for_each_vector(
      panel, [&](auto at) { at.store_result(panel, at.load(panel.output) * at.of_line(factors)); });
}

template <typename T>
[[gnu::flatten]] void log_softmax(Panel<T> panel, const T* largest, const T* log_totals) {
  for_each_vector(panel, [&](auto at) {
    at.store_result(panel, functor::log_probability(at.load(panel.input), at.of_line(largest),
                                                    at.of_line(log_totals)));
  });
}

template <typename T>
[[gnu::flatten]] void softmax_gradient(Panel<T> panel, const T* product_sums) {
  for_each_vector(panel, [&](auto at) {
    at.prefetch(panel.input);
    at.prefetch(panel.other);
    at.prefetch(panel.output);
    at.store_result(panel, functor::softmax_gradient(at.load(panel.input), at.load(panel.other),
                                                     at.of_line(product_sums)));
  });
}

template <typename T>
[[gnu::flatten]] TESSERA_INTERLEAVING void log_softmax_gradient(Panel<T> panel, const T* sums) {
  const auto gradient = [&](auto at) {
    return functor::log_softmax_gradient(at.load(panel.input), at.load(panel.other),
                                         at.of_line(sums));
  };
  for_each_vector(panel, chained(gradient, [&](auto at, Vec<T> x) {
                    at.prefetch(panel.input);
                    at.prefetch(panel.other);
                    at.prefetch(panel.output);
                    at.store_result(panel, x);
                  }));
}

template <typename T>
constexpr SoftmaxPasses<T> kPasses = {.largest = largest<T>,
                                      .sum_exps = sum_exps<T>,
                                      .sum = sum<T>,
                                      .sum_products = sum_products<T>,
                                      .to_factors = to_factors<T>,
                                      .to_logarithms = to_logarithms<T>,
                                      .scale = scale<T>,
                                      .log_softmax = log_softmax<T>,
                                      .softmax_gradient = softmax_gradient<T>,
                                      .log_softmax_gradient = log_softmax_gradient<T>};

}  // namespace

template <typename T, typename Isa>
const SoftmaxPasses<T>& softmax_passes_cpu(Isa) {
  return kPasses<T>;
}

template const SoftmaxPasses<float>& softmax_passes_cpu(ThisIsa);
template const SoftmaxPasses<double>& softmax_passes_cpu(ThisIsa);

}  // namespace tessera::internal
