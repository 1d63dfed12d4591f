#include <cstddef>
#include <cstdint>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/pooling/plain_pool.h"

namespace tessera::harness {
namespace {

// A sum of a few terms of either sign is off by some roundings of the largest.
constexpr Tolerance kSumTolerance = {.absolute = 4};

Ints per_axis(const Ints& values, std::size_t axes) {
  return values.size() == 1 ? Ints(axes, values[0]) : values;
}

PlainPool plain_pool(const Call& call, std::size_t axes) {
  PlainPool pool = {
      .kernel = per_axis(call.ints("kernel_size"), axes),
      .stride = per_axis(call.ints(call.ints("stride").empty() ? "kernel_size" : "stride"), axes),
      .padding = per_axis(call.ints("padding"), axes),
      .dilation = call.has("dilation") ? per_axis(call.ints("dilation"), axes) : Ints(axes, 1),
      .ceil_mode = call.flag("ceil_mode"),
      .count_include_pad = !call.has("count_include_pad") || call.flag("count_include_pad")};
  if (call.has("divisor_override")) pool.divisor = call.integer("divisor_override");
  return pool;
}

// `leading`, and then the last `axes` of three spatial sizes.
Ints shape(Ints leading, const Ints& spatial, std::size_t axes) {
  leading.insert(leading.end(), spatial.end() - axes, spatial.end());
  return leading;
}

Ints large_shape(std::size_t axes) {
  return axes == 1 ? Ints{3, 5, 2201} : axes == 2 ? Ints{2, 3, 75, 77} : Ints{1, 3, 17, 18, 37};
}

// What maxima and averages have in common.
void describe_windows(Record op, std::size_t axes) {
  const Input small = uniform(shape({2, 2}, {3, 4, 7}, axes));
  op.sample({small, 2});
  op.sample({small, 3, 2, 1});
  op.sample({small,
             shape({}, {2, 3, 2}, axes),
             shape({}, {1, 2, 3}, axes),
             shape({}, {0, 1, 1}, axes),
             {"ceil_mode", true}});
  op.sample({uniform(shape({3}, {3, 4, 7}, axes)), 2, 1});
  op.sample({uniform(shape({0, 2}, {3, 4, 7}, axes)), 2});
  op.sample({uniform(large_shape(axes)), 3, 2, 1}).dtypes(DType::kFloat32).not_smooth();

  op.error({uniform({}), 2}, "input must have shape [C, ");
  op.error({uniform(shape({1, 1, 1}, {4, 4, 4}, axes)), 2}, "input must have shape [C, ");
  op.error({uniform(shape({2, 0}, {4, 4, 4}, axes)), 2}, "no empty dimension but the batch");
  op.error({small, 0}, "kernel_size must be in [1, 2147483647], got [0]");
  op.error({small, std::int64_t{1} << 62}, "kernel_size must be in [1, 2147483647]");
  op.error({small, {2, 2, 2, 2}}, "kernel_size must have one value");
  op.error({small, 2, 0}, "stride must be in [1, 2147483647], got [0]");
  op.error({small, 2, 1, -1}, "padding must be in [0, 2147483647], got [-1]");
  op.error({small, 3, 1, 2}, "padding must be at most half of kernel_size [3], got [2]");
  op.error({small, 8}, "input must be large enough for a window of 8 with padding 0");
}

void describe_max(Record op, std::size_t axes, bool with_indices) {
  op.dtypes(kNumeric).tolerance(kExact).reference([=](const Call& call) {
    const std::vector<Array> results = plain_pool(call, axes).max(call.array("input"));
    return with_indices ? Results(results) : Results(results[0]);
  });
  describe_windows(op, axes);
  op.sample({uniform(shape({1, 2}, {4, 5, 9}, axes)), 2, 1, 1, 2});
  op.sample({uniform(shape({1, 2}, {1, 1, 1}, axes)), 2, 1, 1, 2}).not_smooth();  // only padding
  op.error({uniform(shape({1}, {4, 4, 4}, axes)), 2, {"dilation", 0}}, "dilation must be in [1, ");
}

void describe_average(Record op, std::size_t axes) {
  op.dtypes(kFloating | DType::kInt64).tolerance(kSumTolerance).reference([=](const Call& call) {
    return plain_pool(call, axes).average(call.array("input"));
  });
  describe_windows(op, axes);
  const Input small = uniform(shape({1, 2}, {4, 4, 6}, axes));
  op.sample({small, 3, 2, 1, true, false});
  op.sample({uniform(shape({2}, {2, 2, 2}, axes)), 3, 1, 1});
  if (axes == 1) return;
  op.sample({small, 2, {"divisor_override", -1}});
  op.sample({small, 3, 2, 1, true, false, 5});
  op.error({small, 2, {"divisor_override", 0}}, "divisor_override must not be zero");
}

Array adaptive_average(const Array& input, const Ints& output_size) {
  const std::size_t leading = input.dim() - output_size.size();
  const Ints sizes =
      shape(IntList(input.sizes()).first(leading).to_vector(), output_size, output_size.size());
  return generate(sizes, input.dtype(), [&](IntList at) {
    Ints first = at.to_vector();
    Ints extent(sizes.size(), 1);
    for (std::size_t d = leading; d < sizes.size(); ++d) {
      first[d] = at[d] * input.size(d) / sizes[d];
      extent[d] = ((at[d] + 1) * input.size(d) + sizes[d] - 1) / sizes[d] - first[d];
    }
    Real sum = 0;
    Real count = 0;
    for_each_index(extent, [&](IntList offset) {
      Ints index = first;
      for (std::size_t d = 0; d < index.size(); ++d) index[d] += offset[d];
      sum += input.at(index);
      ++count;
    });
    return sum / count;
  });
}

void describe_adaptive(Record op, std::size_t axes) {
  op.dtypes(kFloating).tolerance(kSumTolerance).reference([=](const Call& call) {
    return adaptive_average(call.array("input"), per_axis(call.ints("output_size"), axes));
  });
  const Input small = uniform(shape({2, 2}, {3, 4, 7}, axes));
  const Input unbatched = uniform(shape({3}, {3, 4, 7}, axes));
  for (const int size : {0, 1, 3}) {
    op.sample({small, size});
    op.sample({unbatched, size});
  }
  op.sample({small, shape({}, {1, 4, 9}, axes)});
  op.sample({uniform(shape({0, 2}, {3, 4, 7}, axes)), 2});
  op.sample({uniform(large_shape(axes)), 1}).dtypes(DType::kFloat32);
  op.sample({uniform(large_shape(axes)), 7}).dtypes(DType::kFloat32);

  op.error({uniform({}), 1}, "input must have shape [C, ");
  op.error({small, -1}, "output_size must not be negative, got [-1]");
  op.error({small, Ints{}}, "output_size must have one value");
  op.error({uniform(shape({2}, {3, 4, 0}, axes)), 2}, "input must have no empty spatial dimension");
}

OPERATOR_RECORD(max_pool1d) { describe_max(op, 1, false); }
OPERATOR_RECORD(max_pool2d) { describe_max(op, 2, false); }
OPERATOR_RECORD(max_pool3d) { describe_max(op, 3, false); }
OPERATOR_RECORD(max_pool1d_with_indices) { describe_max(op, 1, true); }
OPERATOR_RECORD(max_pool2d_with_indices) { describe_max(op, 2, true); }
OPERATOR_RECORD(max_pool3d_with_indices) { describe_max(op, 3, true); }
OPERATOR_RECORD(avg_pool1d) { describe_average(op, 1); }
OPERATOR_RECORD(avg_pool2d) { describe_average(op, 2); }
OPERATOR_RECORD(avg_pool3d) { describe_average(op, 3); }
OPERATOR_RECORD(adaptive_avg_pool1d) { describe_adaptive(op, 1); }
OPERATOR_RECORD(adaptive_avg_pool2d) { describe_adaptive(op, 2); }
OPERATOR_RECORD(adaptive_avg_pool3d) { describe_adaptive(op, 3); }

}  // namespace
}  // namespace tessera::harness
