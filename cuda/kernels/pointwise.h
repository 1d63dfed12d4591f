// The body of a pointwise kernel: the CUDA counterpart of ops/pointwise/row_kernel.h. Freestanding,
// so that NVRTC compiles it too.

#pragma once

#include "tessera/core/math/vocabulary.h"

namespace tessera::internal::cuda {

// The kinds of a functor's parameters. Each is a kernel parameter that gives element i.

// A step of 0 repeats one element.
template <typename T>
struct Value {
  TESSERA_INLINE math::Lane<T> operator[](long long i) const { return data[i * step]; }

  const T* data;
  long long step;
};

struct Condition {
  TESSERA_INLINE math::Mask operator[](long long i) const { return {data[i * step]}; }

  const bool* data;
  long long step;
};

// An enum or a bool.
template <typename Enum>
struct Choice {
  TESSERA_INLINE Enum operator[](long long /*i*/) const { return choice; }

  Enum choice;
};

// Any grid covers the `count` elements, and neighbouring threads take neighbouring ones.
template <typename Functor, typename Result, typename... Arguments>
TESSERA_INLINE void compute_row(Result* output, long long count, Arguments... arguments) {
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
  const long long first = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  for (long long i = first; i < count; i += threads) output[i] = Functor{}(arguments[i]...).raw;
}

}  // namespace tessera::internal::cuda
