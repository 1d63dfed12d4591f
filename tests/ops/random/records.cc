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

}  // namespace
}  // namespace tessera::harness
