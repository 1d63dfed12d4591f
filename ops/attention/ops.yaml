- schema: >-
    scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, *, Tensor? attn_mask=None,
    float dropout_p=0.0, bool is_causal=False, float? scale=None, bool enable_gqa=False) -> Tensor
  doc: |
    dropout(softmax(scale * query @ key^T + attn_mask), dropout_p) @ value.

    `query` [..., L, E], `key` [..., S, E] and `value` [..., S, Ev] give [..., L, Ev]. They have the
    same floating-point dtype, and their leading dimensions broadcast. `scale` defaults to
    1 / sqrt(E). With `enable_gqa`, the dimension before L counts heads, and consecutive heads of
    `query` share one of the fewer heads of `key` and of `value`. The result's dimensions lie in
    memory in the order of the query's.

    `attn_mask` broadcasts to [..., L, S]. A bool mask is true where a key takes part. One of any
    floating-point dtype is added, and hides a key with -inf. `is_causal` hides the keys after the
    i-th from the i-th query, and goes without a mask. A query that sees no key gives zeros. A key or
    value that is hidden adds nothing to the result or to a gradient, even if it is not finite,
    except in a backward pass with `create_graph`.

    The weights are never stored, so memory is linear in L and S, also backward, unless that pass
    creates a graph. Dropout drops what `dropout` would drop of weights of shape [..., L, S].
  composite: scaled_dot_product_attention
  uses: [attend, flatten, repeat_interleave, unflatten, unsqueeze]
  shorthand: [attn_mask]

- schema: >-
    multi_head_attention_forward(Tensor query, Tensor key, Tensor value, int embed_dim_to_check,
    int num_heads, Tensor? in_proj_weight, Tensor? in_proj_bias, Tensor? bias_k, Tensor? bias_v,
    bool add_zero_attn, float dropout_p, Tensor out_proj_weight, Tensor? out_proj_bias, *,
    bool training=True, Tensor? key_padding_mask=None, bool need_weights=True,
    Tensor? attn_mask=None, bool use_separate_proj_weight=False, Tensor? q_proj_weight=None,
    Tensor? k_proj_weight=None, Tensor? v_proj_weight=None, Tensor? static_k=None,
    Tensor? static_v=None, bool average_attn_weights=True, bool is_causal=False)
    -> (Tensor attn_output, Tensor attn_output_weights)
  doc: |
    Projects `query`, `key` and `value`, lets each of `num_heads` heads attend, and projects the
    joined heads.

    `query` is [L, N, E], `key` [S, N, kdim] and `value` [S, N, vdim], or all lack the batch N. The
    projections are the thirds of `in_proj_weight` [3E, E] or, with `use_separate_proj_weight`,
    `q_proj_weight` [E, E], `k_proj_weight` [E, kdim] and `v_proj_weight` [E, vdim]. `in_proj_bias`
    is [3E]. `static_k` and `static_v` [N * num_heads, S, E / num_heads] stand in for the projected
    key and value. `bias_k` and `bias_v` [1, 1, E] add one key and value, and `add_zero_attn` one
    more, of zeros. No mask hides these.

    `key_padding_mask` is [N, S], and `attn_mask` [L, S] or [N * num_heads, L, S]. A bool mask is
    true where a key is hidden, unlike that of scaled_dot_product_attention, and a floating-point
    one is added. A query that sees no key has weights of zero. `is_causal` promises that
    `attn_mask` is the causal mask, which then need not be read. Dropout acts only in `training`.

    `attn_output` has the shape of `query`. `attn_output_weights` are the weights after dropout:
    [N, L, S], or [N, num_heads, L, S] without `average_attn_weights`. Without `need_weights` they
    are undefined and never stored, which is faster, and a hidden value need not be finite. 16-bit
    floats are computed in float32 from the first product to the last.
  composite: multi_head_attention_forward
  uses: [add, attend, attention_weights, cat, dropout, expand, flatten, linear, logical_not,
         logical_or, matmul, mean, movedim, mul, narrow, pad, reshape, to, unflatten, where, zeros]

- schema: >-
    attend(Tensor query, Tensor key, Tensor value, Tensor? mask, int[] batch, bool is_causal,
    float scale, float dropout_p) -> Tensor
  doc: >-
    scaled_dot_product_attention of arguments that have been checked, and broadcast to `batch`.
  composite: attend
  uses: [blocked_attention, dropout_key]
  internal: true

- schema: >-
    blocked_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, int[] batch,
    bool is_causal, float scale, IndexTensor? coins, float dropout_p, DType dtype)
    -> (Tensor output, Tensor statistics, Tensor rounded)
  doc: >-
    The kernel of `attend`, with an output of `dtype`. `statistics` lets the backward pass recompute
    any weight, and takes no gradient. If `dtype` is not the query's, `rounded` is the output in the
    query's, and takes the gradient in its place. `coins` comes from dropout_key.
  kernel: blocked_attention
  any_device: [coins]
  internal: true

- schema: >-
    blocked_attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value,
    Tensor? mask, Tensor output, Tensor statistics, bool is_causal, float scale,
    IndexTensor? coins, float dropout_p, bool of_query, bool of_key, bool of_value,
    bool of_mask)
    -> (Tensor for_query, Tensor for_key, Tensor for_value, Tensor for_mask)
  doc: >-
    The wanted gradients of blocked_attention, yet to be summed to the shapes of its arguments and
    converted to their dtypes.
  kernel: blocked_attention
  any_device: [coins]
  internal: true

- schema: attention_weights(Tensor query, Tensor key, Tensor? mask, bool is_causal, DType dtype) -> Tensor
  doc: All weights before dropout, with a scale of 1. The scores are rounded to `dtype`.
  composite: attention_weights
  uses: [add_mask, matmul, ones, safe_softmax, to, transpose, tril, where]
  internal: true

- schema: >-
    attention_backward_by_weights(Tensor grad_output, Tensor query, Tensor key, Tensor value,
    Tensor? mask, bool is_causal, float scale, IndexTensor? coins, float dropout_p,
    bool of_query, bool of_key, bool of_value, bool of_mask)
    -> (Tensor for_query, Tensor for_key, Tensor for_value, Tensor for_mask)
  doc: blocked_attention_backward in differentiable operators, which store all weights.
  composite: attention_backward_by_weights
  uses: [attention_weights, dropout_with_key, expand, matmul, mul, softmax_backward, to, transpose]
  any_device: [coins]
  internal: true

- schema: add_mask(Tensor scores, Tensor mask) -> Tensor
  doc: scores + mask, except that a mask of -inf hides any score.
  pointwise: AddMask
  dtypes: floating
  internal: true
