// cross_entropy and its gradients, on lines of logits that teams hold in registers.
//
// A label adds to the share of one class, which takes a look-up. Probabilities and smoothing give
// every class a share, and are called dense here.

#include <algorithm>
#include <limits>

#include "tessera/core/internal/copy.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/softmax/line_sums.h"
#include "tessera/cuda/kernels/softmax/samples.h"
#include "tessera/ops/softmax/class_loss_gpu.h"

namespace tessera::internal::cuda {
namespace {

using functor::weigh;

constexpr const char* kBadLabel =
    "cross_entropy: target must be in [0, {0}) or equal ignore_index, {1}, got {2}";

constexpr Holds holds_of(bool is_dense) {
  return is_dense ? Holds::kSeveralTensors : Holds::kOneTensor;
}

// The tensors have the dtype of the loss.
struct Entropy {
  // The dense share of each class, and zero in a slot without one.
  template <typename Part>
  TESSERA_INLINE typename Part::Values shares(const Part& part) const {
    using V = typename Part::V;
    auto shares = part.each([&](int slot) { return V(part.has(slot) ? floor : 0); });
    if (probabilities != nullptr) {
      const auto p = part.load(static_cast<const typename Part::Element*>(probabilities), 0);
      shares = part.each([&](int slot) { return fma(p[slot], confidence, shares[slot]); });
    }
    return times_weights(part, shares);
  }

  template <typename Part>
  TESSERA_INLINE typename Part::Values times_weights(const Part& part,
                                                     typename Part::Values x) const {
    const auto* const weights = static_cast<const typename Part::Element*>(samples.weights.data);
    if (weights == nullptr) return x;
    part.read_along(weights,
                    [&](int slot, typename Part::V factor) { x[slot] = weigh(factor, x[slot]); });
    return x;
  }

  template <typename Part>
  TESSERA_INLINE typename Part::Values load_logits(const Part& part) const {
    return part.load(static_cast<const typename Part::Element*>(logits.data), -math::kInfinity);
  }

  // `picked` is the logit of the label, and `dense` the loss of the dense shares.
  TESSERA_INLINE LossTerm term(std::int64_t label, double picked, double largest, double log_total,
                               double dense) const {
    if (label == kIgnored) return {samples.takes_part(label) ? dense : 0, 0};
    // The maximum turns the NaN of inf - inf into zero. Any other NaN is in the total too.
    const double distance = ::fmax(0.0, largest - picked);
    const double weight = samples.weight(label);
    return {weighted(confidence * weight, distance + log_total) + dense, weight};
  }

  Samples samples;
  AnyFloats logits;
  const void* probabilities;  // null for labels
  const ExpSum* of_lines;     // null unless the lines are split
  double confidence;
  double floor;  // the share that smoothing gives each class
  bool is_dense;
};

// The blocks take turns at the `blocks` of `cut.config`. With `dense_parts`, the lines are split,
// and this only leaves the dense loss of each part there.
template <typename T, int kLanes, Holds kHolds, bool kDense>
__global__ void __launch_bounds__(kMostTeamThreads, kDense ? 1 : 2)
    find_losses(const __grid_constant__ Cut cut, unsigned blocks,
                const __grid_constant__ Entropy entropy, const __grid_constant__ TermSink sink,
                double* dense_parts) {  // NOLINT(readability-non-const-parameter)
  begin_kernel();
  using D = math::Lane<double>;
  const T* const logits = static_cast<const T*>(entropy.logits.data);
  LossTerm sum = {};
#pragma unroll 1
  for (unsigned block = blockIdx.x; block < blocks; block += gridDim.x) {
    const LinePart<T, kLanes, kHolds, Accepts::kEdges> part(cut, static_cast<int>(block));
    const auto x = entropy.load_logits(part);
    // These two loads follow one another, and the second has until the end.
    const std::int64_t label = entropy.samples.label(part.line());
    const T picked = logits[part.offset_of(label == kIgnored ? 0 : label)];
    const Exponentials exps(part, x, entropy.of_lines);
    const D largest = exps.largest.raw;
    const D log_total = log(exps.checked_total()).raw;
    D dense = 0;
    if constexpr (kDense) {
      const auto shares = entropy.shares(part);
      // In double, where the distance between two floats cannot overflow.
      dense = part.sum([&](int slot) {
        return weigh(D(shares[slot].raw),
                     -functor::log_probability(D(x[slot].raw), largest, log_total));
      });
    }
    if (!part.leads()) continue;
    if (dense_parts != nullptr) {
      dense_parts[part.number()] = dense.raw;
    } else {
      sum = sum + sink.take(part.line(), entropy.term(label, cast<double>(picked), largest.raw,
                                                      log_total.raw, dense.raw));
    }
  }
  if (dense_parts == nullptr) sink.finish(sum);
}

// For lines that are split, or that have no classes. `dense` may be null.
__global__ void __launch_bounds__(kSampleThreads)
    finish_losses(const __grid_constant__ Entropy entropy, TermSink sink, const double* dense) {
  begin_kernel();
  using D = math::Lane<double>;
  give_terms(sink, entropy.samples.lines.count(), [&](std::int64_t sample) {
    const ExpSum exps = entropy.of_lines != nullptr ? entropy.of_lines[sample] : ExpSum{};
    const D log_total = log(functor::checked_total(D(exps.total), D(exps.largest)));
    const std::int64_t label = entropy.samples.label(sample);
    const double picked =
        label == kIgnored ? 0 : entropy.logits.get(entropy.samples.offset(sample, label));
    return entropy.term(label, picked, exps.largest, log_total.raw,
                        dense != nullptr ? dense[sample] : 0);
  });
}

// grad * (softmax * the sum of the shares - share), or -grad * weight * confidence * log_softmax.
template <typename T, int kLanes, Holds kHolds, bool kDense>
__global__ void __launch_bounds__(kMostTeamThreads, kDense ? 1 : 2)
    find_gradients(const __grid_constant__ Cut cut, const __grid_constant__ Entropy entropy,
                   SampleGrads::View grads, bool by_target, LineSum line_sum, T* result) {
  begin_kernel();
  using Part = LinePart<T, kLanes, kHolds, Accepts::kEdges>;
  using V = typename Part::V;
  const Part part(cut);
  // Its loads follow one another, and would each wait behind those of the logits. With 16-bit
  // logits there are no registers to keep it in.
  double given = kIs16BitFloat<T> ? 0 : grads.of(entropy.samples, part.line());
  auto x = entropy.load_logits(part);
  if constexpr (kIs16BitFloat<T>) given = grads.of(entropy.samples, part.line());
  const std::int64_t label = entropy.samples.label(part.line());
  const double grad = entropy.samples.takes_part(label) ? given : 0;
  const V label_part = weighted(entropy.confidence * entropy.samples.weight(label), grad);
  const Exponentials exps(part, x, entropy.of_lines, [&](int slot, V distance, V term) {
    x[slot] = kDense && by_target ? distance : term;
  });

  V mass = label_part;  // grad times the sum of the shares
  typename Part::Values shares = {};
  if constexpr (kDense) {
    if (by_target) {
      const V log_total = log(exps.checked_total());
      const auto factors =
          entropy.times_weights(part, part.each([&](int) { return V(grad * entropy.confidence); }));
      return part.store(result,
                        [&](int slot) { return weigh(factors[slot], log_total - x[slot]); });
    }
    shares = entropy.shares(part);
    V total_share;
    if (!line_sum.find(total_share, part, [&](int slot) { return shares[slot]; })) return;
    mass += select(total_share == 0, 0, weigh(V(grad), total_share));
  }

  const V factor = weigh(mass, reciprocal(exps.checked_total()));
  constexpr std::int64_t kFar = std::numeric_limits<int>::max();
  const auto to_label = static_cast<int>(::max(::min(label - part.first(), kFar), -kFar));
  part.store(result, [&](int slot) {
    V gradient = weigh(factor, x[slot]);
    if constexpr (kDense) gradient -= weigh(shares[slot], V(grad));
    return part.distance(slot) == to_label ? gradient - label_part : gradient;
  });
}

// Calls `f.operator()<T, kLanes, kHolds, kDense>()` for the kernel that suits a call.
template <typename F>
void visit_kernel(const Entropy& entropy, const Cut& cut, const F& f) {
  const auto visit = [&]<bool kDense>() {
    visit_edged_parts<holds_of(kDense)>(entropy.logits.dtype, cut,
                                        [&]<typename T, int kLanes, Holds kHolds>() {
                                          f.template operator()<T, kLanes, kHolds, kDense>();
                                        });
  };
  entropy.is_dense ? visit.template operator()<true>() : visit.template operator()<false>();
}

// The arguments in the dtype of the loss, and in one layout.
class Operands {
 public:
  Operands(const ClassLoss& loss, const EntropyArguments& given)
      : dtype_(loss.result_options().dtype),
        layout_(loss, given.input),
        logits_(layout_.arrange(given.input, dtype_)),
        probabilities_(loss.labels().defined() ? Tensor() : layout_.arrange(given.target, dtype_)),
        weights_(given.weight.defined() ? as_contiguous(given.weight, dtype_) : Tensor()),
        entropy_{.samples = {loss, layout_.lines(), weights_, kBadLabel},
                 .logits = AnyFloats::of(logits_),
                 .probabilities = elements<void>(probabilities_),
                 .of_lines = nullptr,
                 .confidence = 1 - given.smoothing,
                 .floor = given.smoothing / static_cast<double>(loss.classes()),
                 .is_dense = probabilities_.defined() || given.smoothing > 0} {
    if (logits_.numel() == 0) return;
    // A result is new memory, and so is aligned.
    const Holds holds = holds_of(entropy_.is_dense);
    cut_ = entropy_.is_dense && weights_.defined()
               ? Cut(layout_.lines(), holds, {&logits_, &probabilities_, &weights_})
               : Cut::with_edges(layout_.lines(), holds, {&logits_, &probabilities_});
    // Larger blocks have fewer sums to merge, and can each count more labels.
    cut_.fill_blocks(
        std::clamp<std::int64_t>(blocks_for(loss.samples(), SampleGrads::kLabelsPerThread),
                                 Teams::kBlockThreads, kMostTeamThreads));
    of_lines_ = sum_split_exps(cut_, logits_);
    entropy_.of_lines = of_lines_.data();
  }

  const Cut& cut() const { return cut_; }
  const Entropy& entropy() const { return entropy_; }
  Tensor room_like(const Tensor& result) const { return layout_.room_like(result, dtype_); }

 private:
  DType dtype_;
  ScoreLayout layout_;
  Tensor logits_;
  Tensor probabilities_;
  Tensor weights_;
  Entropy entropy_;
  Cut cut_;
  Handover<ExpSum> of_lines_;
};

}  // namespace

Tensor cross_entropy(const ClassLoss& loss, const EntropyArguments& given) {
  const Operands operands(loss, given);
  const Cut& cut = operands.cut();
  const Entropy& entropy = operands.entropy();
  const Device device = given.input.device();
  const auto sweep = [&](const TermSink& sink, double* dense_parts) {
    const LaunchConfig whole = cut.config(device);
    visit_kernel(entropy, cut, [&]<typename T, int kLanes, Holds kHolds, bool kDense>() {
      launch(find_losses<T, kLanes, kHolds, kDense>, resident_blocks(whole), cut,
             static_cast<unsigned>(whole.blocks.x), entropy, sink, dense_parts);
    });
  };
  if (given.input.numel() > 0 && !cut.is_split()) {
    return collect_loss(loss, resident_blocks(cut.config(device)).blocks.x,
                        [&](const TermSink& sink) { sweep(sink, nullptr); });
  }

  Handover<double> dense;
  if (cut.is_split() && entropy.is_dense) {
    const Handover<double> parts(cut.lines.count() * cut.parts.divisor(), device);
    sweep({}, parts.data());
    dense = add_parts(cut, parts, device);
  }
  const LaunchConfig config = sample_config(loss.samples(), device);
  return collect_loss(loss, config.blocks.x, [&](const TermSink& sink) {
    launch(finish_losses, config, entropy, sink, dense.data());
  });
}

void cross_entropy_gradient(const Tensor& result, const ClassLoss& loss, const Tensor& grad_output,
                            const EntropyArguments& given, bool by_target) {
  const Operands operands(loss, given);
  const Entropy& entropy = operands.entropy();
  const SampleGrads grads(loss, entropy.samples, grad_output,
                          operands.cut().config(result.device()));
  const Tensor gradient = operands.room_like(result);
  const auto sweep = [&](const Cut& cut, LineSum line_sum) {
    visit_kernel(entropy, cut, [&]<typename T, int kLanes, Holds kHolds, bool kDense>() {
      launch(find_gradients<T, kLanes, kHolds, kDense>, cut.config(result.device()), cut, entropy,
             grads.view(), by_target, line_sum, elements<T>(gradient));
    });
  };
  if (entropy.is_dense && !by_target) {
    run_with_line_sum(operands.cut(), result.device(), sweep);
  } else {
    sweep(operands.cut(), {});
  }
  if (!gradient.is_same(result)) copy_elements(result, gradient);
}

}  // namespace tessera::internal::cuda
