# PyTorch, for the parity suite and the benchmarks. Nothing else needs this environment.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - numpy=2
  - pytest=9
  - pip
  - pip:
      - expecttest==0.3.0 # imported by PyTorch's operator samples
      - huggingface_hub==2.8.0
      - safetensors==0.8.0
      - transformers==5.27.1
