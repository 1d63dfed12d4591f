uniform_:
  input: zeros_like(grad)

normal_:
  input: zeros_like(grad)
