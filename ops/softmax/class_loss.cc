#include "tessera/ops/softmax/class_loss.h"

#include <span>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/softmax/pairwise_sum.h"

namespace tessera::internal {
namespace {

DimVector sample_sizes(IntList sizes) {
  DimVector result = to_dims(sizes);
  result.erase(result.begin() + class_dim_of(sizes));
  return result;
}

// A view of `samples` that has the shape of `sizes` with a single class. A single element is
// repeated.
Tensor with_class_dim(const Tensor& samples, IntList sizes) {
  const std::int64_t dim = class_dim_of(sizes);
  DimVector shape = to_dims(sizes);
  shape[dim] = 1;
  DimVector strides =
      samples.numel() == 1 ? DimVector(sizes.size() - 1) : to_dims(samples.strides());
  strides.insert(strides.begin() + dim, 0);
  return make_alias(samples, shape, strides, samples.storage_offset());
}

}  // namespace

ClassLoss::ClassLoss(IntList sizes, TensorOptions options, const Tensor& target,
                     const Tensor& weight, std::int64_t ignore_index, Reduction reduction,
                     bool allow_probabilities)
    : sizes_(sizes), options_(options), ignore_index_(ignore_index), reduction_(reduction) {
  check(is_floating_point(options.dtype), "input must be floating point, got ", options.dtype);
  check(!sizes.empty(), "input must have shape [C] or [N, C, ...], got ", sizes);
  check(reduction != Reduction::kBatchmean, "reduction must be none, mean or sum, got batchmean");
  check(!weight.defined() || (weight.dim() == 1 && weight.numel() == classes()),
        "weight must have shape [", classes(), "] (the classes of input), got ",
        weight.defined() ? weight.sizes() : IntList());
  samples_ = checked_numel(sample_sizes(sizes));

  if (allow_probabilities && target.is_floating_point()) {
    check(target.sizes() == sizes, "a target of probabilities must have the shape of input, ",
          sizes, ", got ", target.sizes());
    check(ignore_index < 0, "ignore_index must be negative for a target of probabilities, got ",
          ignore_index);
    options_.dtype = promote_types(options_.dtype, target.dtype());
    if (weight.defined()) options_.dtype = promote_types(options_.dtype, weight.dtype());
    // As in PyTorch, the mean of an input without classes is NaN.
    if (reduction == Reduction::kMean)
      divisor_ = classes() == 0 ? 0 : static_cast<double>(samples_);
    return;
  }

  check_labels(target);
  labels_ = with_class_dim(as_contiguous(target, DType::kInt64), sizes);
  if (weight.defined()) {
    check(weight.dtype() == options.dtype, "weight must have the dtype of input, ", options.dtype,
          ", got ", weight.dtype());
  }
  if (labels_.is_cuda()) return;
  if (weight.defined()) weights_ = weight.to_vector<double>();
  const double total = total_weight();
  if (reduction == Reduction::kMean) divisor_ = total;
}

void ClassLoss::check_labels(const Tensor& target) const {
  const DType dtype = target.dtype();
  check(dtype == DType::kInt64 || dtype == DType::kInt32 || dtype == DType::kUInt8,
        "a target of labels must be int64, int32 or uint8, got ", dtype);
  const DimVector expected = sample_sizes(sizes_);
  const bool single = expected.empty() && target.dim() == 1 && target.numel() == 1;
  check(target.sizes() == expected || single, "a target of labels must have shape ", expected,
        " (that of input, ", sizes_, ", without its classes), got ", target.sizes());
}

// Also checks the range of the labels.
double ClassLoss::total_weight() const {
  constexpr std::int64_t kLabelCost = 4;  // in copies of an element
  const auto* const labels = labels_.data<std::int64_t>();
  const std::int64_t count = classes();
  const std::int64_t ignored = ignore_index_;
  const double* const weights = weights_.empty() ? nullptr : weights_.data();
  const auto tile_weight = [=](std::span<const std::int64_t> part) {
    double terms[kTileElements];
    std::int64_t taken = 0;
    for (const std::int64_t label : part) {
      const bool is_taken = label != ignored;
      // Without a branch, which ignored labels would make hard to predict.
      const std::uint64_t index = label & -std::int64_t{is_taken};
      if (index >= static_cast<std::uint64_t>(count) && is_taken) [[unlikely]] {
        fail("target must be in [0, ", count, ") or equal ignore_index, ", ignored, ", got ",
             label);
      }
      if (weights != nullptr) terms[taken] = weights[index];
      taken += std::int64_t{is_taken};
    }
    return weights != nullptr ? pairwise_sum(terms, taken) : static_cast<double>(taken);
  };
  std::vector<double> sums(ceil_div(samples_, kTileElements));
  parallel_for(std::ssize(sums), grain_for(kLabelCost * kTileElements),
               [&](std::int64_t first, std::int64_t last) {
                 for (std::int64_t tile = first; tile < last; ++tile) {
                   const std::int64_t end = std::min(samples_, (tile + 1) * kTileElements);
                   sums[tile] = tile_weight({labels + tile * kTileElements, labels + end});
                 }
               });
  return pairwise_sum(sums.data(), std::ssize(sums));
}

Tensor ClassLoss::per_sample(const Tensor& result) const {
  const DimVector expected = is_reduced() ? DimVector() : sample_sizes(sizes_);
  check(result.sizes() == expected, "grad_output must have shape ", expected, ", got ",
        result.sizes());
  return with_class_dim(result, sizes_);
}

Tensor ClassLoss::allocate_result() const {
  return allocate(is_reduced() ? DimVector() : sample_sizes(sizes_), options_);
}

void ClassLoss::pick(const StridedMatrix& scores, const StridedMatrix& labels, std::int64_t lines,
                     double* picked) const {
  visit_dtype(scores.dtype, [&]<typename T>(T) {
    if constexpr (is_floating_point(dtype_of<T>())) {
      const auto* const data = static_cast<const T*>(scores.data);
      for (std::int64_t line = 0; line < lines; ++line) {
        const std::int64_t at = label(labels, line);
        picked[line] =
            at == kIgnored ? 0 : double{data[line * scores.row_stride + at * scores.col_stride]};
      }
    }
  });
}

LossTerms::LossTerms(const ClassLoss& loss)
    : divisor_(loss.divisor()),
      result_(loss.allocate_result()),
      operand_(loss.is_reduced() ? Tensor() : loss.per_sample(result_)) {
  if (loss.classes() == 0) fill_elements(result_, 0);
}

void LossTerms::add(std::int64_t block, const StridedMatrix& operand, double* terms,
                    std::int64_t lines) {
  if (operand_.defined()) {
    copy_matrix(operand.transposed(), row_major(terms, DType::kFloat64, lines), 1, lines);
  } else {
    sums_[block] = pairwise_sum(terms, lines);
  }
}

Tensor LossTerms::finish() {
  if (!operand_.defined()) {
    const double value = pairwise_sum(sums_.data(), std::ssize(sums_)) / divisor_;
    convert_row(result_.data_ptr(), result_.dtype(), &value, DType::kFloat64, 1);
  }
  return result_;
}

}  // namespace tessera::internal
