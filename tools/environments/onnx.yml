# ONNX's schema for //jit/onnx, and its checker and ONNX Runtime for //tests/onnx.
channels: [conda-forge]
dependencies:
  - python=3.13
  - onnx=1
  - onnxruntime=1.24.2=*cpu*
  - numpy=2
  - pytest=9
