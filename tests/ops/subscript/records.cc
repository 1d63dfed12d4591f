#include "tessera/tests/harness/record.h"
#include "tessera/tests/harness/subscripts.h"
#include "tessera/tests/ops/subscript/reference.h"

namespace tessera::harness {
namespace {

// Positions in [-count, count).
Input positions(IntList sizes, double count, DType dtype = DType::kInt64) {
  return uniform(sizes, -count, count - 1).as(dtype);
}

Input int64s(const internal::Literal& elements) { return literal(elements).as(DType::kInt64); }

OPERATOR_RECORD(index) {
  op.tolerance(kExact).reference([](const Call& call) {
    return plain_index(call.array("input"), call.subscripts("indices"));
  });
  const Input x = uniform({3, 4, 5});
  op.sample({x, subscripts({})});
  op.sample({x, {1, -1, 0}});
  op.sample({x, subscripts({-1, kNewAxis, Slice(1), Slice{.stop = 100, .step = 2}})});
  op.sample({x, subscripts({kEllipsis, Slice(3, 1)})});
  op.sample({x, {positions({7}, 3)}});
  op.sample({x, subscripts({Slice(), positions({2, 3}, 4, DType::kInt32), Slice(1)})});
  op.sample({x, subscripts({positions({4, 1}, 3), positions({6}, 4)})});
  op.sample({x, subscripts({positions({6}, 3), Slice(), positions({6}, 5)})});
  op.sample({x, subscripts({0, Slice(), positions({2}, 5)})});
  op.sample({x, subscripts({Slice(), mask({4, 5})})});
  op.sample({x, subscripts({mask({3, 4}), -2})});
  op.sample({x, subscripts({Slice(), true, positions({3}, 4)})});
  op.sample({x, subscripts({false})});
  op.sample({uniform({}), subscripts({kNewAxis, true})});
  op.sample({uniform({0, 3}), subscripts({Slice(), positions({2}, 3)})});
  op.sample({x, {indices({0}, 1)}});
  op.sample({uniform({50, 70}), {positions({600}, 50)}}).dtypes(DType::kFloat32);
  op.sample({uniform({200, 170}), {mask({200, 170})}}).dtypes(DType::kFloat32);
  op.sample({uniform({30, 40}), {positions({201, 1}, 30), positions({171}, 40)}})
      .dtypes(DType::kFloat32);

  op.error({x, {0, 4}}, "index must be in [-4, 4) for dimension 1 of shape [3, 4, 5], got 4");
  op.error({x, subscripts({0, kNewAxis, int64s({0, -5})})},
           "index must be in [-4, 4) for dimension 1 of shape [3, 4, 5], got -5");
  op.error({x, {int64s({0, 1}), int64s({0, 4})}}, "for dimension 1 of shape [3, 4, 5], got 4");
  op.error({uniform({3, 0}), {int64s({0, 3})}}, "for dimension 0 of shape [3, 0], got 3");
  op.error({uniform({0, 2}), {int64s({0, 0}), int64s({0, 0})}}, "index must be in [0, 0)");
  op.error({x, subscripts({Slice(1), mask({4, 5}), 0})},
           "indices must name at most the 3 dimensions of shape [3, 4, 5], got 4 in [1:, bool "
           "tensor of shape [4, 5], 0]");
  op.error({x, subscripts({kEllipsis, 0, kEllipsis})}, "at most one ellipsis, got [..., 0, ...]");
  op.error({x, subscripts({Slice{.step = -1}})}, "the step of a slice must be positive, got -1");
  op.error({x, subscripts({0, uniform({2})})},
           "indices[1] must be int64, int32 or bool, got float32");
  op.error({x, subscripts({0, mask({4, 4})})},
           "indices[1] is a mask, so it must have the sizes [4, 5] that shape [3, 4, 5] has from "
           "dimension 1 on, got [4, 4]");
  op.error({x, {indices({2}, 3), indices({3}, 3)}},
           "must broadcast to one shape, got [2] and then [3]");
}

OPERATOR_RECORD(index_put) {
  op.tolerance({.absolute = 2}).reference([](const Call& call) {
    return plain_index_put(call.array("input"), call.subscripts("indices"), call.array("values"),
                           call.flag("accumulate"));
  });
  const Input x = uniform({3, 4, 5});
  for (const bool accumulate : {false, true}) {
    const Argument option("accumulate", accumulate);
    op.sample({x, subscripts({1, Slice{.step = 2}}), uniform({1, 1, 2, 1}), option});
    op.sample({x, subscripts({kEllipsis, 0}), 3, option});
    op.sample({x, {positions({4}, 3)}, uniform({4, 4, 5}), option});
    op.sample({x, {positions({4, 1}, 3), positions({3}, 4)}, uniform({3, 5}), option});
    op.sample({x, subscripts({positions({7}, 3), Slice(), positions({7}, 5)}), uniform({1, 7, 4}),
               option});
    op.sample({x, subscripts({positions({17}, 3), 0, positions({17}, 5, DType::kInt32)}),
               uniform({17}), option});
    op.sample({x, subscripts({Slice(1), mask({4})}), uniform({}), option});
    op.sample({x, {mask({3})}, 2, option});
    op.sample({x, subscripts({false}), uniform({5}), option});
    op.sample({uniform({}), subscripts({true}), uniform({1}), option});
    op.sample({uniform({0, 3}), subscripts({Slice(), positions({2}, 3)}), uniform({2}), option});
    // With the positions expanded, 600 rows are added to one, in float32 and one after another.
    op.sample({uniform({50, 70}), {positions({600}, 50)}, uniform({600, 70}), option})
        .dtypes(DType::kFloat32)
        .tolerance({.absolute = 16});
    op.sample({uniform({300, 40}),
               {positions({201, 1}, 300), positions({171}, 40)},
               uniform({201, 171}),
               option})
        .dtypes(DType::kFloat32);
  }
  op.sample({x, subscripts({0}), uniform({5}).as(DType::kInt16)});
  op.sample({x, {positions({2}, 3)}, uniform({}).as(DType::kInt16)});

  for (const bool accumulate : {false, true}) {
    op.error({x, {int64s({0, 3})}, uniform({5}), {"accumulate", accumulate}},
             "index must be in [-3, 3) for dimension 0 of shape [3, 4, 5], got 3");
  }
  op.error({x, {positions({2}, 3)}, uniform({3, 4, 5})},
           "values must broadcast to [2, 4, 5] (the shape that indices select), got [3, 4, 5]");
  op.error({x, subscripts({0}), uniform({2, 4, 5})}, "values must broadcast to [4, 5]");
  op.error({x, {positions({2}, 3)}, uniform({5}).as(DType::kFloat64)},
           "values must have the dtype of input, float32, got float64");
  op.error({x, {mask({3})}, 300}, "values must fit in uint8, got 300").dtypes(DType::kUInt8);
}

}  // namespace
}  // namespace tessera::harness
