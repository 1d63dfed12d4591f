// Tensors whose dimensions go by labels, and their products.

#pragma once

#include <cstdint>
#include <optional>

#include "tessera/core/tensor.h"
#include "tessera/ops/linalg/einsum_equation.h"

namespace tessera::internal::einstein {

// No label is repeated, and no dimension has size 1, so a label has one size in every term.
struct Term {
  Tensor tensor;
  Labels labels;
};

// A view of `operand` that takes the diagonals of repeated labels and drops dimensions of size 1.
Term make_term(const Tensor& operand, const Labels& labels);

// Sums along the labels that are not `kept`. Without a dtype, that of the sum is as in `sum`.
Term sum_except(const Term& term, const LabelSet& kept, std::optional<DType> dtype);

// A view with a dimension for each of `labels`, of size 1 where `term` lacks it.
Tensor arrange(const Term& term, const Labels& labels);

// The product of two terms of one dtype, summed along the shared labels that are not `kept`. Where
// it is free to, its dimensions follow the order of `preferred`.
Term multiply(const Term& a, const Term& b, const LabelSet& kept, const Labels& preferred);

}  // namespace tessera::internal::einstein
