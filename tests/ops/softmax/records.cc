#include <string>

#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/softmax/reference.h"

namespace tessera::harness {
namespace {

Array converted_input(const Call& call) {
  const Array x = call.array("input");
  return x.cast(call.dtype("dtype", x.dtype()));
}

void add_softmax_samples(Record op) {
  op.sample({uniform({3, 5}), 1});
  op.sample({uniform({2, 3, 4}), -2});
  op.sample({uniform({3, 17}), 0});
  op.sample({uniform({17, 3}), 1});
  op.sample({uniform({2, 43}), -1});
  op.sample({uniform({4, 1}), 1});
  op.sample({uniform({}), 0});
  op.sample({uniform({0, 3}), 1});
  op.sample({uniform({3, 0}), 1});
  op.sample({uniform({131, 270}), 1});
  op.sample({uniform({2, 9, 300}), 1});
  op.sample({uniform({3, 5}).as(DType::kInt32), 1, {"dtype", kEachDType}});
  op.sample({uniform({3, 5}), 0, {"dtype", DType::kFloat64}});
  op.sample({uniform({3, 5}).constant(), 0, {"dtype", DType::kFloat16}});
  op.sample({literal({{1000, 1001, 999}, {-1000, -1001, -999}}), 1}).not_smooth();
  op.sample({literal({{0, -kInf, 1}, {-kInf, -kInf, -kInf}, {1, kNaN, 2}, {kInf, kInf, 0}}), 1});
  op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
  op.error({uniform({3}), 0, {"dtype", DType::kInt64}}, "dtype must be floating point, got int64");
}

// Rounding x - largest, which is at most 8 here, moves its exponential by up to 2 epsilons.
OPERATOR_RECORD(softmax) {
  op.dtypes(kFloating).tolerance({.relative = 6}).reference([](const Call& call) {
    return plain_softmax(converted_input(call), call.integer("dim"));
  });
  add_softmax_samples(op);
}

// The logarithm of a sum near 1 keeps that sum's absolute error.
OPERATOR_RECORD(log_softmax) {
  op.dtypes(kFloating).tolerance({.absolute = 2}).reference([](const Call& call) {
    return plain_log_softmax(converted_input(call), call.integer("dim"));
  });
  add_softmax_samples(op);
}

PlainLoss loss_of(const Call& call) {
  const std::string reduction = call.text("reduction");
  return {.target = call.array("target"),
          .weight = call.has("weight") ? std::optional(call.array("weight")) : std::nullopt,
          .ignore_index = call.integer("ignore_index"),
          .reduction = reduction == "none"  ? Reduction::kNone
                       : reduction == "sum" ? Reduction::kSum
                                            : Reduction::kMean,
          .smoothing = call.has("label_smoothing") ? call.real("label_smoothing") : 0};
}

Input weights(std::int64_t classes) { return uniform({classes}, 0.25, 2); }

void add_label_samples(Record op) {
  const Input labels = literal({2, 0, 1, 2}).as(DType::kInt64);
  for (const char* const name : {"none", "mean", "sum"}) {
    const Argument reduction("reduction", name);
    op.sample({uniform({4, 3}), labels, reduction});
    op.sample({uniform({4, 3}), labels, weights(3), {"ignore_index", 1}, reduction});
    op.sample({uniform({2, 3, 2, 4}), indices({2, 2, 4}, 3), weights(3), reduction});
    op.sample({uniform({5}), indices({}, 5), weights(5), reduction});
    op.sample({uniform({0, 3}), indices({0}, 3), reduction}).not_smooth();
  }
  op.sample({uniform({5}), indices({1}, 5), {"reduction", "none"}});
  op.sample({uniform({4, 3}), labels.as(DType::kUInt8)});
  op.sample({uniform({4, 3}), labels.as(DType::kInt32)});
  op.sample({uniform({2, 3}), literal({-100, -100}).as(DType::kInt64)}).not_smooth();
  op.sample({uniform({2, 0}), literal({-100, -100}).as(DType::kInt64), {"reduction", "none"}});
  op.sample(
      {uniform({2100, 17}), indices({2100}, 17), weights(17).constant(), {"ignore_index", 3}});

  op.error({uniform({}), indices({}, 1)}, "input must have shape [C] or [N, C, ...], got []");
  op.error({uniform({5}), indices({2}, 5)}, "a target of labels must have shape []");
  op.error({uniform({3, 3}), labels}, "a target of labels must have shape [3]");
  op.error({uniform({4, 2}), labels},
           "target must be in [0, 2) or equal ignore_index, -100, got 2");
  op.error({uniform({1, 2}), literal({-1}).as(DType::kInt64)}, "got -1");
  op.error({uniform({4, 3}), labels.as(DType::kInt16)}, "int64, int32 or uint8, got int16");
  op.error({uniform({4, 3}), labels, weights(4)}, "weight must have shape [3]");
  op.error({uniform({4, 3}), labels, weights(3).as(DType::kFloat64)}, "the dtype of input");
  op.error({uniform({4, 3}), labels, {"reduction", "batchmean"}}, "got batchmean");
}

// Terms of both signs cancel.
OPERATOR_RECORD(nll_loss) {
  op.dtypes(kFloating).tolerance({.absolute = 4}).reference([](const Call& call) {
    return loss_of(call).of(call.array("input"));
  });
  add_label_samples(op);
  op.error({uniform({4, 3}), uniform({4, 3})}, "int64, int32 or uint8, got float32");
}

// The errors are those of log_softmax.
OPERATOR_RECORD(cross_entropy) {
  op.dtypes(kFloating).tolerance({.absolute = 2}).reference([](const Call& call) {
    const Array x = call.array("input");
    return loss_of(call).of(plain_log_softmax(x, x.dim() > 1 ? 1 : 0));
  });
  add_label_samples(op);
  const Argument smooth("label_smoothing", 0.25);
  for (const char* const name : {"none", "mean", "sum"}) {
    const Argument reduction("reduction", name);
    op.sample(
        {uniform({6, 3}), indices({6}, 3), weights(3), {"ignore_index", 1}, reduction, smooth});
    op.sample({uniform({4, 3}), uniform({4, 3}, 0, 1), reduction});
    op.sample({uniform({2, 3, 4}), uniform({2, 3, 4}, 0, 1), weights(3), reduction, smooth});
    op.sample({uniform({5}), uniform({5}, 0, 1), weights(5), reduction});
    op.sample({uniform({0, 3}), uniform({0, 3}), reduction}).not_smooth();
  }
  op.sample({uniform({4, 3}), indices({4}, 3), {"label_smoothing", 1.0}});
  op.sample({uniform({4, 3}), uniform({4, 3}, 0, 1).as(DType::kFloat64)});
  op.sample({uniform({2, 5, 600}), uniform({2, 5, 600}, 0, 1), smooth});

  op.error({uniform({4, 3}), uniform({4})}, "probabilities must have the shape of input, [4, 3]");
  op.error({uniform({3}), uniform({3}), {"ignore_index", 0}}, "ignore_index must be negative");
  for (const double smoothing : {-0.5, 1.5, kNaN}) {
    op.error({uniform({3}), uniform({3}), {"label_smoothing", smoothing}}, "must be in [0, 1]");
  }
}

}  // namespace
}  // namespace tessera::harness
