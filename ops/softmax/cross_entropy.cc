// The loss of a sample is the sum over its classes of -share * log_softmax(input). Probabilities
// and label smoothing give every class a share, which takes a pass. A label adds to the share of
// one class, which takes a look-up.
//
// The backward pass finds the softmax again while a line is in cache, so nothing is saved for it.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/softmax/class_loss.h"
#include "tessera/ops/softmax/class_loss_gpu.h"
#include "tessera/ops/softmax/cross_entropy.gen.h"
#include "tessera/ops/softmax/entropy_cpu.h"
#include "tessera/ops/softmax/pairwise_sum.h"
#include "tessera/ops/softmax/sweep.h"

namespace tessera::internal {
namespace {

using enum SweepOperands::Slot;

struct Arguments {
  const ClassLoss& loss;
  const Tensor& input;
  const Tensor& target;
  const Tensor& weight;
  double smoothing;
};

// Images whose pixels come in different orders have only a row in common. With few classes, that is
// too little for a block.
Tensor laid_out_like(const Tensor& input, const Tensor& target) {
  constexpr std::int64_t kSmallBlock = 1024;
  const bool has_small_rows = input.dim() >= 4 && input.size(1) * input.size(-1) < kSmallBlock;
  if (!has_small_rows || target.strides() == input.strides()) return target;
  Tensor copy = allocate_like(input, target.options());
  copy_elements(copy, target);
  return copy;
}

template <typename T>
class CrossEntropy {
 public:
  // `output` and `line_values` are as in SweepOperands.
  CrossEntropy(const Arguments& given, const Tensor& output, const Tensor& line_values)
      : loss_(given.loss),
        has_labels_(loss_.labels().defined()),
        is_dense_(!has_labels_ || given.smoothing > 0),
        confidence_(1 - given.smoothing),
        weights_(is_dense_ && given.weight.defined() ? as_contiguous(given.weight, dtype_of<T>())
                                                     : Tensor()),
        shares_{.weights = weights_.defined() ? weights_.data<T>() : nullptr,
                .confidence = static_cast<T>(confidence_),
                .floor = static_cast<T>(given.smoothing / static_cast<double>(loss_.classes()))},
        smoothed_share_(shares_.weights
                            ? double{shares_.floor} * pairwise_sum(shares_.weights, loss_.classes())
                            : given.smoothing),
        probabilities_(has_labels_ ? Tensor() : laid_out_like(given.input, given.target)),
        sweep_({.output = output,
                .input = given.input,
                .other = probabilities_,
                .labels = loss_.labels(),
                .line_values = line_values},
               loss_.class_dim()),
        passes_(*with_isa([](auto isa) { return &entropy_passes_cpu<T>(isa); })) {}

  // Returns false if a sum over classes is not finite, which may be an overflow on the way.
  bool add_terms(LossTerms& terms) const {
    std::atomic<bool> finite = true;
    terms.expect_blocks(sweep_.blocks());
    sweep_.for_each_block([&](SweepBlock<T>& block) {
      alignas(kCacheLineBytes) PerLine<T> largest;
      alignas(kCacheLineBytes) PerLine<T> log_totals;
      alignas(kCacheLineBytes) PerLine<T> dense;
      find_logarithms(block, largest, log_totals);
      if (is_dense_) {
        block.sum(dense, [&](const Panel<T>& panel, T* results) {
          passes_.sum_losses(panel, shares_, largest, log_totals, results);
        });
        if (!std::all_of(dense, dense + block.lines(), [](T x) { return std::isfinite(x); })) {
          finite = false;
        }
      }
      PerLine<double> values;
      if (has_labels_) {
        label_terms(block, largest, log_totals, is_dense_ ? dense : nullptr, values);
      } else {
        std::copy_n(dense, block.lines(), values);
      }
      terms.add(block.index(), block.operand(kLineValues), values, block.lines());
    });
    return finite;
  }

  // grad * (softmax * the sum of the shares - share).
  void write_logit_gradient() const {
    sweep_.for_each_block([&](SweepBlock<T>& block) {
      alignas(kCacheLineBytes) PerLine<T> largest;
      alignas(kCacheLineBytes) PerLine<T> factors;
      alignas(kCacheLineBytes) PerLine<T> grads;
      alignas(kCacheLineBytes) PerLine<T> masses;  // grad times the sum of the shares
      PerLine<T> label_parts;                      // grad times the share of the label
      block.sum_exps(largest, factors);
      sweep_.passes().to_factors(factors, largest, block.lines(), /*safe=*/false);
      if (has_labels_) {
        weigh_labels(block, grads, masses, label_parts);
      } else {
        read_grads(block, grads);
        block.sum(masses, [&](const Panel<T>& panel, T* results) {
          passes_.sum_shares(panel, shares_, results);
        });
        for (std::int64_t i = 0; i < block.lines(); ++i) masses[i] = weigh(grads[i], masses[i]);
      }
      for (std::int64_t i = 0; i < block.lines(); ++i) factors[i] = weigh(masses[i], factors[i]);
      block.rewrite_exps(largest, [&](const Panel<T>& panel) {
        passes_.logit_gradient(panel, shares_, factors, grads);
        if (has_labels_) subtract_at_labels(panel, block.operand(kLabels), label_parts);
      });
    });
  }

  void write_target_gradient() const {
    sweep_.for_each_block([&](SweepBlock<T>& block) {
      alignas(kCacheLineBytes) PerLine<T> largest;
      alignas(kCacheLineBytes) PerLine<T> log_totals;
      alignas(kCacheLineBytes) PerLine<T> grads;
      find_logarithms(block, largest, log_totals);
      read_grads(block, grads);
      block.write([&](const Panel<T>& panel) {
        passes_.target_gradient(panel, shares_, largest, log_totals, grads);
      });
    });
  }

 private:
  void find_logarithms(const SweepBlock<T>& block, T* largest, T* log_totals) const {
    block.sum_exps(largest, log_totals);
    sweep_.passes().to_logarithms(log_totals, largest, block.lines());
  }

  // In double, where the distance between two floats cannot overflow.
  void label_terms(const SweepBlock<T>& block, const T* largest, const T* log_totals,
                   const T* dense, double* terms) const {
    const StridedMatrix& labels = block.operand(kLabels);
    loss_.pick(block.operand(kInput), labels, block.lines(), terms);
    for (std::int64_t i = 0; i < block.lines(); ++i) {
      const std::int64_t label = loss_.label(labels, i);
      // The maximum turns the NaN of inf - inf into zero. Any other NaN is in the total too.
      const double distance = std::max(0.0, largest[i] - terms[i]);
      terms[i] = weigh(confidence_ * loss_.weight(label), distance + log_totals[i]);
      if (dense && label != kIgnored) terms[i] += dense[i];
    }
  }

  void read_grads(const SweepBlock<T>& block, T* grads) const {
    read_per_line(grads, block.operand(kLineValues), block.lines());
    const double scale = 1 / loss_.divisor();
    for (std::int64_t i = 0; i < block.lines(); ++i) grads[i] = static_cast<T>(grads[i] * scale);
  }

  void weigh_labels(const SweepBlock<T>& block, T* grads, T* masses, T* label_parts) const {
    read_per_line(grads, block.operand(kLineValues), block.lines());
    const double scale = 1 / loss_.divisor();
    for (std::int64_t i = 0; i < block.lines(); ++i) {
      const std::int64_t label = loss_.label(block.operand(kLabels), i);
      const double grad = label == kIgnored ? 0 : grads[i] * scale;
      const double label_part = weigh(confidence_ * loss_.weight(label), grad);
      grads[i] = static_cast<T>(grad);
      label_parts[i] = static_cast<T>(label_part);
      masses[i] = static_cast<T>(label_part + weigh(smoothed_share_, grad));
    }
  }

  void subtract_at_labels(const Panel<T>& panel, const StridedMatrix& labels,
                          const T* parts) const {
    const std::int64_t line_step = panel.side_by_side ? 1 : panel.output.stride;
    const std::int64_t class_step = panel.side_by_side ? panel.output.stride : 1;
    for (std::int64_t i = 0; i < panel.lines; ++i) {
      const std::int64_t at = loss_.label(labels, i) - panel.start;
      if (at >= 0 && at < panel.length)
        panel.output.data[i * line_step + at * class_step] -= parts[i];
    }
  }

  const ClassLoss& loss_;
  bool has_labels_;
  bool is_dense_;  // whether every class has a share
  double confidence_;
  Tensor weights_;
  Shares<T> shares_;
  double smoothed_share_;  // the sum of the shares that smoothing gives
  Tensor probabilities_;
  Sweep<T> sweep_;
  const EntropyPasses<T>& passes_;
};

void check_smoothing(double label_smoothing) {
  check(label_smoothing >= 0 && label_smoothing <= 1, "label_smoothing must be in [0, 1], got ",
        label_smoothing);
}

}  // namespace

Tensor cross_entropy_kernel(const Tensor& input, const Tensor& target, const Tensor& weight,
                            std::int64_t ignore_index, Reduction reduction,
                            double label_smoothing) {
  check_smoothing(label_smoothing);
  const ClassLoss loss(input.sizes(), input.options(), target, weight, ignore_index, reduction,
                       /*allow_probabilities=*/true);
  if (input.is_cuda()) return cuda::cross_entropy(loss, {input, target, weight, label_smoothing});
  LossTerms terms(loss);
  if (input.numel() == 0) return terms.finish();
  const Arguments arguments = {loss, input, target, weight, label_smoothing};
  if (loss.result_options().dtype == DType::kFloat64 ||
      !CrossEntropy<float>(arguments, {}, terms.operand()).add_terms(terms)) {
    CrossEntropy<double>(arguments, {}, terms.operand()).add_terms(terms);
  }
  return terms.finish();
}

Tensor cross_entropy_backward_kernel(const Tensor& grad_output, const Tensor& input,
                                     const Tensor& target, const Tensor& weight,
                                     std::int64_t ignore_index, Reduction reduction,
                                     double label_smoothing, bool by_target) {
  check_smoothing(label_smoothing);
  const ClassLoss loss(input.sizes(), input.options(), target, weight, ignore_index, reduction,
                       /*allow_probabilities=*/true);
  const Tensor grads = loss.per_sample(grad_output);
  Tensor result = allocate_like(input, (by_target ? target : input).options());
  if (result.numel() == 0) return result;
  if (result.is_cuda()) {
    cuda::cross_entropy_gradient(result, loss, grad_output,
                                 {input, target, weight, label_smoothing}, by_target);
    return result;
  }
  with_compute_type(loss.result_options().dtype, [&]<typename T>(T) {
    const CrossEntropy<T> entropy({loss, input, target, weight, label_smoothing}, result, grads);
    by_target ? entropy.write_target_gradient() : entropy.write_logit_gradient();
  });
  return result;
}

}  // namespace tessera::internal
