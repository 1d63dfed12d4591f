uniform_:
  input: zeros_like(grad)

normal_:
  input: zeros_like(grad)

bernoulli:
  input: zeros_like(grad)
bernoulli_:
  node: BernoulliBackward2
  input: zeros_like(grad)
bernoulli_.tensor:
  input: zeros_like(grad)
  p: zeros_like(grad)

dropout_with_key:
  node: DropoutBackward0
  input: dropout_with_key(grad, key, p)
drop:
  input: drop(grad, dropped, scale)
  dropped: none
