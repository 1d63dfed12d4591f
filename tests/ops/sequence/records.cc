#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/sequence/reference.h"

namespace tessera::harness {
namespace {

OPERATOR_RECORD(cumsum) {
  op.reference([](const Call& call) {
    const Array x = call.array("input");
    const DType widened = is_floating_point(x.dtype()) ? x.dtype() : DType::kInt64;
    return plain_cumsum(x.cast(call.dtype("dtype", widened)), call.integer("dim"));
  });
  // The reference, in long double, has a few more bits to lose where the sum passes through zero.
  op.tolerance(DType::kFloat64, {.absolute = 1});
  op.sample({uniform({3, 11}), 1});
  op.sample({uniform({2, 3, 4}), -2});
  op.sample({uniform({3, 19}), 0});
  op.sample({uniform({}), 0});
  op.sample({uniform({0, 3}), 1});
  op.sample({uniform({3, 0}), 1});
  op.sample({uniform({131, 270}), 1});
  for (const std::int64_t length : {1, 3}) op.sample({uniform({701, length}), 1});
  op.sample({uniform({3, 5}), 1, {"dtype", kEachDType}}).dtypes(kNumeric);
  op.sample({literal({1, kInf, 2, 3, 4, -kInf, 5, 6, 7, 8}), 0}).dtypes(kFloating);
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
  op.error({uniform({3}), 0, {"dtype", DType::kBool}}, "dtype must be a type of number, got bool");
}

Array joined(const Array& a, const Array& b, std::int64_t dim) {
  Ints sizes = a.sizes();
  sizes[dim] += b.size(dim);
  return generate(sizes, promote_types(a.dtype(), b.dtype()), [&](IntList at) {
    Ints in_b = at.to_vector();
    in_b[dim] -= a.size(dim);
    return in_b[dim] < 0 ? a.at(at) : b.at(in_b);
  });
}

Array reference_diff(const Call& call) {
  Array x = call.array("input");
  const std::int64_t dim = x.wrap(call.integer("dim"));
  if (call.integer("n") == 0) return x;
  if (call.has("prepend")) x = joined(call.array("prepend"), x, dim);
  if (call.has("append")) x = joined(x, call.array("append"), dim);
  for (std::int64_t step = 0; step < call.integer("n") && x.size(dim) > 0; ++step) {
    Ints sizes = x.sizes();
    --sizes[dim];
    x = generate(sizes, x.dtype(), [&](IntList at) {
      Ints next = at.to_vector();
      ++next[dim];
      const Real difference = x.at(next) - x.at(at);
      return is_floating_point(x.dtype()) ? difference : round_to(x.dtype(), difference);
    });
  }
  return x;
}

OPERATOR_RECORD(diff) {
  op.reference(reference_diff).tolerance({.absolute = 2});  // later steps cancel what was rounded
  op.sample({uniform({7})});
  op.sample({uniform({3, 6}), 2});
  op.sample({uniform({4, 3}), 1, 0, uniform({1, 3}), uniform({2, 3})});
  op.sample({uniform({4, 3}), {"append", uniform({4, 2}).as(DType::kFloat64)}});
  op.sample({uniform({4, 3}), 0, 0, uniform({1, 3}).constant()});
  op.sample({uniform({4, 3}), 5});
  op.sample({uniform({3, 0})});
  op.sample({uniform({131, 270})});
  op.error({uniform({})}, "input must have at least 1 dimension, got 0");
  op.error({uniform({3}), -1}, "n must be at least 0, got -1");
  op.error({uniform({3}), 1, 1}, "dim must be in [-1, 0], got 1");
  op.error({uniform({4, 3}), {"prepend", uniform({3, 3})}},
           "prepend must have the shape of input, [4, 3], except in dimension 1, got [3, 3]");
  op.error({uniform({4, 3}), {"append", uniform({4})}}, "append must have the shape of input");
}

// Small integers in no order, which are distinct in every dtype that holds them.
Input distinct(IntList sizes) {
  std::int64_t next = 0;
  return computed(sizes, [&](IntList) { return ++next * 37 % 101; });
}

Input special_values() { return literal({1, kNaN, -0.0, kInf, 0, -kInf, -kNaN, 1, -0.0, -2}); }

void add_sort_samples(Record op) {
  for (const bool descending : {false, true}) {
    op.sample({distinct({3, 11}), -1, descending});
    op.sample({distinct({2, 5, 3}), 1, descending, true});
    op.sample({special_values(), 0, descending});
  }
  op.sample({uniform({})});
  op.sample({uniform({0, 3})});
  op.sample({uniform({3, 0})});
  op.sample({uniform({4, 1, 3}), 1});
  op.sample({uniform({121, 290})}).not_smooth();
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
}

std::vector<Array> reference_sort(const Call& call) {
  return plain_sort(call.array("input"), call.integer("dim"), call.flag("descending"));
}

OPERATOR_RECORD(sort) {
  op.reference(reference_sort).tolerance(kExact);
  add_sort_samples(op);
}

OPERATOR_RECORD(argsort) {
  op.reference([](const Call& call) { return reference_sort(call)[1]; });
  add_sort_samples(op);
}

OPERATOR_RECORD(topk) {
  op.dtypes(kNumeric).tolerance(kExact).reference([](const Call& call) {
    return plain_sort(call.array("input"), call.integer("dim"), call.flag("largest"),
                      call.integer("k"));
  });
  for (const bool largest : {false, true}) {
    op.sample({distinct({3, 11}), 4, -1, largest});
    op.sample({distinct({2, 5, 3}), 5, 1, largest, false});
    op.sample({distinct({100}), 3, 0, largest});
    op.sample({special_values(), 6, 0, largest});
  }
  op.sample({uniform({}), 1});
  op.sample({uniform({3}), 0});
  op.sample({uniform({0, 3}), 2});
  op.sample({uniform({121, 290}), 7}).not_smooth();
  op.error({uniform({2, 3}), 4}, "k must be in [0, 3] for dimension 1 of shape [2, 3], got 4");
  op.error({uniform({3}), -1}, "got -1");
  op.error({uniform({3}), 1, 1}, "dim must be in [-1, 0], got 1");
}

}  // namespace
}  // namespace tessera::harness
