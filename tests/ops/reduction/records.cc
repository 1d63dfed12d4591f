#include <algorithm>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

// The sum over the call's dimensions of the elements of `input`, unrounded.
Array sum_of(const Array& input, const Call& call, DType dtype) {
  const Ints dims = call.ints("dim");
  const auto is_reduced = [&](std::int64_t d) {
    return dims.empty() || std::ranges::any_of(dims, [&](auto e) { return input.wrap(e) == d; });
  };
  Ints kept;
  Ints squeezed;
  for (std::int64_t d = 0; d < input.dim(); ++d) {
    kept.push_back(is_reduced(d) ? 1 : input.size(d));
    if (!is_reduced(d)) squeezed.push_back(input.size(d));
  }
  Array sums(kept, dtype);
  std::int64_t place = 0;
  for_each_index(input.sizes(), [&](IntList at) {
    std::int64_t target = 0;
    for (std::size_t d = 0; d < at.size(); ++d) target = target * kept[d] + at[d] % kept[d];
    sums[target] += input[place++];
  });
  return call.flag("keepdim") ? sums : sums.reshaped(squeezed);
}

Array reference_sum(const Call& call) {
  const Array input = call.array("input");
  const DType dtype =
      call.dtype("dtype", is_floating_point(input.dtype()) ? input.dtype() : DType::kInt64);
  return sum_of(input.cast(dtype), call, dtype);
}

Array reference_mean(const Call& call) {
  const Array input = call.array("input");
  const DType dtype = call.dtype("dtype", input.dtype());
  const Array sums = sum_of(input, call, dtype);
  return map(sums, dtype, [&](Real sum) { return sum * sums.numel() / input.numel(); });
}

// The elements are positive, so that errors are relative to the result.
void add_samples(Record op) {
  const auto positive = [](IntList sizes) { return uniform(sizes, 0.5, 4); };
  op.tolerance({.relative = 4});
  op.sample({positive({})});
  op.sample({positive({}), -1, {"keepdim", true}});
  op.sample({positive({5})});
  op.sample({positive({3, 4}), 0});
  op.sample({positive({3, 4}), 1, true});
  op.sample({positive({3, 4}), Ints{}});
  op.sample({positive({3, 4}), std::nullopt, {"keepdim", true}});
  op.sample({positive({3, 1, 5}), 1});
  op.sample({positive({3, 4, 5}), {0, -1}});
  op.sample({positive({2, 3, 4, 5}), {3, 1}, {"keepdim", true}});
  op.sample({positive({0, 3}), 0});
  op.sample({positive({0, 3}), 1});
  op.sample({positive({2, 0, 3})});
  op.sample({positive({37, 75}), 0});
  op.sample({positive({37, 75}), 1});
  op.sample({positive({3, 4}), 1, {"dtype", DType::kFloat64}});
  op.sample({positive({301, 250}), 0}).dtypes(DType::kFloat32);
  op.sample({positive({301, 250}), 1}).dtypes(DType::kBFloat16);
  op.sample({literal({{1, kInf, 2}, {kInf, -kInf, 0}, {1, kNaN, 2}, {1, 2, 3}}), 1})
      .dtypes(kFloating);
  op.error({positive({3}), 1}, "dim must be in [-1, 0], got 1");
  op.error({positive({3, 4}), {1, -1}}, "dim must not repeat a dimension, got [1, -1]");
}

OPERATOR_RECORD(sum) {
  add_samples(op.reference(reference_sum));
  op.sample({uniform({4, 6}), 1}).tolerance({.relative = 4, .absolute = 16});
  op.sample({uniform({3, 4}, 0, 3), 0, {"dtype", DType::kInt32}});
  op.sample({uniform({3, 200}, 0, 3), 1, {"dtype", DType::kUInt8}});
  op.sample({literal({{1, -1}, {0, 0}, {0.5, 0}}), 1, {"dtype", DType::kBool}});
  op.sample({uniform({3, 4}, 0, 3).constant(), 0, {"dtype", DType::kFloat16}});
}

OPERATOR_RECORD(mean) {
  add_samples(op.dtypes(kFloating).reference(reference_mean));
  op.sample({uniform({3, 4}, 0, 9).as(DType::kInt32), 1, {"dtype", kEachDType}});
  op.error({uniform({3}).as(DType::kInt64)},
           "input must be floating point unless dtype is given, got int64");
  op.error({uniform({3}), {"dtype", DType::kInt32}}, "dtype must be floating point, got int32");
}

}  // namespace
}  // namespace tessera::harness
