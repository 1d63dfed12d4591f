#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

using Row = std::vector<Real>;

// Each step adds the errors of two sums and five activations to those before it.
constexpr Tolerance kRecurrentTolerance = {.absolute = 16};

Row row_of(const Array& array, std::int64_t row) {
  const auto first = array.begin() + row * array.size(-1);
  return {first, first + array.size(-1)};
}

void set_row(Array& array, std::int64_t row, const Row& values, std::int64_t col = 0) {
  for (const Real value : values) array[row * array.size(-1) + col++] = value;
}

Row times(const Array& weight, const Row& x) {
  Row y(weight.size(0));
  for (std::int64_t i = 0; i < weight.size(0); ++i) {
    y[i] = std::inner_product(x.begin(), x.end(), weight.begin() + i * std::ssize(x), Real{0});
  }
  return y;
}

// One sequence's step. `weights` is w_ih, w_hh, and then any biases and any projection.
void plain_step(const Row& x, Row& h, Row& c, ListRef<Array> weights) {
  const auto sigmoid = [](Real a) { return 1 / (1 + std::exp(-a)); };
  const std::size_t n = c.size();
  Row gates = times(weights[0], x);
  std::ranges::transform(gates, times(weights[1], h), gates.begin(), std::plus());
  for (const Array& bias : weights.drop_first(2)) {
    if (bias.dim() == 1) std::ranges::transform(gates, bias, gates.begin(), std::plus());
  }
  h.resize(n);
  for (std::size_t j = 0; j < n; ++j) {
    c[j] = sigmoid(gates[n + j]) * c[j] + sigmoid(gates[j]) * std::tanh(gates[2 * n + j]);
    h[j] = sigmoid(gates[3 * n + j]) * std::tanh(c[j]);
  }
  if (weights.size() > 2 && weights.back().dim() == 2) h = times(weights.back(), h);
}

Results reference_lstm_cell(const Call& call) {
  const std::vector<Array> operands = call.operands();
  std::vector<Array> state = call.arrays("hx");
  for (std::int64_t row = 0; row < operands[0].size(0); ++row) {
    Row h = row_of(state[0], row);
    Row c = row_of(state[1], row);
    plain_step(row_of(operands[0], row), h, c, ListRef<Array>(operands).drop_first(1));
    set_row(state[0], row, h);
    set_row(state[1], row, c);
  }
  return state;
}

// The rows of the input that make up sequence `b`.
Ints rows_of_sequence(const Call& call, std::int64_t b) {
  Ints rows;
  if (call.has("data")) {
    std::int64_t first = 0;
    for (const Real count : call.array("batch_sizes")) {
      if (b < count) rows.push_back(first + b);
      first += static_cast<std::int64_t>(count);
    }
    return rows;
  }
  const Ints sizes = call.array("input").sizes();
  const bool batch_first = call.flag("batch_first");
  for (std::int64_t t = 0; t < sizes[batch_first ? 1 : 0]; ++t) {
    rows.push_back(batch_first ? b * sizes[1] + t : t * sizes[1] + b);
  }
  return rows;
}

Results reference_lstm(const Call& call) {
  Array x = call.array(call.has("data") ? "data" : "input");
  std::vector<Array> state = call.arrays("hx");
  const std::vector<Array> params = call.arrays("params");
  const std::int64_t directions = call.flag("bidirectional") ? 2 : 1;
  const std::int64_t each = std::ssize(params) / state[0].size(0);
  const std::int64_t batch = state[0].size(1);
  Ints sizes = x.sizes();
  sizes.back() = directions * state[0].size(2);
  Array y(sizes, x.dtype());
  for (std::int64_t i = 0; i < state[0].size(0); ++i) {
    for (std::int64_t b = 0; b < batch; ++b) {
      Row h = row_of(state[0], i * batch + b);
      Row c = row_of(state[1], i * batch + b);
      Ints rows = rows_of_sequence(call, b);
      if (i % directions == 1) std::ranges::reverse(rows);
      for (const std::int64_t row : rows) {
        plain_step(row_of(x, row), h, c, {&params[i * each], static_cast<std::size_t>(each)});
        set_row(y, row, h, i % directions * std::ssize(h));
      }
      set_row(state[0], i * batch + b, h);
      set_row(state[1], i * batch + b, c);
    }
    if ((i + 1) % directions == 0) x = y;
  }
  return std::vector<Array>{y, state[0], state[1]};
}

Array reference_forget_mult(const Call& call) {
  const Array f = call.array("f");
  Array c = call.array("z");
  if (c.numel() == 0) return c;
  const std::int64_t step = f.numel() / f.size(0);
  const Array c0 =
      call.has("c0") ? call.array("c0").broadcast_to(f.sizes()) : Array(f.sizes(), f.dtype());
  for (std::int64_t i = 0; i < c.numel(); ++i) {
    c[i] = f[i] * c[i] + (1 - f[i]) * (i < step ? c0[i] : c[i - step]);
  }
  return c;
}

// As a layer is initialised, so that the gates neither saturate nor amplify errors.
Input weight(IntList sizes) {
  const double bound = 1 / std::sqrt(std::max<double>(sizes.back(), 1));
  return uniform(sizes, -bound, bound);
}

struct Network {
  std::vector<Input> state(std::int64_t batch) const {
    const std::int64_t count = layers * directions;
    return {uniform({count, batch, width}, -1, 1), uniform({count, batch, hidden}, -1, 1)};
  }

  std::vector<Input> params() const {
    std::vector<Input> all;
    for (std::int64_t i = 0; i < layers * directions; ++i) {
      all.push_back(weight({4 * hidden, i < directions ? features : directions * width}));
      all.push_back(weight({4 * hidden, width}));
      if (biases) all.insert(all.end(), 2, weight({4 * hidden}));
      if (width != hidden) all.push_back(weight({width, hidden}));
    }
    return all;
  }

  std::int64_t features = 2;
  std::int64_t hidden = 2;
  std::int64_t width = hidden;
  std::int64_t layers = 1;
  std::int64_t directions = 1;
  bool biases = true;
};

OPERATOR_RECORD(lstm_cell) {
  op.dtypes(kFloating).tolerance(kRecurrentTolerance).reference(reference_lstm_cell);
  for (const Ints& sizes : {Ints{2, 3, 2}, Ints{1, 1, 1}, Ints{0, 3, 2}, Ints{2, 0, 2},
                            Ints{2, 3, 0}, Ints{13, 20, 101}}) {
    const Input h = uniform({sizes[0], sizes[2]}, -1, 1);
    const Input bias = weight({4 * sizes[2]});
    op.sample({uniform({sizes[0], sizes[1]}),
               {h, h},
               weight({4 * sizes[2], sizes[1]}),
               weight({4 * sizes[2], sizes[2]}),
               bias,
               bias});
  }
  const Input x = uniform({2, 3});
  const Input h = uniform({2, 2});
  const Input w_ih = weight({8, 3});
  const Input w_hh = weight({8, 2});
  op.sample({x, {h, h}, w_ih, w_hh});
  op.sample({x, {h, h}, w_ih, w_hh, {"b_hh", weight({8})}});
  op.error({uniform({}), {h, h}, w_ih, w_hh}, "input must have 2 dimensions, got shape []");
  op.error({x, {h, h, h}, w_ih, w_hh}, "hx must hold 2 tensors, h and c, got 3");
  op.error(
      {x, {uniform({1, 2}), h}, w_ih, w_hh},
      "hx[0] must have 2 dimensions that start with [2] (the batch of input), got shape [1, 2]");
  op.error({x, {h, x}, w_ih, w_hh}, "hx[1] must have the shape of hx[0], [2, 2], got [2, 3]");
  op.error({x, {h, h.as(DType::kFloat64)}, w_ih, w_hh}, "hx[1] must have the dtype of the input");
  op.error({x, {h, h}, w_hh, w_hh}, "w_ih must have shape [8, 3]");
  op.error({x, {h, h}, w_ih, w_ih}, "w_hh must have shape [8, 2]");
  op.error({x, {h, h}, w_ih, w_hh, weight({2})}, "b_ih must have shape [8]");
  op.error({x, {h, h}, w_ih, w_hh.as(DType::kFloat64)}, "w_hh must have the dtype of the input");
}

OPERATOR_RECORD(lstm) {
  op.dtypes(kFloating).tolerance(kRecurrentTolerance).reference(reference_lstm);
  const auto padded = [&](const Network& net, std::int64_t steps, std::int64_t batch,
                          bool batch_first = false) {
    const Input x =
        uniform({batch_first ? batch : steps, batch_first ? steps : batch, net.features});
    return op.sample({x, net.state(batch), net.params(), net.biases, net.layers, 0.5, false,
                      net.directions == 2, batch_first});
  };
  const auto packed = [&](const Network& net, const Ints& counts) {
    const Input sizes = computed({std::ssize(counts)}, [&](IntList at) { return counts[at[0]]; });
    const Input x = uniform({std::reduce(counts.begin(), counts.end()), net.features});
    return op
        .sample({x, sizes.as(DType::kInt64), net.state(counts[0]), net.params(), net.biases,
                 net.layers, 0, true, net.directions == 2})
        .contiguous_only();  // expanded counts are other counts
  };
  padded({}, 3, 2);
  padded({.hidden = 1, .layers = 2, .directions = 2, .biases = false}, 2, 3, true);
  padded({.width = 1, .layers = 2}, 3, 1);
  padded({}, 0, 2);
  padded({}, 2, 0);
  padded({.features = 0}, 2, 1);
  padded({.features = 9, .hidden = 93}, 4, 7).dtypes(DType::kFloat32);
  packed({.directions = 2}, {3, 2, 2, 1});
  packed({.width = 1, .directions = 2, .biases = false}, {2, 1, 1});

  const Network net;
  const auto refuses = [&](const Input& x, std::int64_t layers, double dropout, bool biases,
                           const char* message) {
    op.error({x, net.state(2), net.params(), biases, layers, dropout, true, false, false}, message);
  };
  const Input x = uniform({3, 2, 2});
  refuses(uniform({}), 1, 0, true, "input must have 3 dimensions, got shape []");
  refuses(uniform({3, 1, 2}), 1, 0, true, "hx[0] must have 3 dimensions that start with [1, 1]");
  refuses(uniform({3, 2, 5}), 1, 0, true, "w_ih of layer 0 in params must have shape [8, 5]");
  refuses(x, 0, 0, true, "num_layers must be positive, got 0");
  refuses(x, INT64_MAX, 0, true, "params must hold the weights of 9223372036854775807 layers");
  refuses(x, 1, 1.5, true, "dropout must be in [0, 1], got 1.5");
  refuses(x, 1, 0, false, "params must hold 2 tensors (w_ih, w_hh for each layer and direction)");
  const auto refuses_sizes = [&](const Input& sizes, const char* message) {
    op.error({uniform({4, 2}), sizes.as(DType::kInt64), net.state(2), net.params(), true, 1, 0,
              true, false},
             message);
  };
  refuses_sizes(literal(2), "batch_sizes must have shape [steps]");
  refuses_sizes(literal({1, 2, 1}), "must be positive and never rise, got 2 at step 1");
  refuses_sizes(literal({2, 2, 0}), "must be positive and never rise, got 0 at step 2");
  refuses_sizes(literal({2, 1}), "batch_sizes must add up to 4 (the rows of data), got 3");
  refuses_sizes(literal({2, 2, 2}), "batch_sizes must add up to 4 (the rows of data), got more");
  refuses_sizes(literal({3, 1}), "hx[0] must have 3 dimensions that start with [1, 3]");
}

OPERATOR_RECORD(forget_mult) {
  op.dtypes(kFloating).tolerance({.absolute = 4}).reference(reference_forget_mult);
  for (const Ints& sizes : {Ints{4, 2, 3}, Ints{5}, Ints{1, 2}, Ints{0, 2, 3}, Ints{3, 0, 2},
                            Ints{3, 2, 17}, Ints{21, 7, 301}}) {
    op.sample({uniform(sizes, 0, 1), uniform(sizes), uniform(IntList(sizes).drop_first(1))});
  }
  const Input f = uniform({3, 2, 2}, 0, 1);
  op.sample({f, f});
  op.sample({f, f, uniform({2})});
  op.error({uniform({}), uniform({})}, "f must have at least 1 dimension, for time");
  op.error({f, uniform({3, 2, 1})}, "z must have the shape of f, [3, 2, 2], got [3, 2, 1]");
  op.error({f, f.as(DType::kFloat64)}, "z must have the dtype of f, float32, got float64");
  op.error({f, f, uniform({1, 2, 2})}, "c0 must broadcast to [2, 2] (the shape of a step of f)");
  op.error({f, f, uniform({2}).as(DType::kFloat64)}, "c0 must have the dtype of f");
}

}  // namespace
}  // namespace tessera::harness
