#include <cstdint>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/indexing/reference.h"

namespace tessera::harness {
namespace {

// Indices in [-count, count).
Input signed_indices(IntList sizes, double count, DType dtype = DType::kInt64) {
  return uniform(sizes, -count, count - 1).as(dtype);
}

Input int64s(const internal::Literal& elements) { return literal(elements).as(DType::kInt64); }

OPERATOR_RECORD(gather) {
  op.tolerance(kExact).reference([](const Call& call) {
    return plain_gather(call.array("input"), call.integer("dim"), call.array("index"));
  });
  op.sample({uniform({5}), 0, signed_indices({9}, 5)});
  op.sample({uniform({4, 6}), 0, signed_indices({7, 6}, 4)});
  op.sample({uniform({4, 6}), -1, signed_indices({3, 9}, 6, DType::kInt32)});
  op.sample({uniform({3, 4, 5}), 1, signed_indices({2, 6, 4}, 4)});
  op.sample({uniform({200, 170}), 0, signed_indices({210, 170}, 200)}).dtypes(DType::kFloat32);
  op.sample({uniform({}), 0, int64s(0)});
  op.sample({uniform({}), -1, int64s({0, -1, 0})});
  op.sample({uniform({3}), 0, int64s(2)});
  op.sample({uniform({3, 4}), 1, indices({0}, 1)});
  op.sample({uniform({0, 4}), 0, indices({0, 4}, 1)});
  op.error({uniform({3}), 1, int64s({0, 1})}, "dim must be in [-1, 0], got 1");
  op.error({uniform({3}), 0, int64s({0, 3})},
           "index must be in [-3, 3) for dimension 0 of shape [3], got 3");
  op.error({uniform({3}), 0, int64s({-4, 7})}, "got -4");
  op.error({uniform({0}), 0, int64s({0, 0})}, "index must be in [0, 0)");
  op.error({uniform({3}), 0, uniform({2}, 0, 1)}, "index must be int64 or int32, got float32");
  op.error({uniform({3, 4}), 0, int64s({0, 1})},
           "index must have as many dimensions as input, of shape [3, 4], got shape [2]");
  op.error({uniform({3, 4}), 0, indices({2, 5}, 3)},
           "index must be no larger than input, of shape [3, 4], in dimension 1, got shape [2, 5]");
}

OPERATOR_RECORD(scatter_add) {
  op.tolerance({.absolute = 2}).reference([](const Call& call) {
    return plain_scatter_add(call.array("input"), call.integer("dim"), call.array("index"),
                             call.array("src"));
  });
  op.sample({uniform({5}), 0, signed_indices({19}, 5), uniform({19})});
  op.sample({uniform({4, 6}), 0, signed_indices({7, 6}, 4), uniform({7, 6})});
  op.sample({uniform({4, 6}), -1, signed_indices({3, 9}, 6, DType::kInt32), uniform({4, 10})});
  op.sample({uniform({3, 4, 5}), 1, signed_indices({2, 6, 4}, 4), uniform({2, 6, 4})});
  op.sample({uniform({200, 170}), 0, signed_indices({210, 170}, 200), uniform({210, 170})})
      .dtypes(DType::kFloat32);
  op.sample({uniform({50}), 0, signed_indices({40000}, 50), uniform({40000})})
      .dtypes(DTypeSet(DType::kFloat32) | DType::kInt32);
  op.sample({uniform({}), 0, int64s(0), uniform({})});
  op.sample({uniform({}), 0, int64s({0, -1}), uniform({3})});
  op.sample({uniform({3}), 0, int64s(1), uniform({})});
  op.sample({uniform({3, 4}), 1, indices({0}, 1), uniform({2})});
  op.sample({uniform({0, 4}), 0, indices({0, 4}, 1), uniform({0, 4})});
  op.error({uniform({3}), -2, int64s({0, 1}), uniform({2})}, "dim must be in [-1, 0], got -2");
  op.error({uniform({3}), 0, int64s({0, 3}), uniform({2})},
           "index must be in [-3, 3) for dimension 0 of shape [3], got 3")
      .dtypes(kAllDTypes);
  op.error({uniform({0}), 0, int64s({0, 0}), uniform({2})}, "index must be in [0, 0)")
      .dtypes(kAllDTypes);
  op.error({uniform({3}), 0, int64s({0, 1}), uniform({1})},
           "index must be no larger than src, of shape [1], in dimension 0, got shape [2]");
  op.error({uniform({3, 1}), 0, indices({2, 2}, 3), uniform({2, 2})},
           "index must be no larger than input, of shape [3, 1], in dimension 1");
  op.error({uniform({3}), 0, int64s({0, 1}), uniform({2}).as(DType::kFloat64)},
           "src must have the dtype of input, float32, got float64");
}

}  // namespace
}  // namespace tessera::harness
