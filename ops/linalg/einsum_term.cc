// A product with a sum is one matmul. That takes any strides and broadcasts any batch, so the work
// here is to find rows, columns and a depth that are views of the terms, and to copy only where
// there are none that would multiply fast.

#include "tessera/ops/linalg/einsum_term.h"

#include <algorithm>
#include <functional>
#include <initializer_list>

#include "tessera/ops/contiguous.h"
#include "tessera/ops/diagonal.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/sum.h"

namespace tessera::internal::einstein {
namespace {

// A matrix with a shorter side than this multiplies slowly enough to repay a copy.
constexpr std::int64_t kShortSide = 16;

std::int64_t place_of(const Labels& labels, std::int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

std::int64_t stride_of(const Term& term, std::int64_t label) {
  return term.tensor.stride(place_of(term.labels, label));
}

// 1 for a label that `term` lacks.
std::int64_t extent_of(const Term& term, std::int64_t label) {
  const std::int64_t place = place_of(term.labels, label);
  return place < term.tensor.dim() ? term.tensor.size(place) : 1;
}

DimVector sizes_of(const Term& term, const Labels& labels) {
  DimVector sizes;
  for (const std::int64_t label : labels) sizes.push_back(extent_of(term, label));
  return sizes;
}

std::int64_t volume(const Term& term, const Labels& labels) {
  return checked_numel(sizes_of(term, labels));
}

Labels joined(std::initializer_list<std::reference_wrapper<const Labels>> lists) {
  Labels all;
  for (const Labels& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// The labels of `term` that are in `set`, outermost in memory first.
Labels by_stride(const Term& term, const LabelSet& set) {
  Labels labels;
  for (const std::int64_t label : term.labels) {
    if (!set[label]) continue;
    const auto is_inside = [&](std::int64_t other) {
      return stride_of(term, other) < stride_of(term, label);
    };
    labels.insert(std::ranges::find_if(labels, is_inside), label);
  }
  return labels;
}

// The labels in `set`: those of `preferred` in its order, and then those of `others`.
Labels in_order(LabelSet set, const Labels& preferred, const Labels& others) {
  Labels labels;
  for (const std::int64_t label : joined({preferred, others})) {
    if (set[label]) labels.push_back(label);
    set[label] = false;
  }
  return labels;
}

// Where the last stretch of `labels` starts that can be viewed as one dimension.
std::size_t start_of_last_run(const Term& term, const Labels& labels) {
  std::size_t start = labels.empty() ? 0 : labels.size() - 1;
  while (start > 0 && stride_of(term, labels[start - 1]) ==
                          stride_of(term, labels[start]) * extent_of(term, labels[start])) {
    --start;
  }
  return start;
}

// With its dimensions in the order of `labels`, which may include others.
Tensor permuted(const Term& term, const Labels& labels) {
  DimVector dims;
  for (const std::int64_t label : labels) {
    const std::int64_t place = place_of(term.labels, label);
    if (place < term.tensor.dim()) dims.push_back(place);
  }
  return std::ranges::is_sorted(dims) ? term.tensor : permute(term.tensor, dims);
}

Tensor reshaped(const Tensor& tensor, IntList sizes) {
  return tensor.sizes() == sizes ? tensor : reshape(tensor, sizes);
}

// One side of a matmul.
struct Side {
  Side(const Term& of, const LabelSet& own, const LabelSet& batch, const Labels& summed)
      : term(of), inner(by_stride(of, own)) {
    // Matrices that are interleaved would each read all the cache lines of the others.
    const std::int64_t innermost = by_stride(term, ~LabelSet()).back();
    is_interleaved = batch[innermost] && stride_of(term, innermost) > 0;
    const Labels run(inner.begin() + start_of_last_run(term, inner), inner.end());
    if (!is_interleaved && start_of_last_run(term, summed) == 0 &&
        volume(term, run) >= kShortSide) {
      outer.assign(inner.begin(), inner.end() - run.size());
      inner = run;
    }
  }

  Tensor matrices(const Labels& batch, const Labels& rows, const Labels& cols) const {
    DimVector sizes = sizes_of(term, batch);
    sizes.insert(sizes.end(), {volume(term, rows), volume(term, cols)});
    const Tensor ordered = permuted(term, joined({batch, rows, cols}));
    return reshaped(is_interleaved ? contiguous(ordered) : ordered, sizes);
  }

  const Term& term;
  Labels inner;  // its own labels that make up the rows or the columns
  Labels outer;  // and those that become a batch, along which the other side is broadcast
  bool is_interleaved;
};

Term multiply_elements(const Term& a, const Term& b, const Labels& preferred) {
  const Labels all = joined({a.labels, b.labels});
  const Labels labels = in_order(set_of(all), preferred, all);
  return {arrange(a, labels) * arrange(b, labels), labels};
}

}  // namespace

Term make_term(const Tensor& operand, const Labels& labels) {
  Term term = {operand, {}};
  DimVector sizes;
  for (std::int64_t d = 0; d < operand.dim(); ++d) {
    if (operand.size(d) == 1) continue;
    sizes.push_back(operand.size(d));
    term.labels.push_back(labels[d]);
  }
  term.tensor = reshaped(operand, sizes);
  for (std::int64_t d = 1; d < term.tensor.dim(); ++d) {
    const std::int64_t label = term.labels[d];
    const std::int64_t first = place_of(term.labels, label);
    if (first == d) continue;
    term.tensor = diagonal(term.tensor, {.dim1 = first, .dim2 = d});
    term.labels.erase(term.labels.begin() + d);
    term.labels.erase(term.labels.begin() + first);
    term.labels.push_back(label);
    d = 0;
  }
  return term;
}

Term sum_except(const Term& term, const LabelSet& kept, std::optional<DType> dtype) {
  Labels labels;
  DimVector dims;
  for (std::int64_t d = 0; d < term.tensor.dim(); ++d) {
    kept[term.labels[d]] ? labels.push_back(term.labels[d]) : dims.push_back(d);
  }
  return dims.empty() ? term : Term{sum(term.tensor, dims, {.dtype = dtype}), labels};
}

Tensor arrange(const Term& term, const Labels& labels) {
  return reshaped(permuted(term, labels), sizes_of(term, labels));
}

Term multiply(const Term& a, const Term& b, const LabelSet& kept, const Labels& preferred) {
  const LabelSet in_a = set_of(a.labels);
  const LabelSet in_b = set_of(b.labels);
  const LabelSet shared = in_a & in_b;
  if ((shared & ~kept).none()) return multiply_elements(a, b, preferred);

  // If the two lay the summed labels out differently, the smaller is the one that is copied.
  const Labels summed = by_stride(a.tensor.numel() >= b.tensor.numel() ? a : b, shared & ~kept);
  const Side left(a, in_a & ~in_b, shared & kept, summed);
  const Side right(b, in_b & ~in_a, shared & kept, summed);

  // Many short or interleaved dot products are faster side by side. That rounds each product, which
  // is not good enough for 16-bit floats.
  const DType dtype = a.tensor.dtype();
  if (in_a == in_b && compute_dtype(dtype) == dtype &&
      (left.is_interleaved || right.is_interleaved || volume(a, summed) < kShortSide)) {
    return sum_except(multiply_elements(a, b, preferred), kept, dtype);
  }

  const Labels batch = in_order((shared & kept) | set_of(left.outer) | set_of(right.outer),
                                preferred, joined({a.labels, b.labels}));
  const Tensor product =
      matmul(left.matrices(batch, left.inner, summed), right.matrices(batch, summed, right.inner));
  const Labels labels = joined({batch, left.inner, right.inner});
  DimVector sizes;
  for (const std::int64_t label : labels) sizes.push_back(extent_of(in_a[label] ? a : b, label));
  return {reshaped(product, sizes), labels};
}

}  // namespace tessera::internal::einstein
