// What nvrtc_test puts in the place of cuda/kernels/pointwise.h, which has host code. With it, an
// operator's generated file is a device function that applies its functor in each compute type.

#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/cuda/kernels/functor_source.h"

namespace tessera {

enum class DType : unsigned char {};

namespace internal {

enum class Domain : unsigned char { kAll, kNumeric, kIntegral, kFloating, kToFloating, kLogical };

namespace argument {

struct Value {
  template <typename T>
  static math::Lane<T> from(T element) {
    return element;
  }
};

struct Condition {
  template <typename T>
  static math::Mask from(T element) {
    return {element != 0};
  }
};

template <typename Enum>
struct Choice {
  template <typename T>
  static Enum from(T element) {
    return static_cast<Enum>(static_cast<int>(element));
  }
};

}  // namespace argument

namespace cuda {

struct PointwiseKernel {};

template <typename T>
__device__ volatile T element;

template <typename Functor, typename T, typename... Kinds>
void probe() {
  element<T> = Functor{}(Kinds::template from<T>(element<T>)...).raw;
}

template <typename Functor, Domain kDomain, typename... Kinds>
PointwiseKernel pointwise_kernel(DType /*stored*/, const FunctorSource& /*source*/) {
  if constexpr (kDomain == Domain::kLogical) {
    probe<Functor, unsigned char, Kinds...>();
  } else {
    if constexpr (kDomain != Domain::kIntegral) {
      probe<Functor, float, Kinds...>();
      probe<Functor, double, Kinds...>();
    }
    if constexpr (kDomain != Domain::kFloating && kDomain != Domain::kToFloating) {
      probe<Functor, int, Kinds...>();
      probe<Functor, long, Kinds...>();
    }
  }
  return {};
}

}  // namespace cuda
}  // namespace internal
}  // namespace tessera
