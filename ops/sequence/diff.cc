#include <algorithm>
#include <string_view>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/ne.h"
#include "tessera/ops/sequence/diff.gen.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/to.h"

namespace tessera::internal {
namespace {

void check_joins(const Tensor& piece, std::string_view name, const Tensor& input,
                 std::int64_t dim) {
  if (!piece.defined()) return;
  DimVector expected = to_dims(input.sizes());
  if (piece.dim() == input.dim()) expected[dim] = piece.size(dim);
  check(piece.sizes() == expected, name, " must have the shape of input, ", input.sizes(),
        ", except in dimension ", dim, ", got ", piece.sizes());
}

}  // namespace

Tensor diff_composite(const Tensor& input, std::int64_t n, std::int64_t dim, const Tensor& prepend,
                      const Tensor& append) {
  check(input.dim() > 0, "input must have at least 1 dimension, got 0");
  check(n >= 0, "n must be at least 0, got ", n);
  dim = wrap_dim(dim, input.dim());
  check_joins(prepend, "prepend", input, dim);
  check_joins(append, "append", input, dim);
  if (n == 0) return clone(input);

  std::vector<Tensor> pieces = {prepend, input, append};
  std::erase_if(pieces, [](const Tensor& piece) { return !piece.defined(); });
  Tensor x = pieces.size() == 1 ? input : cat(pieces, dim);
  if (x.size(dim) == 0) return clone(x);
  if (x.numel() == 0) return clone(narrow(x, dim, 0, x.size(dim) - std::min(n, x.size(dim))));
  const DType dtype = x.dtype();
  if (n > 1 && is_16bit_float(dtype)) x = to(x, DType::kFloat32);  // to round only once
  for (std::int64_t steps = std::min(n, x.size(dim)); steps > 0; --steps) {
    const Tensor later = narrow(x, dim, 1, x.size(dim) - 1);
    const Tensor earlier = narrow(x, dim, 0, x.size(dim) - 1);
    x = dtype == DType::kBool ? ne(later, earlier) : later - earlier;
  }
  return to(x, dtype);
}

}  // namespace tessera::internal
