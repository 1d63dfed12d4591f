#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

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
  op.error({uniform({3}), 0, int64s({1, -4})}, "got -4");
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

OPERATOR_RECORD(take_along_dim) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array input = call.array("input");
    const Array picks = call.array("indices");
    if (!call.has("dim")) {
      return plain_gather(input.reshaped(input.numel()), 0, picks.reshaped(picks.numel()));
    }
    const std::int64_t dim = input.wrap(call.integer("dim"));
    Ints table = input.sizes();
    Ints result = picks.sizes();
    for (std::int64_t d = 0; d < input.dim(); ++d) {
      if (d != dim) table[d] = result[d] = broadcast_sizes(table[d], result[d])[0];
    }
    return plain_gather(input.broadcast_to(table), dim, picks.broadcast_to(result));
  });
  op.sample({uniform({3, 4}), signed_indices({2, 5}, 12)});
  op.sample({uniform({3, 4}), signed_indices({3, 6}, 4), 1});
  op.sample({uniform({1, 4, 5}), signed_indices({3, 2, 1}, 4, DType::kInt32), -2});
  op.sample({uniform({200, 170}), signed_indices({210, 1}, 200), 0}).dtypes(DType::kFloat32);
  op.sample({uniform({}), int64s(0)});
  op.sample({uniform({}), int64s(-1), 0});
  op.sample({uniform({0, 4}), indices({1, 2}, 4), 1});
  op.error({uniform({3}), int64s({0, 7})},
           "must be in [-3, 3) for dimension 0 of shape [3], got 7");
  op.error({uniform({3, 4}), int64s({0, 1}), 0}, "indices must have as many dimensions as input");
  op.error({uniform({3, 4}), indices({2, 2}, 4), 1},
           "indices must broadcast with input, of shape [3, 4], in dimension 0, got shape [2, 2]");
}

Array reference_scatter(const Call& call) {
  const Array input = call.array("input");
  const Array src = at_least_1d(call.array(call.has("src") ? "src" : "value"));
  const std::string reduce = call.has("reduce") ? call.text("reduce") : "";
  const auto update = [&](Real old, IntList position) {
    if (call.has("src")) return src.at(position);
    const Real value = round_to(input.dtype(), src[0]);
    if (reduce.empty()) return value;
    return reduce == "add" ? old + value : old * value;
  };
  return plain_scatter(input, call.integer("dim"), call.array("index"), update);
}

OPERATOR_RECORD(scatter) {
  op.tolerance({.absolute = 2}).reference(reference_scatter);
  op.sample({uniform({5}), 0, signed_indices({9}, 5), uniform({9})});
  op.sample({uniform({4, 6}), 0, signed_indices({7, 6}, 4), uniform({7, 6})});
  op.sample({uniform({4, 6}), -1, signed_indices({3, 9}, 6, DType::kInt32), uniform({4, 10})});
  op.sample({uniform({200, 170}), 0, signed_indices({210, 170}, 200), uniform({210, 170})})
      .dtypes(DType::kFloat32);
  op.sample({uniform({40, 3}), 0, signed_indices({4, 3}, 1), uniform({5, 3})});
  op.sample({uniform({3, 40}), 1, signed_indices({3, 4}, 2, DType::kInt32), uniform({3, 4})});
  op.sample({uniform({}), 0, int64s({0, -1}), uniform({3})});
  op.sample({uniform({3}), 0, int64s(1), uniform({})});
  op.sample({uniform({3, 4}), 1, indices({0}, 1), uniform({2})});
  op.sample({uniform({3, 4, 5}), 1, signed_indices({2, 3, 4}, 4), 2.5});
  for (const char* const reduce : {"add", "multiply"}) {
    op.sample({uniform({4, 19}), 0, signed_indices({3, 19}, 4), 2, {"reduce", reduce}});
    op.sample({uniform({}), 0, int64s(0), 0, {"reduce", reduce}});
    op.error({uniform({3}), 0, int64s({0, -4}), 2, {"reduce", reduce}}, "got -4");
    op.error({uniform({3, 1}), 0, indices({2, 2}, 3), 2, {"reduce", reduce}},
             "no larger than input");
  }
  op.error({uniform({3}), 0, int64s({0, 3}), uniform({2})},
           "index must be in [-3, 3) for dimension 0 of shape [3], got 3");
  op.error({uniform({3}), 0, int64s({0, 1}), uniform({1})}, "index must be no larger than src");
  op.error({uniform({3}), 0, int64s({0, 1}), 300}, "value must fit in uint8, got 300")
      .dtypes(DType::kUInt8);
}

OPERATOR_RECORD(index_select) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array input = call.array("input");
    const std::int64_t dim = call.integer("dim");
    return plain_gather(input, dim, plain_spread(input, dim, call.array("index")));
  });
  for (const int dim : {0, 1, -1}) op.sample({uniform({3, 4, 5}), dim, signed_indices({6}, 3)});
  op.sample({uniform({4, 37}), 0, signed_indices({}, 4, DType::kInt32)});
  op.sample({uniform({200, 170}), 0, signed_indices({210}, 200)}).dtypes(DType::kFloat32);
  op.sample({uniform({4, 30, 40}), 0, signed_indices({5}, 4)}).dtypes(DType::kFloat32);
  op.sample({uniform({}), 0, indices({1}, 1)});
  op.sample({uniform({3, 4}), 1, indices({0}, 1)});
  op.sample({uniform({3, 0}), 0, indices({2}, 3)});
  op.error({uniform({3, 2}), 0, int64s({0, 3})},
           "index must be in [-3, 3) for dimension 0 of shape [3, 2], got 3");
  op.error({uniform({3, 0}), 0, int64s({0, -4})}, "got -4");
  op.error({uniform({3}), 0, indices({1, 1}, 3)}, "index must have at most 1 dimension");
  op.error({uniform({}), 0, int64s({0, 0})}, "index must have 1 element for a 0-dimensional input");
}

OPERATOR_RECORD(index_add) {
  op.tolerance({.absolute = 2}).reference([](const Call& call) {
    return plain_index_add(call.array("input"), call.integer("dim"), call.array("index"),
                           call.array("source"), call.array("alpha")[0]);
  });
  op.sample({uniform({3, 4, 5}), 0, signed_indices({6}, 3), uniform({6, 4, 5})});
  op.sample({uniform({3, 4}), -1, signed_indices({19}, 4), uniform({3, 19}), {"alpha", 3}});
  op.sample({uniform({3, 4}), 0, signed_indices({}, 3), uniform({1, 4}), {"alpha", 0}});
  op.sample({uniform({200, 170}),
             0,
             signed_indices({210}, 200, DType::kInt32),
             uniform({210, 170}),
             {"alpha", -0.5}})
      .dtypes(kFloating)
      .tolerance({.absolute = 16});  // an expanded index sends all 210 rows to one
  // A long index that is spread over the table, and one that touches little of it.
  op.sample({uniform({3000}), 0, signed_indices({1100}, 3000), uniform({1100})}).dtypes(kFloating);
  op.sample({uniform({900, 3}), 0, signed_indices({40}, 30), uniform({40, 3}), {"alpha", 2}})
      .dtypes(DType::kBFloat16);
  op.sample({uniform({}), 0, int64s(0), uniform({})});
  op.sample({uniform({3, 4}), 1, indices({0}, 1), uniform({3, 0})});
  op.error({uniform({3, 0}), 0, int64s({0, 3}), uniform({2, 0})}, "index must be in [-3, 3)");
  op.error({uniform({3, 2}), 0, int64s({0, 1}), uniform({2})}, "source must have shape [2, 2]");
  op.error({uniform({3}), 0, int64s({0, 1}), uniform({2}).as(DType::kFloat64)},
           "source must have the dtype of input, float32, got float64");
  op.error({uniform({3}), 0, int64s({0, 1}), uniform({2}), {"alpha", 300}},
           "alpha must fit in int8")
      .dtypes(DType::kInt8);
}

OPERATOR_RECORD(masked_select) {
  op.tolerance(kExact).reference([](const Call& call) {
    return plain_masked_select(call.array("input"), call.array("mask"));
  });
  op.sample({uniform({3, 50}), mask({3, 50})});
  op.sample({uniform({4, 1, 3}), mask({5, 1})});
  op.sample({uniform({150, 270}), mask({150, 1})}).dtypes(DType::kFloat32);
  op.sample({uniform({}), mask({7})});
  op.sample({uniform({3}), literal(0).as(DType::kBool)});
  op.sample({uniform({0, 3}), mask({3})});
  op.error({uniform({3}), mask({2})},
           "mask must broadcast with input, of shape [3], got shape [2]");
  op.error({uniform({3}), indices({3}, 2)}, "mask must be bool");
}

Results reference_nonzero(const Call& call) {
  if (!call.has("as_tuple") || !call.flag("as_tuple")) return plain_nonzero(call.array("input"));
  const Array all = plain_nonzero(at_least_1d(call.array("input")));
  std::vector<Array> columns;
  columns.reserve(all.size(1));
  for (std::int64_t d = 0; d < all.size(1); ++d) {
    columns.push_back(
        generate(all.size(0), all.dtype(), [&](IntList at) { return all(at[0], d); }));
  }
  return columns;
}

OPERATOR_RECORD(nonzero) {
  op.reference(reference_nonzero);
  for (const Ints& sizes : {Ints{}, Ints{70}, Ints{3, 1, 5, 7}, Ints{2, 0}}) {
    const Input sparse = uniform(sizes).mapped([](Real x) { return x < 0 ? 0 : x; });
    op.sample({sparse});
    op.sample({sparse, {"as_tuple", true}});
  }
  op.sample({mask({3, 4}), {"as_tuple", false}});
  op.sample({mask({3, 4}), false});
  op.sample({mask({7, 5003})});
  op.sample({mask({40, 49})});  // 49 times its reciprocal is under 1
  op.sample({literal({0, -0.0, kNaN, -kInf, 1e-7})}).dtypes(kFloating);
}

OPERATOR_RECORD(embedding) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array input = call.array("input");
    const Array weight = call.array("weight");
    Ints sizes = input.sizes();
    sizes.push_back(weight.size(1));
    return plain_gather(weight, 0, plain_spread(weight, 0, input)).reshaped(sizes);
  });
  op.sample({signed_indices({3, 4}, 5), uniform({5, 7})});
  op.sample({signed_indices({}, 5, DType::kInt32), uniform({5, 1})});
  op.sample({signed_indices({30, 40}, 50), uniform({50, 33})}).dtypes(kFloating);
  op.sample({indices({0, 2}, 1), uniform({3, 2})});
  op.sample({indices({2}, 3), uniform({3, 0})});
  // These options make the gradient differ from the derivative.
  op.sample({signed_indices({3, 4}, 5), uniform({5, 7}), -2}).not_smooth();
  op.sample({signed_indices({30, 40}, 50), uniform({50, 33}), 3, {"scale_grad_by_freq", true}})
      .dtypes(kFloating)
      .not_smooth();
  op.error({int64s({0, 3}), uniform({3, 2})},
           "input must be in [-3, 3) for dimension 0 of shape [3, 2], got 3");
  op.error({int64s({0, 3}), uniform({3, 0})}, "got 3");
  op.error({int64s({0, 3}), uniform({3, 2}), {"max_norm", 0.01}}, "got 3");
  op.error({int64s(0), uniform({3})}, "weight must have 2 dimensions, got shape [3]");
  op.error({int64s(0), uniform({3, 2}), 3}, "padding_idx must be in [-3, 3)");
  op.error({int64s(0), indices({3, 2}, 5), {"max_norm", 1.0}}, "weight must be floating-point");
}

OPERATOR_RECORD(one_hot) {
  op.reference([](const Call& call) {
    const Array input = call.array("input");
    std::int64_t classes = call.integer("num_classes");
    if (classes < 0)
      classes = static_cast<std::int64_t>(*std::max_element(input.begin(), input.end())) + 1;
    Ints sizes = input.sizes();
    sizes.push_back(classes);
    Array result(sizes, DType::kInt64);
    for (std::int64_t i = 0; i < input.numel(); ++i) {
      result[i * classes + (static_cast<std::int64_t>(input[i]) + classes) % classes] = 1;
    }
    return result;
  });
  op.sample({indices({3, 4}, 6)});
  op.sample({int64s(2)});
  op.sample({signed_indices({5000}, 7, DType::kInt32), 7});
  op.sample({signed_indices({20}, 2500), 2500});
  op.sample({indices({0, 2}, 1), 3});
  op.error({indices({0}, 1)}, "num_classes must be given for an empty input");
  op.error({int64s({0, 3}), 3}, "input must be in [-3, 3) for dimension 1 of shape [2, 3], got 3");
  op.error({int64s({2, -1})}, "input must not be negative unless num_classes is given, got -1");
  op.error({int64s({0, 1}), 0}, "num_classes must be positive or -1, got 0");
  op.error({int64s({0, 1}), INT64_MAX}, "");
  op.error({uniform({2}, 0, 1)}, "input must be int64 or int32, got float32");
}

}  // namespace
}  // namespace tessera::harness
