// The values themselves are checked against the definition of the stream, in stream_test.cc.

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

std::vector<Ints> sizes() { return {{}, {2, 3}, {0, 3}, {3, 5, kLargeElements / 8}}; }

void describe_real_factory(Record op) {
  op.random().dtypes(kFloating);
  op.reference([](const Call& call) { return Array(call.ints("size"), call.dtype("dtype")); });
  for (const Ints& size : sizes()) op.sample({size, {"dtype", kEachDType}});
  op.sample({{2, 3}});
  op.error({{-1}}, "size must not be negative");
  op.error({{2}, {"dtype", DType::kInt32}}, "dtype must be floating-point, got int32");
}

OPERATOR_RECORD(rand) { describe_real_factory(op); }
OPERATOR_RECORD(randn) { describe_real_factory(op); }

OPERATOR_RECORD(randint) {
  op.random().reference([](const Call& call) {
    return Array(call.ints("size"), call.dtype("dtype", DType::kInt64));
  });
  for (const Ints& size : sizes()) op.sample({2, size, {"dtype", kEachDType}});
  op.sample({-5, 5, {2, 3}});
  op.sample({INT64_MIN, INT64_MAX, {kLargeElements + 1}});
  op.error({0, {2}}, "low must be less than high, got 0 and 0");
  op.error({257, {2}, {"dtype", DType::kUInt8}}, "high - 1 must fit in uint8, got 256");
  op.error({-1, 5, {2}, {"dtype", DType::kUInt8}}, "low must fit in uint8, got -1");
  op.error({-129, 0, {2}, {"dtype", DType::kInt8}}, "low must fit in int8, got -129");
  op.error({3, {2}, {"dtype", DType::kBool}}, "high - 1 must fit in bool, got 2");
  op.error({257, 258, {2}, {"dtype", DType::kBFloat16}}, "must include a value of bfloat16");
}

void describe_refill(Record op) {
  op.random().dtypes(kFloating).reference([](const Call& call) { return call.array("input"); });
  for (const Ints& size : sizes()) op.sample({uniform(size)});
  op.sample({uniform({3, 4}), -2.0, 3.0});
}

OPERATOR_RECORD(uniform_) {
  describe_refill(op);
  op.error({uniform({2}), 2.0, 1.0}, "from must not be greater than to, got 2 and 1");
  op.error({uniform({2}), 0.0, kInf}, "to must be finite, got inf");
  op.error({uniform({2}), -1e5, 0.0}, "from must fit in float16").dtypes(DType::kFloat16);
  op.error({uniform({2}), -3e38, 3e38}, "to - from must fit in float32");
}

OPERATOR_RECORD(normal_) {
  describe_refill(op);
  op.error({uniform({2}), 0.0, -1.0}, "std must not be negative, got -1");
}

void describe_like(Record op) {
  op.random().dtypes(kFloating).reference([](const Call& call) {
    const Array input = call.array("input");
    return Array(input.sizes(), call.dtype("dtype", input.dtype()));
  });
  for (const Ints& size : sizes()) op.sample({uniform(size)});
  op.sample({indices({2, 3, 2, 2}, 5), {"dtype", kEachDType}, {"memory_format", "channels_last"}});
  op.error({uniform({2}), {"dtype", DType::kInt32}}, "dtype must be floating-point, got int32");
}

OPERATOR_RECORD(rand_like) { describe_like(op); }
OPERATOR_RECORD(randn_like) { describe_like(op); }

OPERATOR_RECORD(randperm) {
  op.random().dtypes(kAllDTypes - DType::kBool).reference([](const Call& call) {
    return Array(call.integer("n"), call.dtype("dtype", DType::kInt64));
  });
  for (const int n : {0, 1, 128}) op.sample({n, {"dtype", kEachDType}});
  op.sample({4 * kLargeElements + 1});
  op.error({-1}, "n must not be negative, got -1");
  op.error({257, {"dtype", DType::kUInt8}}, "n - 1 must fit in uint8, got 256");
  op.error({258, {"dtype", DType::kBFloat16}}, "n must be at most 257 for bfloat16, got 258");
  op.error({INT64_MAX}, "");
}

Array like_input(const Call& call) { return call.array("input"); }

OPERATOR_RECORD(bernoulli) {
  op.random().dtypes(kFloating).reference(like_input);
  for (const Ints& size : sizes()) op.sample({uniform(size, 0.1, 0.9)});
  op.error({literal({0.5, 1.5})}, "input must be in [0, 1], got 1.5");
  op.error({literal({0.5, -1})}, "input must be in [0, 1], got -1");
  op.error({literal({0.5, kNaN})}, "input must be in [0, 1], got nan");
}

OPERATOR_RECORD(bernoulli_) {
  op.random().reference(like_input);
  for (const Ints& size : sizes()) op.sample({uniform(size)});
  op.sample({uniform({3, 4}), 0.2});
  op.sample({uniform({3, 4}), uniform({4}, 0.1, 0.9).as(DType::kFloat64)});
  op.sample({uniform({300, 120}), uniform({300, 120}, 0, 1).as(DType::kFloat16)});
  op.error({uniform({2}), 1.5}, "p must be in [0, 1], got 1.5");
  op.error({uniform({2}), literal({0, 2})}, "p must be in [0, 1], got 2");
  op.error({uniform({2}), indices({2}, 2)}, "p must be floating-point, got int64");
  op.error({uniform({2}), uniform({3}, 0, 1)},
           "p must broadcast to the shape of input, [2], got [3]");
}

OPERATOR_RECORD(multinomial) {
  op.random().dtypes(kFloating).reference([](const Call& call) {
    Ints sizes = call.array("input").sizes();
    sizes.back() = call.integer("num_samples");
    return Array(sizes, DType::kInt64);
  });
  for (const bool replacement : {false, true}) {
    op.sample({uniform({7}, 0.1, 2), 7, replacement});
    op.sample({uniform({3, 9}, 0.1, 2), 1, replacement});
    op.sample({uniform({0, 9}), 2, replacement});
    op.sample({uniform({300, 120}, 0.1, 2), 3, replacement});
  }
  op.sample({uniform({3}, 0.1, 2), kLargeElements + 1, true});
  op.error({uniform({}, 1, 2), 1}, "input must have 1 or 2 dimensions, got shape []");
  op.error({uniform({2, 0}), 1}, "input must have at least one category");
  op.error({literal({1, 1}), 0}, "num_samples must be positive, got 0");
  op.error({literal({1, 1}), 3}, "at most the 2 categories of input without replacement, got 3");
  op.error({literal({{1, 1}, {1, 1}}), INT64_MAX, true}, "");
  op.error({literal({1, -2}), 1}, "input must hold weights of 0 or more, got -2");
  op.error({literal({1, kNaN}), 1}, "got nan");
  op.error({literal({1, kInf}), 1}, "input must hold finite weights, got inf");
  op.error({literal({{1, 0}, {0, 0}}), 1}, "positive weight in every row, got none in row 1");
}

void describe_dropout(Record op, IntList small, IntList large, IntList empty) {
  op.random().dtypes(kFloating).reference(like_input);
  op.sample({uniform(small)});
  for (const double p : {0.3, 1.0}) op.sample({uniform(small), p});
  op.sample({uniform(large), 0.1});
  op.sample({uniform(empty)});
  op.error({uniform(small), 1.5, false}, "p must be in [0, 1], got 1.5");
  op.error({uniform(small), kNaN}, "p must be in [0, 1], got nan");
}

OPERATOR_RECORD(dropout) {
  describe_dropout(op, {3, 7}, {3, 5, 2201}, {0, 3});
  op.sample({uniform({})});
}

OPERATOR_RECORD(dropout2d) {
  describe_dropout(op, {2, 5, 2, 3}, {5, 9, 27, 29}, {2, 0, 3, 3});
  op.error({uniform({})}, "input must have at least 2 dimensions, got shape []");
}

OPERATOR_RECORD(dropout3d) {
  describe_dropout(op, {2, 5, 2, 1, 3}, {45, 3, 9, 29}, {0, 2, 3, 3, 3});
  op.error({uniform({})}, "input must have at least 1 dimension, got shape []");
}

}  // namespace
}  // namespace tessera::harness
