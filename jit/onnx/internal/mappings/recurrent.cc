#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// Of one layer and direction. The biases and the projection may be undefined.
struct Weights {
  Value w_ih;
  Value w_hh;
  Value b_ih;
  Value b_hh;
  Value w_hr;
};

// `output` is [steps, batch, directions * width], and the states have the directions first.
struct LayerResult {
  Value output;
  Value h;
  Value c;
};

Value times_transposed(Value x, Value weight) {
  return node("MatMul", {x, permuted(weight, {1, 0})});
}

Value input_gates(Value x, const Weights& weights) {
  Value gates = times_transposed(x, weights.w_ih);
  for (const Value bias : {weights.b_ih, weights.b_hh}) {
    if (bias.defined()) gates = gates + bias;
  }
  return gates;
}

// The next h and c. The gates are in the order i, f, g, o.
Values step(Value from_input, Value h, Value c, const Weights& weights, const Size& hidden) {
  const Value gates = from_input + times_transposed(h, weights.w_hh);
  const auto gate = [&](std::int64_t i) { return sliced(gates, 1, hidden * i, hidden * (i + 1)); };
  const Value next_c = sigmoid(gate(1)) * c + sigmoid(gate(0)) * node("Tanh", {gate(2)});
  const Value next_h = sigmoid(gate(3)) * node("Tanh", {next_c});
  return {weights.w_hr.defined() ? times_transposed(next_h, weights.w_hr) : next_h, next_c};
}

Values map_lstm_cell(const Call& c) {
  const Values state = c.tensors("hx");
  const Weights weights = {c.wide("w_ih"), c.wide("w_hh"), c.wide("b_ih"), c.wide("b_hh"), {}};
  return step(input_gates(c.wide("input"), weights), widened(state[0]), widened(state[1]), weights,
              extent(state[1], 1));
}

// ONNX's LSTM has the gates in the order i, o, f, g.
LayerResult native_layer(Value x, Value h, Value c, const std::vector<Weights>& directions,
                         std::int64_t hidden) {
  const auto stacked = [&](Value Weights::* member) {
    Values all;
    for (const Weights& weights : directions) {
      const Value given = weights.*member;
      const Value reordered =
          concatenated({sliced(given, 0, 0, hidden), sliced(given, 0, 3 * hidden, 4 * hidden),
                        sliced(given, 0, hidden, 3 * hidden)},
                       0);
      all.push_back(unsqueezed(reordered, 0));
    }
    return concatenated(all, 0);
  };
  const Value bias = directions[0].b_ih.defined()
                         ? concatenated({stacked(&Weights::b_ih), stacked(&Weights::b_hh)}, 1)
                         : Value();
  const Values results = x.graph().add_node(
      "LSTM", {x, stacked(&Weights::w_ih), stacked(&Weights::w_hh), bias, Value(), h, c},
      {{"hidden_size", hidden},
       {"direction", directions.size() == 2 ? "bidirectional" : "forward"}},
      {x.dtype(), x.dtype(), x.dtype()});
  // A size of 0 keeps that of the input.
  const Value shape = x.graph().ints({0, 0, std::ssize(directions) * hidden});
  return {node("Reshape", {permuted(results[0], {0, 2, 1, 3}), shape}), results[1], results[2]};
}

// For what ONNX's LSTM lacks: a projection, and in runtimes float64.
LayerResult scanned_layer(Value x, Value h, Value c, const std::vector<Weights>& directions,
                          const Size& hidden) {
  Graph& graph = x.graph();
  Values outputs;
  Values last_h;
  Values last_c;
  for (std::size_t d = 0; d < directions.size(); ++d) {
    const Value own = graph.scalar(d, DType::kInt64);
    const Values results =
        graph.scan({gathered(h, 0, own), gathered(c, 0, own)}, {input_gates(x, directions[d])},
                   /*reverse=*/d == 1, [&](const Values& now) {
                     const Values next = step(now[2], now[0], now[1], directions[d], hidden);
                     return Values{next[0], next[1], next[0]};
                   });
    last_h.push_back(unsqueezed(results[0], 0));
    last_c.push_back(unsqueezed(results[1], 0));
    outputs.push_back(results[2]);
  }
  return {concatenated(outputs, 2), concatenated(last_h, 0), concatenated(last_c, 0)};
}

Values map_lstm(const Call& c) {
  const std::int64_t layers = c.integer("num_layers");
  if (layers > 1 && c.flag("train") && !c.is("dropout", 0)) {
    c.refuse("with dropout",
             "no runtime would draw the same mask; call eval() on the module first");
  }
  const Values state = c.tensors("hx");
  const Values parameters = c.tensors("params");
  const std::int64_t count = c.flag("bidirectional") ? 2 : 1;
  const bool projects = std::ssize(parameters) / (layers * count) % 2 == 1;
  const Size hidden = extent(state[1], 2);
  const auto by_step = [&](Value x) { return c.flag("batch_first") ? permuted(x, {1, 0, 2}) : x; };

  Value x = by_step(c.wide("input"));
  if (extent(c.tensor("input"), c.flag("batch_first") ? 1 : 0).is(0)) {
    c.refuse("of no steps", "ONNX leaves the last state open then");
  }
  auto parameter = parameters.begin();
  const auto take = [&](bool exists) { return exists ? widened(*parameter++) : Value(); };
  Values last_h;
  Values last_c;
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    std::vector<Weights> directions;
    for (std::int64_t d = 0; d < count; ++d) {
      const bool has_biases = c.flag("has_biases");
      directions.push_back(
          {take(true), take(true), take(has_biases), take(has_biases), take(projects)});
    }
    const Value h0 = sliced(widened(state[0]), 0, layer * count, (layer + 1) * count);
    const Value c0 = sliced(widened(state[1]), 0, layer * count, (layer + 1) * count);
    const bool is_native = !projects && x.dtype() == DType::kFloat32 && hidden.is_fixed();
    const LayerResult result = is_native ? native_layer(x, h0, c0, directions, hidden.fixed())
                                         : scanned_layer(x, h0, c0, directions, hidden);
    x = result.output;
    last_h.push_back(result.h);
    last_c.push_back(result.c);
  }
  return {by_step(x), concatenated(last_h, 0), concatenated(last_c, 0)};
}

Values map_packed_lstm(const Call& c) {
  c.refuse("of packed sequences", "ONNX has no such layout; give it a padded batch");
}

Value map_forget_mult(const Call& c) {
  const Value f = c.wide("f");
  const Value start =
      expanded(c.has("c0") ? c.wide("c0") : c.graph().scalar(0, f.dtype()), extents(f, 1, f.dim()));
  return c.graph().scan({start}, {f * c.wide("z"), 1 - f}, /*reverse=*/false,
                        [](const Values& now) {
                          const Value next = now[1] + now[2] * now[0];
                          return Values{next, next};
                        })[1];
}

constexpr Mapping kMappings[] = {
    {"lstm_cell", map_lstm_cell},
    {"lstm", map_lstm},
    {"lstm.data", map_packed_lstm},
    {"forget_mult", map_forget_mult},
};

}  // namespace

Mappings recurrent_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
