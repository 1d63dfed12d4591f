// A functor as text, from which //jit compiles fused kernels on a machine that has no headers. The
// file is freestanding.

#pragma once

namespace tessera::internal::cuda {

// `embedded_headers` (tools/rules/cuda.bzl) makes arrays of these, which end with a null path.
struct SourceFile {
  const char* path;  // as it is included
  const char* text;
};

// A constant, written by the generator. Unused entries of its arrays are null.
struct FunctorSource {
  static constexpr int kMaxParameters = 7;

  const char* type;                          // as tessera::internal knows it
  const char* choices[kMaxParameters];       // the type of each parameter that is an enum or a bool
  const char* includes[kMaxParameters + 1];  // the headers of all these types
  const SourceFile* files;                   // those and what they include, but for the vocabulary
};

}  // namespace tessera::internal::cuda
