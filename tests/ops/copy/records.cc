#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

// From 0-dimensional to large.
std::vector<Ints> shapes() { return {{}, {0, 3}, {83}, {2, 3, 2, 3}, {407, 83}}; }

Array unchanged(const Call& call) { return call.array("input"); }

void add_memory_format_samples(Record op) {
  op.sample({uniform({2, 3, 4, 5}), {"memory_format", "contiguous_format"}});
  op.sample({uniform({2, 3, 4, 5}), {"memory_format", "channels_last"}});
  op.sample({uniform({2, 3, 2, 2, 3}), {"memory_format", "channels_last_3d"}});
  op.sample({uniform({2, 19, 31, 29}), {"memory_format", "channels_last"}});
  op.error({uniform({2, 3, 4}), {"memory_format", "channels_last"}}, "[2, 3, 4]");
  op.error({uniform({2, 3, 4, 5}), {"memory_format", "channels_last_3d"}}, "[2, 3, 4, 5]");
}

OPERATOR_RECORD(clone) {
  add_memory_format_samples(op.reference(unchanged).tolerance(kExact).unary_samples());
  op.sample({literal({kNaN, kInf, -kInf})});
}

OPERATOR_RECORD(contiguous) {
  add_memory_format_samples(op.reference(unchanged).tolerance(kExact).unary_samples());
}

OPERATOR_RECORD(to) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array x = call.array("input");
    return x.cast(call.has("other") ? call.array("other").dtype() : call.dtype("dtype", x.dtype()));
  });
  op.unary_samples(Record::kUsualRange, {DType::kFloat64});
  op.sample({uniform({2, 3})});
  op.sample({uniform({2, 3}), {"dtype", DType::kFloat64}, {"copy", true}});
  op.sample({uniform({2, 3}), "cpu", DType::kFloat64}).overload("to.device");
  op.sample({uniform({2, 3}), uniform({4}).as(DType::kFloat64).constant()});
  add_memory_format_samples(op);
  for (const DType dtype : kAllDTypes.to_vector()) {
    // A real outside the range of an integer dtype has no defined result.
    op.sample({uniform({3, 37}, dtype == DType::kUInt8 ? 0 : -127, 127), dtype});
    op.sample({uniform({37}, -1e6, 1e6), dtype}).dtypes(kIntegers);
    op.sample({uniform({407, 83}, 0, 127).as(DType::kFloat32), dtype});
  }
  for (const DType dtype : (kFloating | DType::kBool).to_vector()) {
    op.sample({literal({kNaN, kInf, -kInf, 0.0, 1e-7, 1e-40, 65519.0, 65520.0, 1e300}), dtype});
  }
}

OPERATOR_RECORD(copy_) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array x = call.array("input");
    return call.array("src").broadcast_to(x.sizes()).cast(x.dtype());
  });
  for (const Ints& sizes : shapes()) op.sample({uniform(sizes), uniform(sizes)});
  op.sample({uniform({2, 3, 4}), uniform({3, 1})});
  op.sample({uniform({2, 3}), uniform({})});
  op.sample({uniform({3, 37}), uniform({37}, 0, 100).as(DType::kFloat32)});
  op.sample({uniform({3, 37}), uniform({37}, -1000, 1000).as(DType::kInt64)});
  op.error({uniform({3}), uniform({4})}, "[4]");
  op.error({uniform({3}), uniform({2, 3})}, "[2, 3]");
}

OPERATOR_RECORD(fill_) {
  op.tolerance(kExact).reference([](const Call& call) {
    const Array x = call.array("input");
    return call.array("value").broadcast_to(x.sizes()).cast(x.dtype());
  });
  op.unary_samples(Record::kUsualRange, {3});
  op.sample({uniform({2, 3}), 2.7});
  op.sample({uniform({2, 3}), true});
  op.sample({uniform({2, 3}), uniform({})});
  op.error({uniform({2, 3}), uniform({3})}, "value");
  op.sample({uniform({2, 3}), kNaN}).dtypes(kFloating);
  op.sample({uniform({2, 3}), (1LL << 62) + 1}).dtypes(DType::kInt64);
  op.error({uniform({2}), 256}, "256").dtypes(DTypeSet(DType::kUInt8) | DType::kInt8);
  op.error({uniform({2}), kNaN}, "value").dtypes(kIntegers);
}

OPERATOR_RECORD(zero_) {
  op.reference(elementwise([](Real) { return 0; })).tolerance(kExact).unary_samples();
  op.sample({literal({kNaN, kInf})});
}

Array concatenated(const std::vector<Array>& parts, std::int64_t dim, DType dtype) {
  Ints sizes = parts[0].sizes();
  dim = parts[0].wrap(dim);
  sizes[dim] = 0;
  for (const Array& part : parts) sizes[dim] += part.size(dim);
  Ints source;
  return generate(sizes, dtype, [&](IntList at) {
    source.assign(at.begin(), at.end());
    const Array* part = parts.data();
    for (; source[dim] >= part->size(dim); ++part) source[dim] -= part->size(dim);
    return part->at(source);
  });
}

// Tensors in a list promote alike, whatever their dimensions.
DType common_dtype(const std::vector<Array>& parts) {
  DType dtype = DType::kBool;
  for (const Array& part : parts) dtype = promote_types(dtype, part.dtype());
  return dtype;
}

// A tensor of shape [0] fits anywhere, and counts only for the dtype.
Array reference_cat(const Call& call) {
  const std::vector<Array> all = call.arrays("tensors");
  std::vector<Array> parts = all;
  std::erase_if(parts, [](const Array& part) { return part.sizes() == Ints{0}; });
  if (parts.empty()) return {{0}, common_dtype(all)};
  return concatenated(parts, call.integer("dim"), common_dtype(all));
}

OPERATOR_RECORD(cat) {
  op.reference(reference_cat).tolerance(kExact);
  op.sample({{uniform({2, 3}), uniform({1, 3}), uniform({4, 3})}});
  op.sample({{uniform({2, 3, 2, 3}), uniform({2, 1, 2, 3})}, 1});
  op.sample({{uniform({3, 2}), uniform({3, 0}), uniform({3, 5})}, -1});
  op.sample({std::vector{uniform({5})}});
  op.sample({{uniform({0}), uniform({2, 3})}, 1});
  op.sample({{uniform({0}), uniform({0})}});
  op.sample({{uniform({2, 3}), uniform({2, 3}).as(DType::kInt8)}});
  op.sample({{uniform({407, 83}), uniform({407, 2}), uniform({407, 40})}, 1});
  op.sample({{uniform({70, 3, 5, 7}), uniform({70, 3, 4, 7})}, 2}).dtypes(DType::kFloat64);
  op.sample({std::vector(40, uniform({30, 31}))}).dtypes(DType::kInt16);
  op.error({std::vector<Input>()}, "tensors");
  op.error({{uniform({2, 3}), uniform({2, 4})}}, "[2, 4]");
  op.error({{uniform({2, 3}), uniform({3})}}, "[3]");
  op.error({{uniform({2}), uniform({2})}, 1}, "dim must be in [-1, 0], got 1");
  op.error({{uniform({}), uniform({})}}, "dimension");
}

Array reference_stack(const Call& call) {
  std::vector<Array> parts = call.arrays("tensors");
  Ints sizes = parts[0].sizes();
  const std::int64_t dim = call.integer("dim");
  sizes.insert(sizes.begin() + (dim < 0 ? dim + parts[0].dim() + 1 : dim), 1);
  for (Array& part : parts) part = part.reshaped(sizes);
  return concatenated(parts, dim, common_dtype(parts));
}

OPERATOR_RECORD(stack) {
  op.reference(reference_stack).tolerance(kExact);
  for (const Ints& sizes : shapes()) op.sample({std::vector(2, uniform(sizes)), -1});
  for (const int dim : {0, 1, -3}) op.sample({std::vector(3, uniform({2, 4})), dim});
  op.sample({std::vector(3, uniform({700, 5})), 1}).dtypes(DType::kFloat32);
  op.sample({{uniform({3}), uniform({3}).as(DType::kInt8)}});
  op.error({std::vector<Input>()}, "tensors");
  op.error({{uniform({2, 3}), uniform({2, 4})}}, "[2, 4]");
  op.error({{uniform({0}), uniform({2})}}, "[2]");
  op.error({{uniform({2}), uniform({2})}, 2}, "dim must be in [-2, 1], got 2");
}

}  // namespace
}  // namespace tessera::harness
