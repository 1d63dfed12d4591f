// Multi-head attention in operators. The heads are views of the projections, and the blocked kernel
// lays its output and gradients out like them, so nothing is copied on the way.

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/attention/arguments.h"
#include "tessera/ops/attention/multi_head_attention_forward.gen.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/internal/attend.h"
#include "tessera/ops/internal/attention_weights.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/logical_not.h"
#include "tessera/ops/logical_or.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/movedim.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/pad.h"
#include "tessera/ops/random/coins.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/to.h"
#include "tessera/ops/unflatten.h"
#include "tessera/ops/where.h"
#include "tessera/ops/zeros.h"

namespace tessera::internal {
namespace {

// The shapes of a call. Unbatched tensors stay so: `batch` is [N] or [].
struct Layout {
  // `batch` followed by `sizes`.
  DimVector batched(IntList sizes) const {
    DimVector result = batch;
    result.insert(result.end(), sizes.begin(), sizes.end());
    return result;
  }

  std::int64_t all_heads() const { return batch.empty() ? heads : batch[0] * heads; }

  // [length, N, E] as [N, heads, length, E / heads], and back.
  Tensor split_heads(const Tensor& x) const {
    return movedim(unflatten(x, -1, {heads, head_width}), 0, -2);
  }
  static Tensor join_heads(const Tensor& x) {
    return flatten(movedim(x, -2, 0), {.start_dim = -2});
  }

  DimVector batch;
  std::int64_t width;
  std::int64_t heads;
  std::int64_t head_width;
  std::int64_t queries;
  std::int64_t keys;  // without those that are added
};

Layout check_inputs(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t width,
                    std::int64_t heads) {
  attention::check_input_dtypes(query, key, value);
  check((query.dim() == 2 || query.dim() == 3) && query.size(-1) == width,
        "query must have shape [L, N, E] or [L, E] with E = ", width, " (embed_dim_to_check), got ",
        query.sizes());
  if (query.dim() == 3) {
    check(key.dim() == 3 && key.size(1) == query.size(1),
          "key must have shape [S, N, kdim] with N = ", query.size(1),
          " (the batch of query), got ", key.sizes());
  } else {
    check(key.dim() == 2, "key must have shape [S, kdim], since query has no batch, got ",
          key.sizes());
  }
  const IntList leading = key.sizes().first(key.dim() - 1);
  check(value.dim() == key.dim() && value.sizes().first(key.dim() - 1) == leading,
        "value must have the leading sizes of key, ", leading, ", and a width, got shape ",
        value.sizes());
  check(heads > 0 && width % heads == 0, "num_heads must be positive and divide ", width,
        " (the width of query), got ", heads);
  checked_numel({3, width});
  checked_numel({query.dim() == 3 ? query.size(1) : 1, heads});
  return {.batch = to_dims(leading.drop_first(1)),
          .width = width,
          .heads = heads,
          .head_width = width / heads,
          .queries = query.size(0),
          .keys = key.size(0)};
}

// Passes an undefined tensor.
void check_parameter(const Tensor& parameter, std::string_view name, IntList sizes,
                     std::string_view meaning, const Tensor& query) {
  if (!parameter.defined()) return;
  check(parameter.sizes() == sizes, name, " must have shape ", sizes, " (", meaning, "), got ",
        parameter.sizes());
  attention::check_dtype(parameter, name, query);
}

// `x`, which may be undefined, in the dtype that is computed in. A softmax magnifies the rounding
// of the projections before it, so a 16-bit call rounds only its results.
Tensor widened(const Tensor& x) { return x.defined() ? to(x, compute_dtype(x.dtype())) : x; }

// The way from `query`, `key` or `value` to its heads.
struct Source {
  Tensor heads(const Layout& layout) const {
    if (ready.defined()) return unflatten(ready, 0, layout.batched(layout.heads));
    return layout.split_heads(linear(input, widened(weight), widened(bias)));
  }

  Tensor input;
  Tensor weight;
  Tensor bias = {};
  Tensor ready = {};  // static_k or static_v
};

struct Sources {
  // Converts a tensor once, however many roles it has.
  void widen_inputs() {
    const bool key_is_query = key.input.is_same(query.input);
    const bool value_is_key = value.input.is_same(key.input);
    query.input = widened(query.input);
    key.input = key_is_query ? query.input : widened(key.input);
    value.input = value_is_key ? key.input : widened(value.input);
  }

  Source query;
  Source key;
  Source value;
};

// Thirds of one weight make three products rather than one. That costs nothing, and spares the
// backward pass from gathering three gradients in one tensor.
void use_packed_weight(Sources& sources, const Tensor& weight, std::int64_t width) {
  check(weight.defined(),
        "in_proj_weight must be given without use_separate_proj_weight, got None");
  check_parameter(weight, "in_proj_weight", {3 * width, width}, "[3E, E]", sources.query.input);
  const auto use_third = [&](Source& source, std::string_view name, std::int64_t third) {
    check(source.input.size(-1) == width, name, " must have a width of ", width,
          " (that of query) without use_separate_proj_weight, got shape ", source.input.sizes());
    source.weight = narrow(weight, 0, third * width, width);
  };
  use_third(sources.query, "query", 0);
  use_third(sources.key, "key", 1);
  use_third(sources.value, "value", 2);
}

void check_separate_weights(const Sources& sources, std::int64_t width) {
  const auto check_weight = [&](const Source& source, std::string_view name,
                                std::string_view meaning) {
    check(source.weight.defined(), name, " must be given with use_separate_proj_weight, got None");
    check_parameter(source.weight, name, {width, source.input.size(-1)}, meaning, source.input);
  };
  check_weight(sources.query, "q_proj_weight", "[E, E]");
  check_weight(sources.key, "k_proj_weight", "[E, kdim]");
  check_weight(sources.value, "v_proj_weight", "[E, vdim]");
}

void use_bias(Sources& sources, const Tensor& bias, std::int64_t width) {
  check_parameter(bias, "in_proj_bias", 3 * width, "[3E]", sources.query.input);
  sources.query.bias = narrow(bias, 0, 0, width);
  sources.key.bias = narrow(bias, 0, width, width);
  sources.value.bias = narrow(bias, 0, 2 * width, width);
}

// Returns the number of keys. If both are static, theirs may differ from that of `key`.
std::int64_t check_statics(const Sources& sources, const Layout& layout) {
  const Tensor& keys = sources.key.ready;
  const Tensor& values = sources.value.ready;
  const bool is_free = keys.defined() && values.defined() && keys.dim() == 3;
  const std::int64_t count = is_free ? keys.size(1) : layout.keys;
  const DimVector sizes = {layout.all_heads(), count, layout.head_width};
  constexpr std::string_view kMeaning = "[N * num_heads, S, E / num_heads]";
  check_parameter(keys, "static_k", sizes, kMeaning, sources.query.input);
  check_parameter(values, "static_v", sizes, kMeaning, sources.query.input);
  return count;
}

void check_added_pair(const Tensor& bias_k, const Tensor& bias_v, const Sources& sources,
                      std::int64_t width) {
  check(bias_k.defined() == bias_v.defined(), "bias_k and bias_v must be given together, got only ",
        bias_k.defined() ? "bias_k" : "bias_v");
  if (!bias_k.defined()) return;
  const auto check_one = [&](const Tensor& bias, std::string_view name, const Source& source,
                             std::string_view static_name) {
    check(bias.numel() == width && broadcasts_to(bias.sizes(), {1, 1, width}), name,
          " must have shape [1, 1, E] or [E] with E = ", width, ", got ", bias.sizes());
    attention::check_dtype(bias, name, source.input);
    check(!source.ready.defined(), name, " must be None if ", static_name, " is given, got shape ",
          bias.sizes());
  };
  check_one(bias_k, "bias_k", sources.key, "static_k");
  check_one(bias_v, "bias_v", sources.value, "static_v");
}

// `heads` with `bias`, if that is defined, and then with zeros, as further keys or values.
Tensor with_added(const Tensor& heads, const Tensor& bias, bool adds_zeros, const Layout& layout) {
  if (!bias.defined() && !adds_zeros) return heads;
  const DimVector sizes = layout.batched({layout.heads, 1, layout.head_width});
  std::vector<Tensor> pieces = {heads};
  if (bias.defined()) pieces.push_back(expand(reshape(bias, IntList(sizes).last(3)), sizes));
  if (adds_zeros) pieces.push_back(zeros(sizes, heads.options()));
  return cat(pieces, -2);
}

// These give a mask the dimensions of the weights, or fewer.

Tensor checked_padding_mask(const Tensor& mask, const Layout& layout) {
  if (!mask.defined()) return mask;
  attention::check_mask_dtype(mask, "key_padding_mask");
  const DimVector sizes = layout.batched(layout.keys);
  check(mask.sizes() == sizes, "key_padding_mask must have shape ", sizes,
        layout.batch.empty() ? " ([S])" : " ([N, S])", ", got ", mask.sizes());
  return reshape(mask, layout.batched({1, 1, layout.keys}));
}

Tensor checked_attention_mask(const Tensor& mask, const Layout& layout) {
  if (!mask.defined()) return mask;
  attention::check_mask_dtype(mask, "attn_mask");
  const DimVector per_head = {layout.all_heads(), layout.queries, layout.keys};
  const IntList shared = IntList(per_head).last(2);
  check(mask.sizes() == shared || mask.sizes() == per_head, "attn_mask must have shape ", shared,
        " ([L, S]) or ", per_head, " ([N * num_heads, L, S]), got ", mask.sizes());
  return mask.dim() == 2 ? mask : unflatten(mask, 0, layout.batched(layout.heads));
}

// What two masks hide or add together. Either may be undefined.
Tensor merged(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  if (a.is_floating_point() && b.is_floating_point()) {
    const DType dtype = compute_dtype(promote_types(a.dtype(), b.dtype()));
    return add(to(a, dtype), to(b, dtype));
  }
  if (a.is_floating_point()) return merged(b, a);
  return b.is_floating_point() ? where(a, -std::numeric_limits<double>::infinity(), b)
                               : logical_or(a, b);
}

// `mask` as the kernels take it: true where a key takes part, and open to the added keys.
Tensor for_kernels(const Tensor& mask, std::int64_t added_keys) {
  if (!mask.defined()) return mask;
  const Tensor padded = added_keys > 0 ? pad(mask, {0, added_keys}) : mask;
  return padded.is_floating_point() ? padded : logical_not(padded);
}

}  // namespace

MultiHeadAttentionForwardResult multi_head_attention_forward_composite(
    const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t embed_dim_to_check,
    std::int64_t num_heads, const Tensor& in_proj_weight, const Tensor& in_proj_bias,
    const Tensor& bias_k, const Tensor& bias_v, bool add_zero_attn, double dropout_p,
    const Tensor& out_proj_weight, const Tensor& out_proj_bias, bool training,
    const Tensor& key_padding_mask, bool need_weights, const Tensor& attn_mask,
    bool use_separate_proj_weight, const Tensor& q_proj_weight, const Tensor& k_proj_weight,
    const Tensor& v_proj_weight, const Tensor& static_k, const Tensor& static_v,
    bool average_attn_weights, bool is_causal) {
  Layout layout = check_inputs(query, key, value, embed_dim_to_check, num_heads);
  Sources sources = {.query = {.input = query, .weight = q_proj_weight},
                     .key = {.input = key, .weight = k_proj_weight, .ready = static_k},
                     .value = {.input = value, .weight = v_proj_weight, .ready = static_v}};
  if (use_separate_proj_weight) {
    check_separate_weights(sources, layout.width);
  } else {
    use_packed_weight(sources, in_proj_weight, layout.width);
  }
  if (in_proj_bias.defined()) use_bias(sources, in_proj_bias, layout.width);
  layout.keys = check_statics(sources, layout);
  check_added_pair(bias_k, bias_v, sources, layout.width);
  const std::int64_t out_width =
      out_proj_weight.dim() == 2 ? out_proj_weight.size(0) : layout.width;
  check_parameter(out_proj_weight, "out_proj_weight", {out_width, layout.width},
                  "a column for each of E", query);
  check_parameter(out_proj_bias, "out_proj_bias", out_width, "the rows of out_proj_weight", query);
  check_probability(dropout_p, "dropout_p");
  check(!is_causal || attn_mask.defined(),
        "attn_mask must be given with is_causal, which only says that it is the causal mask, got "
        "None");
  const Tensor padding = checked_padding_mask(key_padding_mask, layout);
  const Tensor pairs = checked_attention_mask(attn_mask, layout);

  sources.widen_inputs();
  // The kernel's own causal mask would hide the added keys.
  const std::int64_t added_keys = (bias_k.defined() ? 1 : 0) + (add_zero_attn ? 1 : 0);
  const bool uses_hint = is_causal && !need_weights && !padding.defined() && added_keys == 0;
  const Tensor mask = uses_hint ? Tensor() : for_kernels(merged(padding, pairs), added_keys);
  const double scale = attention::default_scale(layout.head_width);
  const double p = training ? dropout_p : 0;
  const auto queries = [&] { return sources.query.heads(layout); };
  const auto keys = [&] {
    return with_added(sources.key.heads(layout), bias_k, add_zero_attn, layout);
  };
  const auto values = [&] {
    return with_added(sources.value.heads(layout), bias_v, add_zero_attn, layout);
  };

  // The projections are temporaries, so that each is freed as soon as it has been used.
  Tensor heads;
  Tensor weights;
  if (need_weights) {
    weights = attention_weights(mul(queries(), scale), widened(keys()), mask, /*is_causal=*/false,
                                compute_dtype(query.dtype()));
    if (p > 0) weights = dropout(weights, {.p = p});
    heads = matmul(weights, widened(values()));
    weights = to(average_attn_weights ? mean(weights, -3) : weights, query.dtype());
  } else {
    heads = attend(queries(), keys(), values(), mask, layout.batched(layout.heads), uses_hint,
                   scale, p);
  }
  const Tensor output =
      linear(Layout::join_heads(heads), widened(out_proj_weight), widened(out_proj_bias));
  return {.attn_output = to(output, query.dtype()), .attn_output_weights = weights};
}

}  // namespace tessera::internal
