// The generic tests require that a call leaves its arguments alone, so the updates of running
// statistics are tested in the written tests.

#include <limits>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/normalization/plain_norm.h"

namespace tessera::harness {
namespace {

// A deviation from the mean, times a weight, plus a bias: each may cancel.
constexpr Tolerance kCancelling = {.absolute = 4};

std::optional<Array> optional_array(const Call& call, const char* name) {
  return call.has(name) ? std::optional(call.array(name)) : std::nullopt;
}

PlainNorm plain_norm(const Call& call, const Membership& members) {
  return {.input = call.array("input"),
          .members = members,
          .eps = call.has("eps") ? call.real("eps") : 0,
          .weight = optional_array(call, "weight"),
          .bias = optional_array(call, "bias")};
}

Array with_running_statistics(const Call& call) {
  PlainNorm norm = plain_norm(call, Membership::of_batch(call.array("input").sizes()));
  norm.given = Moments{call.array("running_mean"), call.array("running_var")};
  return norm.output();
}

Input means(std::int64_t channels) { return uniform({channels}).constant(); }
Input variances(std::int64_t channels) { return uniform({channels}, 0.5, 4).constant(); }

OPERATOR_RECORD(batch_norm) {
  op.dtypes(kFloating).tolerance(kCancelling).reference([](const Call& call) {
    Array x = call.array("input");
    if (x.numel() == 0) return x;
    if (!call.flag("training")) return with_running_statistics(call);
    return plain_norm(call, Membership::of_batch(x.sizes())).output();
  });
  const std::nullopt_t none = std::nullopt;
  for (const Ints& sizes : {Ints{5, 19}, {3, 2, 11}, {9, 2, 3}, {2, 3, 2, 4}, {2, 2, 1, 3, 2}}) {
    const Input x = uniform(sizes);
    const Input each = uniform({sizes[1]});
    op.sample({x, none, none, each, each, true});
    op.sample({x, means(sizes[1]), variances(sizes[1]), each, each});
  }
  const Input x = uniform({4, 3, 2});
  const Input wide = uniform({3}).as(DType::kFloat32);
  op.sample({x, none, none, none, none, true, {"eps", 0.5}});
  op.sample({x, none, none, none, uniform({3}), true});
  op.sample({x, none, none, wide, wide, true}).dtypes(k16BitFloats);
  op.sample({uniform({1, 3}), means(3), variances(3), {"eps", 0}});
  op.sample({uniform({6, 8, 30, 30}), none, none, uniform({8}), uniform({8}), true})
      .dtypes(DType::kFloat32);
  op.sample({uniform({0, 3, 2}), none, none, uniform({3}), uniform({3}), true});
  op.sample({uniform({2, 0}), means(0), variances(0)});
  op.sample({uniform({0}), means(0), variances(0)});

  op.error({uniform({}), none, none}, "input must have shape [N, C, ...], got []");
  op.error({uniform({3}), means(3), variances(3)}, "input must have shape [N, C, ...], got [3]");
  op.error({uniform({1, 3, 1}), means(3), variances(3), {"training", true}},
           "input must have more than one value per channel in training, got shape [1, 3, 1]");
  op.error({x, none, none},
           "running_mean and running_var must be given if training is false, got None");
  op.error({x, means(3), none, {"training", true}},
           "running_mean and running_var must be given together, got only running_mean");
  op.error({x, means(3), variances(4), {"training", true}},
           "running_var must have shape [3] (the channels of input), got [4]");
  op.error({x, means(3), variances(3), uniform({3, 1}), none, true},
           "weight must have shape [3] (the channels of input), got [3, 1]");
  op.error({x, means(3), variances(3), none, uniform({3}).as(DType::kFloat64), true},
           "bias must have dtype float32 (that of input), got float64");
  op.error({x, means(3).as(DType::kBFloat16), variances(3)},
           "running_mean must have dtype float16 (that of input) or float32, got bfloat16")
      .dtypes(DType::kFloat16);
  op.error({x, means(3), variances(3), {"training", true}, {"eps", 0}},
           "eps must be positive in training, got 0");
  op.error({x, means(3), variances(3), {"eps", -1}}, "eps must not be negative, got -1");
}

OPERATOR_RECORD(instance_norm) {
  op.dtypes(kFloating).tolerance(kCancelling).reference([](const Call& call) {
    Array x = call.array("input");
    if (x.numel() == 0) return x;
    if (!call.flag("use_input_stats")) return with_running_statistics(call);
    return plain_norm(call, Membership::of_groups(x.sizes(), x.size(1))).output();
  });
  for (const Ints& sizes : {Ints{2, 3, 7}, {2, 2, 35}, {2, 3, 2, 4}}) {
    const Input each = uniform({sizes[1]});
    op.sample({uniform(sizes), {"weight", each}, {"bias", each}});
  }
  op.sample({uniform({1, 2, 2, 3, 2}), {"eps", 0.5}});
  op.sample({uniform({2, 3}), means(3), variances(3), uniform({3}), uniform({3}), false});
  op.sample({uniform({6, 8, 30, 30}), {"weight", uniform({8})}}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 3, 2})});
  op.sample({uniform({2, 3, 0}), {"weight", uniform({3})}});

  op.error({uniform({})}, "input must have shape [N, C, ...], got []");
  op.error({uniform({4, 3}), means(3), variances(3)},
           "input must have more than one value per channel of a sample with use_input_stats, got "
           "shape [4, 3]");
  op.error({uniform({2, 3, 4}), {"use_input_stats", false}},
           "running_mean and running_var must be given if use_input_stats is false");
  op.error({uniform({2, 3, 4}), means(3), variances(3), uniform({2})},
           "weight must have shape [3] (the channels of input), got [2]");
}

OPERATOR_RECORD(group_norm) {
  op.dtypes(kFloating).tolerance(kCancelling).reference([](const Call& call) {
    const Ints sizes = call.array("input").sizes();
    return plain_norm(call, Membership::of_groups(sizes, call.integer("num_groups"))).output();
  });
  for (const Ints& sizes : {Ints{3, 12}, {2, 4, 3}, {1, 4, 33}, {2, 4, 2, 3}}) {
    const Input each = uniform({sizes[1]});
    op.sample({uniform(sizes), 2, each, each});
  }
  op.sample({uniform({2, 3, 5}), 1, {"eps", 0.5}});
  op.sample({uniform({2, 3, 5}), 3, {"bias", uniform({3})}});
  op.sample({uniform({6, 8, 30, 30}), 2, uniform({8}), uniform({8})}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 4, 2}), 2, uniform({4})});

  op.error({uniform({}), 1}, "input must have shape [N, C, ...], got []");
  op.error({uniform({2, 7, 4}), 2},
           "num_groups must be a positive divisor of 7 (the channels of input), got 2");
  op.error({uniform({2, 7, 4}), 0}, "num_groups must be a positive divisor of 7");
  op.error({uniform({2, 0, 4}), 1}, "input must have elements in each sample, got shape [2, 0, 4]");
  op.error({uniform({1, 4}), 4},
           "input must have more than one value per group, got shape [1, 4] for 4 groups");
  op.error({uniform({2, 4}), 2, uniform({2})},
           "weight must have shape [4] (the channels of input), got [2]");
}

PlainNorm plain_layer_norm(const Call& call) {
  return plain_norm(call, Membership::of_layer(call.array("input").sizes(),
                                               std::ssize(call.ints("normalized_shape"))));
}

void add_layer_samples(Record op) {
  op.dtypes(kFloating).tolerance(kCancelling);
  op.sample({uniform({3, 37}), {37}, uniform({37})});
  op.sample({uniform({2, 2, 3, 4}), {3, 4}, uniform({3, 4}), {"eps", 0.5}});
  op.sample({uniform({7}), {7}});
  op.sample({uniform({2, 5}), {5}, uniform({5}).as(DType::kFloat32)}).dtypes(k16BitFloats);
  op.sample({uniform({150, 250}), {250}, uniform({250})}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 3}), {3}, uniform({3})});
  op.sample({uniform({3, 0}), Ints{0}, uniform({0})});

  op.error({uniform({}), Ints{}}, "normalized_shape must have at least one dimension, got []");
  op.error({uniform({3}), {2, 3}},
           "the shape of input must end in [2, 3] (normalized_shape), got [3]");
  op.error({uniform({2, 3}), {2}}, "the shape of input must end in [2]");
  op.error({uniform({2, 3}), {2, 3}, uniform({6})},
           "weight must have shape [2, 3] (normalized_shape), got [6]");
}

OPERATOR_RECORD(layer_norm) {
  op.reference([](const Call& call) { return plain_layer_norm(call).output(); });
  add_layer_samples(op);
  op.sample({uniform({3, 2, 5}), {2, 5}, uniform({2, 5}), uniform({2, 5})});
  op.sample({uniform({3, 9}), {9}, {"bias", uniform({9})}});
  op.sample({uniform({3, 1}), {1}, uniform({1}), uniform({1})}).not_smooth();
  op.sample({literal({{1, kInf, 2}, {1, kNaN, 2}, {1, 2, 4}}), {3}});
  op.error({uniform({2, 3}), {3}, {"bias", uniform({2})}},
           "bias must have shape [3] (normalized_shape), got [2]");
  op.error({uniform({2, 3}), {3}, uniform({3}).as(DType::kFloat16)},
           "weight must have dtype float32 (that of input), got float16");
}

OPERATOR_RECORD(rms_norm) {
  op.reference([](const Call& call) {
    PlainNorm norm = plain_layer_norm(call);
    norm.centres = false;
    if (!call.has("eps")) {
      norm.eps = norm.input.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                                       : std::numeric_limits<float>::epsilon();
    }
    return norm.output();
  });
  add_layer_samples(op);
  op.sample({uniform({2, 3}, -1e-3, 1e-3), {3}}).not_smooth();
  op.sample({uniform({2, 3}), {3}, uniform({3}).as(DType::kInt64)});
  op.sample({literal({{1, kInf}, {0, 0}}), {2}});
}

OPERATOR_RECORD(normalize) {
  op.dtypes(kFloating).tolerance({.relative = 8}).reference([](const Call& call) {
    return plain_normalize(call.array("input"), call.real("p"), call.ints("dim"), call.real("eps"));
  });
  op.sample({uniform({3, 19})});
  op.sample({uniform({5, 11}), {"dim", 0}});
  op.sample({uniform({2, 3, 4})});
  op.sample({uniform({2, 3, 4}), {"dim", {-1, 1}}});
  op.sample({uniform({2, 3, 4}), {"dim", {0, 2}}});
  op.sample({uniform({2, 3, 4}), {"dim", std::nullopt}});
  for (const double p : {1.0, 3.0, 0.5, -1.0, 0.0, kInf}) op.sample({uniform({3, 4}, 1, 4), p});
  for (const double p : {1.0, 2.0}) {
    op.sample({literal({{0.25, -0.5}, {3, 4}, {0, 0}}), p, {"eps", 1}});
    op.sample({literal({{0, 0}, {60000, 60000}, {kInf, 1}}), p});
  }
  op.sample({uniform({3, 20, 25, 25})}).dtypes(DType::kFloat32);
  op.sample({uniform({0, 3})});
  op.sample({uniform({3, 0})});
  op.sample({uniform({}), {"dim", 0}});

  op.error({uniform({3})}, "dim must be in [-1, 0], got 1");
  op.error({uniform({3, 3}), {"dim", {1, -1}}}, "dim");
}

}  // namespace
}  // namespace tessera::harness
