# clang-tidy and clangd, which are large and which a build does not need.
channels: [conda-forge]
dependencies:
  - clang-22=22.1  # for the compiler's own headers, such as immintrin.h
  - clang-tools=22.1
