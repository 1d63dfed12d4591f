# The compiler, build tools, libraries and linters. tools/bazel installs them on first use.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - gxx_linux-64=14.4
  - lld=22.1
  - python=3.13
  # Libraries; third_party/environment.bzl shows them to Bazel.
  - benchmark=1.9.5
  - dlpack=1.3
  - eigen=5.0.1
  - gmock=1.17
  - gtest=1.17
  - libabseil=20260107.1
  - libpng=1.6
  - nanobind=2.12
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  # Formatters and linters.
  - buildifier=8.5.1
  - clang-format=22.1
  - mypy=1.20
  - ruff=0.16
