#include <cstdint>
#include <string>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/convolution/plain_convolution.h"

namespace tessera::harness {
namespace {

constexpr Tolerance kSumTolerance = {.absolute = 4};
constexpr std::int64_t kHuge = std::int64_t{1} << 59;

ConvSettings settings_of(const Call& call, const Array& weight) {
  const std::int64_t rank = weight.dim() - 2;
  const auto per_dimension = [&](const char* name) {
    const Ints values = call.ints(name);
    return values.size() == 1 ? Ints(rank, values[0]) : values;
  };
  ConvSettings settings = {
      .transposed = call.has("output_padding"),
      .stride = per_dimension("stride"),
      .padding = call.is_list("padding") ? per_dimension("padding") : Ints(rank),
      .far_padding = {},
      .dilation = per_dimension("dilation"),
      .groups = call.integer("groups")};
  settings.far_padding = settings.padding;
  for (std::int64_t d = 0; d < rank; ++d) {
    if (settings.transposed) settings.far_padding[d] -= per_dimension("output_padding")[d];
    if (!call.is_list("padding") && call.text("padding") == "same") {
      const std::int64_t total = (weight.size(d + 2) - 1) * settings.dilation[d];
      settings.padding[d] = total / 2;
      settings.far_padding[d] = total - total / 2;
    }
  }
  return settings;
}

Array reference_conv(const Call& call) {
  const Array input = call.array("input");
  const Array weight = call.array("weight");
  const ConvSettings settings = settings_of(call, weight);
  const std::int64_t channels =
      settings.transposed ? weight.size(1) * settings.groups : weight.size(0);
  const Array bias = call.has("bias") ? call.array("bias") : Array({channels}, input.dtype());
  if (input.dim() == weight.dim()) return plain_convolution(input, weight, bias, settings);
  Ints sizes = input.sizes();
  sizes.insert(sizes.begin(), 1);
  const Array result = plain_convolution(input.reshaped(sizes), weight, bias, settings);
  return result.reshaped(IntList(result.sizes()).drop_first(1));
}

void describe_convolution(Record op) {
  op.dtypes(kNumeric).tolerance(kSumTolerance).reference(reference_conv);
}

OPERATOR_RECORD(conv1d) {
  describe_convolution(op);
  op.sample({uniform({2, 3, 7}), uniform({2, 3, 3})});
  op.sample({uniform({2, 4, 9}), uniform({6, 2, 3}), uniform({6}), 2, 3, 2, 2});
  op.sample({uniform({3, 6}), uniform({2, 3, 4}), uniform({2}), {"padding", "same"}});
  op.sample({uniform({1, 2, 5}), uniform({1, 2, 5}), {"padding", "valid"}});
  op.sample({uniform({1, 2, 3}), uniform({2, 2, 2}), {"stride", kHuge}, {"padding", kHuge}});
  op.sample({uniform({2, 4, 5000}), uniform({5, 4, 3}), {"dilation", 700}}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 2, 5}), uniform({3, 2, 2})});
  op.error({uniform({}), uniform({1, 1, 1})}, "input must have shape [N, C, L] or [C, L], got []");
  op.error({uniform({1, 1, 4}), uniform({1, 1, 2}), {"stride", {1, 1}}},
           "stride must have 1 value, got [1, 1]");
}

OPERATOR_RECORD(conv2d) {
  describe_convolution(op);
  op.sample({uniform({2, 2, 4, 5}), uniform({3, 2, 3, 2}), uniform({3})});
  op.sample(
      {uniform({1, 4, 5, 4}), uniform({2, 2, 2, 3}), uniform({2}), {2, 1}, {1, 2}, {1, 2}, 2});
  op.sample({uniform({2, 4, 3}), uniform({2, 2, 2, 3}), {"padding", "same"}, {"dilation", {3, 1}}});
  op.sample({uniform({2, 3, 2, 3}), uniform({4, 3, 1, 1}), uniform({4})});
  op.sample({uniform({1, 2, 4, 1}), uniform({2, 2, 3, 1}), {"padding", {1, 0}}});
  op.sample({uniform({1, 9, 3, 3}), uniform({9, 1, 2, 2}), uniform({9}), 1, 1, 1, 9});
  op.sample({uniform({4, 9, 33, 31}), uniform({7, 9, 3, 3}), uniform({7}), 2, 1})
      .dtypes(DType::kFloat32);
  op.sample({uniform({0, 2, 4, 4}), uniform({3, 2, 2, 2}), uniform({3})});
  op.sample({uniform({2, 0, 4, 4}), uniform({3, 0, 2, 2}), uniform({3})});
  op.sample({uniform({2, 2, 4, 4}), uniform({0, 2, 2, 2})});
  op.sample({uniform({1, 2, 0, 4}), uniform({3, 2, 2, 2}), uniform({3}), 1, 1});

  const Input x = uniform({1, 4, 5, 5});
  const Input w = uniform({6, 4, 3, 3});
  op.error({uniform({}), w}, "input must have shape [N, C, H, W] or [C, H, W], got []");
  op.error({x, uniform({6, 4, 3})}, "weight must have 4 dimensions, got shape [6, 4, 3]");
  op.error({x, w.as(DType::kFloat64)}, "weight must have the dtype of input, float32, got float64");
  op.error({x, w, uniform({6}).as(DType::kInt64)}, "bias must have the dtype of input");
  op.error({x, w, uniform({1})}, "bias must have shape [6] (the channels of the result), got [1]");
  op.error({x, w, {"groups", 0}}, "groups must be positive, got 0");
  op.error({x, w, {"groups", 4}}, "weight must have a first dimension that groups = 4 divides");
  op.error({x, w, {"groups", 2}}, "input must have 8 channels");
  op.error({x, uniform({0, 4, 3, 3}), {"groups", kHuge}}, "groups must give at most 2^60 channels");
  op.error({x, uniform({6, 4, 0, 3})}, "weight must have a kernel that is not empty");
  op.error({x, w, {"stride", {1, 0}}}, "stride must be positive, got [1, 0]");
  op.error({x, w, {"dilation", 0}}, "dilation must be positive, got [0]");
  op.error({x, w, {"padding", -1}}, "padding must be non-negative, got [-1]");
  op.error({x, w, {"padding", {1, 1, 1}}}, "padding must have 1 value or 2, got [1, 1, 1]");
  op.error({x, w, {"padding", 8 * kHuge}}, "padding must be at most 2^60");
  op.error({x, w, {"padding", kHuge}}, "is too large for a tensor");
  op.error({x, w, {"dilation", 2 * kHuge}}, "dilation must keep the kernel shorter than 2^60");
  op.error({x, w, {"stride", 2}, {"padding", "same"}}, "stride must be 1 with padding 'same'");
  op.error({x, w, {"dilation", {1, 3}}}, "input must have a length of at least 7");
}

OPERATOR_RECORD(conv3d) {
  describe_convolution(op);
  op.sample({uniform({2, 2, 3, 3, 4}), uniform({2, 2, 2, 2, 3}), uniform({2})});
  op.sample({uniform({2, 4, 3, 2}),
             uniform({4, 1, 2, 2, 1}),
             uniform({4}),
             {2, 1, 2},
             {1, 0, 1},
             {2, 1, 1},
             2});
  op.sample({uniform({1, 1, 3, 2, 3}), uniform({2, 1, 2, 3, 2}), {"padding", "same"}});
  op.sample({uniform({1, 2, 25, 26, 27}), uniform({4, 2, 3, 2, 3}), {"stride", 2}, {"padding", 1}})
      .dtypes(DType::kFloat32);
  op.sample({uniform({0, 1, 2, 2, 2}), uniform({1, 1, 1, 1, 1})});
  op.error({uniform({}), uniform({1, 1, 1, 1, 1})}, "input must have shape [N, C, D, H, W]");
}

OPERATOR_RECORD(conv_transpose1d) {
  describe_convolution(op);
  op.sample({uniform({2, 3, 5}), uniform({3, 2, 3})});
  op.sample({uniform({2, 4, 4}), uniform({4, 3, 3}), uniform({6}), 3, 2, 1, 2, 2});
  op.sample({uniform({2, 3}), uniform({2, 2, 1}), uniform({2}), 4});
  op.sample({uniform({1, 2, 3}), uniform({2, 2, 2}), {"output_padding", 2}, {"dilation", 3}});
  op.sample({uniform({1, 2, 1}), uniform({2, 2, 3}), {"stride", kHuge}});
  op.sample({uniform({2, 4, 5000}), uniform({4, 3, 5}), {"stride", 3}}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 2, 5}), uniform({2, 3, 2})});
  op.error({uniform({}), uniform({1, 1, 1})}, "input must have shape [N, C, L] or [C, L], got []");
  op.error({uniform({1, 1, 100}), uniform({1, 1, 1}), {"stride", kHuge}},
           "stride must keep the result shorter than 2^60");
}

OPERATOR_RECORD(conv_transpose2d) {
  describe_convolution(op);
  op.sample({uniform({2, 2, 3, 2}), uniform({2, 3, 2, 3}), uniform({3})});
  op.sample({uniform({1, 4, 2, 3}),
             uniform({4, 1, 3, 2}),
             uniform({2}),
             {2, 3},
             {1, 0},
             {1, 2},
             2,
             {1, 2}});
  op.sample({uniform({3, 2, 2}), uniform({3, 2, 1, 1}), uniform({2})});
  op.sample({uniform({1, 9, 2, 2}), uniform({9, 1, 3, 3}), uniform({9}), 2, 1, 1, 9});
  op.sample({uniform({4, 9, 33, 31}), uniform({9, 4, 4, 4}), uniform({4}), 2, 1})
      .dtypes(DType::kFloat32);
  op.sample({uniform({2, 0, 2, 2}), uniform({0, 3, 2, 2}), uniform({3})});
  op.sample({uniform({1, 2, 2, 3}), uniform({2, 2, 1, 1}), {"padding", 1}});

  const Input x = uniform({1, 4, 2, 2});
  const Input w = uniform({4, 3, 2, 2});
  op.error({uniform({}), w}, "input must have shape [N, C, H, W] or [C, H, W], got []");
  op.error({x, uniform({3, 4, 2, 2})}, "input must have 3 channels");
  op.error({x, w, uniform({3}), {"groups", 2}}, "bias must have shape [6]");
  op.error({x, w, {"output_padding", 1}},
           "output_padding must be less than stride [1, 1] or dilation [1, 1], got [1]");
  op.error({x, w, {"output_padding", -1}}, "output_padding must be non-negative");
  op.error({x, w, {"padding", 2}}, "padding must not remove more than the 3 elements");
}

OPERATOR_RECORD(conv_transpose3d) {
  describe_convolution(op);
  op.sample({uniform({1, 2, 2, 2, 3}), uniform({2, 2, 2, 2, 2}), uniform({2}), 2});
  op.sample({uniform({2, 3, 2, 2}),
             uniform({2, 1, 3, 1, 2}),
             uniform({2}),
             {2, 1, 1},
             {1, 0, 0},
             {1, 0, 1},
             2,
             {1, 1, 2}});
  op.sample({uniform({1, 4, 10, 11, 13}), uniform({4, 3, 3, 2, 2}), {"stride", 2}})
      .dtypes(DType::kFloat32);
  op.sample({uniform({0, 1, 2, 2, 2}), uniform({1, 1, 1, 1, 1})});
  op.error({uniform({}), uniform({1, 1, 1, 1, 1})}, "input must have shape [N, C, D, H, W]");
}

}  // namespace
}  // namespace tessera::harness
