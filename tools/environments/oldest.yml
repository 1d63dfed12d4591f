# The oldest tools that the packages are said to work with (docs/install.md), for tests/install/run.
channels: [conda-forge]
dependencies:
  - cmake=3.16
  - gxx_linux-64=11
  - make
  - pkg-config
  - python=3.12
