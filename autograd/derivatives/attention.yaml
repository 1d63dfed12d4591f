blocked_attention:
  node: ScaledDotProductAttentionBackward0
  query, key, value, mask: >
    blocked_attention_backward(grad_rounded.defined() ? grad_rounded : grad_output, query, key,
    value, mask, output, statistics, is_causal, scale, coins, dropout_p, needs(query), needs(key),
    needs(value), needs(mask))

blocked_attention_backward:
  composite: >
    attention_backward_by_weights(grad_output, query, key, value, mask, is_causal, scale, coins,
    dropout_p, of_query, of_key, of_value, of_mask)

# A softmax follows, which gives a hidden score a gradient of zero.
add_mask:
  scores: grad
  mask: grad
