#include "tessera/tests/ops/attention/reference.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace tessera::harness {
namespace {

using std::int64_t;

// Of scores that are -inf where hidden.
std::vector<Real> softmax_or_zeros(std::vector<Real> scores) {
  Real largest = -kInf;
  for (const Real score : scores) largest = std::max(largest, score);
  Real total = 0;
  for (Real& score : scores) total += score = score == -kInf ? 0 : std::exp(score - largest);
  for (Real& score : scores) score = total == 0 ? 0 : score / total;
  return scores;
}

Real masked(Real score, Real term) { return term == -kInf ? term : score + term; }

// What a mask adds to the scores. A bool one hides with `hiding`.
Array additive(const Array& mask, bool hiding) {
  if (mask.dtype() != DType::kBool) return mask;
  return map(mask, DType::kFloat64, [&](Real x) { return (x != 0) == hiding ? -kInf : 0.0; });
}

Ints joined(IntList first, IntList second) {
  Ints result = first.to_vector();
  result.insert(result.end(), second.begin(), second.end());
  return result;
}

IntList leading(const Array& x) { return IntList(x.sizes()).first(x.dim() - 2); }

// Each head of a key or value, as often as the query has heads for it.
Array ungrouped(const Array& x, int64_t heads) {
  Ints sizes = x.sizes();
  sizes[x.dim() - 3] = heads;
  return generate(sizes, x.dtype(), [&](IntList at) {
    Ints from = at.to_vector();
    from[x.dim() - 3] /= heads / x.size(-3);
    return x.at(from);
  });
}

// query [H, L, E] and key [H, S, E] with mask [H, L, S] give [H, L, S].
Array weights_of(const Array& query, const Array& key, const Array& mask, Real scale) {
  Array weights(mask.sizes(), query.dtype());
  const int64_t keys = key.size(1);
  const int64_t width = key.size(2);
  for (int64_t row = 0; row < query.size(0) * query.size(1); ++row) {
    std::vector<Real> scores;
    for (int64_t j = 0; j < keys; ++j) {
      const int64_t key_row = row / query.size(1) * keys + j;
      Real sum = 0;
      for (int64_t e = 0; e < width; ++e) sum += query[row * width + e] * key[key_row * width + e];
      scores.push_back(masked(scale * sum, mask[row * keys + j]));
    }
    scores = softmax_or_zeros(scores);
    for (int64_t j = 0; j < keys; ++j) weights[row * keys + j] = scores[j];
  }
  return weights;
}

// weights [H, L, S] and value [H, S, Ev] give [H, L, Ev].
Array mixed(const Array& weights, const Array& value) {
  const int64_t keys = value.size(1);
  const int64_t width = value.size(2);
  return generate({weights.size(0), weights.size(1), width}, value.dtype(), [&](IntList at) {
    Real sum = 0;
    for (int64_t j = 0; j < keys; ++j) {
      const Real weight = weights[(at[0] * weights.size(1) + at[1]) * keys + j];
      if (weight != 0) sum += weight * value[(at[0] * keys + j) * width + at[2]];
    }
    return sum;
  });
}

class MultiHead {
 public:
  explicit MultiHead(const Call& call)
      : call_(call),
        query_(call.array("query")),
        batch_(query_.dim() == 3 ? query_.size(1) : 1),
        heads_(call.integer("num_heads")),
        width_(query_.size(-1)),
        head_width_(width_ / heads_) {}

  Results results() const {
    const Array keys = with_added(heads_of("key", 1, "k_proj_weight", "static_k"), "bias_k");
    const Array values = with_added(heads_of("value", 2, "v_proj_weight", "static_v"), "bias_v");
    const Array weights =
        weights_of(heads_of("query", 0, "q_proj_weight", ""), keys, mask(keys.size(1)),
                   1 / std::sqrt(static_cast<Real>(head_width_)));
    return std::vector<Array>{output(mixed(weights, values)), reported(weights)};
  }

 private:
  std::optional<Array> optional(const char* name) const {
    return call_.has(name) ? std::optional(call_.array(name)) : std::nullopt;
  }

  // [N * heads, length, E / heads]
  Array heads_of(const char* name, int64_t third, const char* own_weight, const char* ready) const {
    if (call_.has(ready)) return call_.array(ready);
    const Array x = call_.array(name);
    const bool separate = call_.flag("use_separate_proj_weight");
    const Array weight = call_.array(separate ? own_weight : "in_proj_weight");
    const std::optional<Array> bias = optional("in_proj_bias");
    return generate({batch_ * heads_, x.size(0), head_width_}, x.dtype(), [&](IntList at) {
      const int64_t column = at[0] % heads_ * head_width_ + at[2];
      Real sum = bias ? (*bias)[third * width_ + column] : 0;
      for (int64_t i = 0; i < x.size(-1); ++i) {
        sum += x[(at[1] * batch_ + at[0] / heads_) * x.size(-1) + i] *
               weight[((separate ? 0 : third * width_) + column) * x.size(-1) + i];
      }
      return sum;
    });
  }

  Array with_added(const Array& x, const char* name) const {
    const std::optional<Array> bias = optional(name);
    const int64_t length = x.size(1) + (bias ? 1 : 0) + (call_.flag("add_zero_attn") ? 1 : 0);
    return generate({x.size(0), length, head_width_}, x.dtype(), [&](IntList at) -> Real {
      if (at[1] < x.size(1)) return x.at(at);
      return bias && at[1] == x.size(1) ? (*bias)[at[0] % heads_ * head_width_ + at[2]] : 0;
    });
  }

  Array mask(int64_t keys) const {
    Array total({batch_ * heads_, query_.size(0), keys}, DType::kFloat64);
    if (call_.has("attn_mask")) {
      const Array terms = additive(call_.array("attn_mask"), true);
      for_each_index({total.size(0), total.size(1), terms.size(-1)},
                     [&](IntList at) { total.at(at) += terms.at(at.last(terms.dim())); });
    }
    if (call_.has("key_padding_mask")) {
      const Array terms = additive(call_.array("key_padding_mask"), true);
      for_each_index({total.size(0), total.size(1), terms.size(-1)}, [&](IntList at) {
        total.at(at) += terms[at[0] / heads_ * terms.size(-1) + at[2]];
      });
    }
    return total;
  }

  Array output(const Array& heads) const {
    const Array weight = call_.array("out_proj_weight");
    const std::optional<Array> bias = optional("out_proj_bias");
    const auto element = [&](IntList at) {
      Real sum = bias ? (*bias)[at[2]] : 0;
      for (int64_t i = 0; i < width_; ++i) {
        sum += weight(at[2], i) * heads(at[1] * heads_ + i / head_width_, at[0], i % head_width_);
      }
      return sum;
    };
    return generate({query_.size(0), batch_, weight.size(0)}, query_.dtype(), element)
        .reshaped(joined(IntList(query_.sizes()).first(query_.dim() - 1), weight.size(0)));
  }

  Array reported(const Array& weights) const {
    const IntList batch = IntList(query_.sizes()).drop_first(1).first(query_.dim() - 2);
    const IntList matrix = IntList(weights.sizes()).last(2);
    if (!call_.flag("average_attn_weights")) {
      return weights.reshaped(joined(joined(batch, heads_), matrix));
    }
    const auto element = [&](IntList at) {
      Real sum = 0;
      for (int64_t h = 0; h < heads_; ++h) sum += weights(at[0] * heads_ + h, at[1], at[2]);
      return sum / heads_;
    };
    return generate(joined(batch_, matrix), weights.dtype(), element)
        .reshaped(joined(batch, matrix));
  }

  const Call& call_;
  Array query_;
  int64_t batch_;
  int64_t heads_;
  int64_t width_;
  int64_t head_width_;
};

}  // namespace

Array reference_scaled_dot_product_attention(const Call& call) {
  const Array query = call.array("query");
  Array key = call.array("key");
  Array value = call.array("value");
  if (call.flag("enable_gqa")) {
    key = ungrouped(key, query.size(-3));
    value = ungrouped(value, query.size(-3));
  }
  const Ints batch = broadcast_sizes(broadcast_sizes(leading(query), leading(key)), leading(value));
  int64_t heads = 1;
  for (const int64_t size : batch) heads *= size;
  const auto by_head = [&](const Array& x, IntList matrix) {
    return x.broadcast_to(joined(batch, matrix)).reshaped(joined(heads, matrix));
  };
  const auto own_by_head = [&](const Array& x) { return by_head(x, IntList(x.sizes()).last(2)); };

  const Ints pairs = {query.size(-2), key.size(-2)};
  const bool is_causal = call.flag("is_causal");
  const Array mask = call.has("attn_mask") ? additive(call.array("attn_mask"), false)
                                           : generate(pairs, DType::kFloat64, [&](IntList at) {
                                               return is_causal && at[1] > at[0] ? -kInf : 0.0;
                                             });
  const Real scale =
      call.has("scale") ? call.real("scale") : 1 / std::sqrt(std::max<Real>(query.size(-1), 1));
  const Array weights =
      weights_of(own_by_head(query), own_by_head(key), by_head(mask, pairs), scale);
  return mixed(weights, own_by_head(value))
      .reshaped(joined(batch, {query.size(-2), value.size(-1)}));
}

Results reference_multi_head_attention(const Call& call) { return MultiHead(call).results(); }

}  // namespace tessera::harness
