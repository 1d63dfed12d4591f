#include "tessera/ops/creation/factory.h"
#include "tessera/ops/indexing/repeated_number.h"
#include "tessera/ops/indexing/scatter_number.gen.h"
#include "tessera/ops/internal/scatter_multiply.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/scatter_add.h"

namespace tessera::internal {

Tensor scatter_composite(const Tensor& input, std::int64_t dim, const Tensor& index, Scalar value,
                         std::optional<ScatterReduce> reduce) {
  check_fits(value, input.dtype(), "value");
  if (reduce == ScatterReduce::kMultiply) return scatter_multiply(input, dim, index, value);
  const Tensor src = repeated_number(value, index.sizes(), input.options());
  return reduce ? scatter_add(input, dim, index, src) : scatter(input, dim, index, src);
}

void scatter_inplace_composite(const Tensor& input, std::int64_t dim, const Tensor& index,
                               Scalar value, std::optional<ScatterReduce> reduce) {
  check_fits(value, input.dtype(), "value");
  if (reduce == ScatterReduce::kMultiply) {
    scatter_multiply_(input, dim, index, value);
  } else if (const Tensor src = repeated_number(value, index.sizes(), input.options()); reduce) {
    scatter_add_(input, dim, index, src);
  } else {
    scatter_(input, dim, index, src);
  }
}

}  // namespace tessera::internal
