#include <algorithm>
#include <cstdint>
#include <limits>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

Array reference_diagonal(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t offset = call.integer("offset");
  const std::int64_t dim1 = x.wrap(call.integer("dim1"));
  const std::int64_t dim2 = x.wrap(call.integer("dim2"));
  Ints rows;
  for (std::int64_t i = 0; i < x.size(dim1); ++i) {
    if (offset >= -i && offset < x.size(dim2) - i) rows.push_back(i);
  }
  Ints sizes;
  for (std::int64_t d = 0; d < x.dim(); ++d) {
    if (d != dim1 && d != dim2) sizes.push_back(x.size(d));
  }
  sizes.push_back(std::ssize(rows));
  return generate(sizes, x.dtype(), [&](IntList at) {
    Ints source = at.first(at.size() - 1).to_vector();
    source.insert(source.begin() + std::min(dim1, dim2), 0);
    source.insert(source.begin() + std::max(dim1, dim2), 0);
    source[dim1] = rows[at.back()];
    source[dim2] = rows[at.back()] + offset;
    return x.at(source);
  });
}

OPERATOR_RECORD(diagonal) {
  using Limits = std::numeric_limits<std::int64_t>;
  op.reference(reference_diagonal);
  op.sample({uniform({3, 3})});
  for (const std::int64_t offset : Ints{-3, -2, -1, 1, 4, 5, Limits::min(), Limits::max()}) {
    op.sample({uniform({3, 5}), offset});
  }
  op.sample({uniform({4, 2, 3, 2}), 1, -2, 0});
  op.sample({uniform({0, 2, 3})});
  op.sample({uniform({4, 4100, 3}), -1, 0, 2}).dtypes(DType::kFloat32);
  op.error({uniform({2, 3}), 0, 1, -1}, "dim1 and dim2 must be different");
  op.error({uniform({3})}, "dim2 must be in [-1, 0], got 1");
  op.error({uniform({})}, "dim2 must be in [-1, 0], got 1");
}

}  // namespace
}  // namespace tessera::harness
