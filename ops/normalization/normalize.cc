// normalize: the fused kernel for Euclidean lengths, and a division by vector_norm otherwise.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>

#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/any.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/internal/standardize.h"
#include "tessera/ops/isinf.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/normalization/arguments.h"
#include "tessera/ops/normalization/grouping.h"
#include "tessera/ops/normalization/normalize.gen.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/to.h"
#include "tessera/ops/vector_norm.h"
#include "tessera/ops/where.h"

namespace tessera::internal {
namespace {

// The CPU takes columns one matrix at a time, which a smaller one does not pay for.
constexpr std::int64_t kSmallestMatrix = 256;

// Nor do many rows that are shorter than this, such as points in space, pay for their statistics.
constexpr std::int64_t kShortestRow = 8;

// What a vector is multiplied by if its norm overflows.
constexpr double kRescale = 0x1p-64;

// Nothing unless the dimensions in `reduced`, a bit each, are neighbours.
std::optional<Tensor> divide_by_length(const Tensor& input, std::uint64_t reduced, double eps) {
  const int first = std::countr_zero(reduced);
  const int count = std::popcount(reduced);
  if (std::countr_one(reduced >> first) != count) return std::nullopt;
  const IntList sizes = input.sizes();
  const std::int64_t outer = normalization::product_of(sizes.first(first));
  const std::int64_t length = normalization::product_of(sizes.drop_first(first).first(count));
  const std::int64_t inner = normalization::product_of(sizes.drop_first(first + count));
  const bool has_small_matrices = outer > 1 && inner > 1 && length * inner < kSmallestMatrix;
  const bool has_short_rows = outer >= kSmallestMatrix && inner == 1 && length < kShortestRow;
  if ((has_small_matrices || has_short_rows) && !input.is_cuda()) return std::nullopt;
  return standardize(input, {}, {}, {}, {}, number_of(normalization::Method::kUnit),
                     {outer, 1, length, inner}, 0, eps)
      .output;
}

// The same with the dimensions in their order in memory, which the result keeps.
std::optional<Tensor> divide_by_length_in_order(const Tensor& input, std::uint64_t reduced,
                                                double eps) {
  DimVector order(input.dim());
  std::iota(order.begin(), order.end(), 0);
  const DimVector strides = dense_strides(input.sizes(), input.strides());
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t d) { return strides[d]; });
  if (std::ranges::is_sorted(order)) return divide_by_length(input, reduced, eps);
  DimVector back(input.dim());
  std::uint64_t moved = 0;
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    back[order[d]] = d;
    moved |= (reduced >> order[d] & 1) << d;
  }
  const std::optional<Tensor> result = divide_by_length(permute(input, order), moved, eps);
  return result ? std::optional(permute(*result, back)) : std::nullopt;
}

Tensor divide_by_norm(const Tensor& input, double p, IntList dim, double eps) {
  const auto norm_of = [&](const Tensor& x) {
    return vector_norm(x, {.ord = p, .dim = dim, .keepdim = true});
  };
  Tensor x = to(input, compute_dtype(input.dtype()));
  Tensor norm = norm_of(x);
  // Asking a GPU would make the host wait for it, and a trace has to suit any values.
  const bool may_ask = !input.is_cuda() && observer == nullptr;
  if (const Tensor overflowed = isinf(norm); !may_ask || any(overflowed).item<bool>()) {
    x = x * where(overflowed, kRescale, 1.0);
    norm = norm_of(x);
  }
  return to(x / clamp(norm, {.min = eps}), input.dtype());
}

}  // namespace

Tensor normalize_composite(const Tensor& input, double p, IntList dim, double eps) {
  normalization::check_floating(input);
  if (p == 2 && eps >= 0 && input.dim() > 0) {
    const std::uint64_t reduced =
        dim.empty() ? ~std::uint64_t{0} >> (64 - input.dim()) : dim_mask(dim, input.dim());
    const std::optional<Tensor> result = input.is_contiguous()
                                             ? divide_by_length(input, reduced, eps)
                                             : divide_by_length_in_order(input, reduced, eps);
    if (result) return *result;
  }
  return divide_by_norm(input, p, dim, eps);
}

}  // namespace tessera::internal
