// Turns a functor into kernels: the CUDA counterpart of ops/pointwise/row_kernel.h.
//
// A thread loads one run of each argument, so that all its loads are in flight together, and then
// computes. There is one kernel for each stored type. The driver converts what does not match.

#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tessera/core/dtype.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/pointwise_call.h"
#include "tessera/cuda/kernels/runs.h"

namespace tessera::internal::cuda {

using PointwiseRun = Runs<kPointwiseOperands>::Run;

// Sixteen copies of a functor would cost more code than the wider access gains.
template <typename T>
inline constexpr int kPointwiseLanes = sizeof(T) == 1 ? 8 : kPackLanes<T>;

template <typename T>
TESSERA_INLINE T number_of(const PointwiseCall& call, int k) {
  const std::uint64_t bits = call.numbers[k];
  T number;
  memcpy(&number, &bits, sizeof(T));
  return number;
}

// The value of an argument that is a number or a lone element.
template <typename C>
TESSERA_INLINE C uniform_value(const PointwiseCall& call, int k) {
  return call.sources[k] == PointwiseCall::Source::kNumber ? number_of<C>(call, k)
                                                           : *static_cast<const C*>(call.data[k]);
}

// An argument's run, whose elements are stored as T and used as C.
template <typename T, typename C, int kLanes>
TESSERA_INLINE Pack<C, kLanes> read_values(const PointwiseCall& call, const PointwiseRun& run,
                                           int k) {
  if (call.sources[k] == PointwiseCall::Source::kElements) {
    return cast_pack<C>(load_run<kLanes>(static_cast<const T*>(call.data[k]), call.runs, run, k));
  }
  const C value = uniform_value<C>(call, k);
  Pack<C, kLanes> values;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) values[i] = value;
  return values;
}

// What the functor gets for one parameter, lane by lane.
template <typename Kind, typename T, typename C>
struct Argument;

template <typename T, typename C>
struct Argument<argument::Value, T, C> {
  TESSERA_INLINE Argument(const PointwiseCall& call, const PointwiseRun& run, int k)
      : values(read_values<T, C, kPointwiseLanes<T>>(call, run, k)) {}
  TESSERA_INLINE math::Lane<C> operator[](int lane) const { return values[lane]; }

  Pack<C, kPointwiseLanes<T>> values;
};

// 16-bit floats stay in their words until the loads of all arguments have started.
template <typename T>
  requires kIs16BitFloat<T>
struct Argument<argument::Value, T, float> {
  TESSERA_INLINE Argument(const PointwiseCall& call, const PointwiseRun& run, int k)
      : is_repeated(call.runs.steps[k] == 0) {
    const T* const first = static_cast<const T*>(call.data[k]) + run.offsets[k];
    if (!is_repeated) {
      loaded =
          load_lanes<kPackLanes<T>>(first, call.runs.steps[k], run.length, call.runs.packed[k]);
    } else if (call.sources[k] == PointwiseCall::Source::kElements) {
      repeated = cast<float>(*first);
    } else {
      repeated = uniform_value<float>(call, k);
    }
  }

  TESSERA_INLINE math::Lane<float> operator[](int lane) const {
    T element;
    element.bits = static_cast<std::uint16_t>(loaded.words[lane / 2] >> (16 * (lane % 2)));
    return is_repeated ? repeated : cast<float>(element);
  }

  bool is_repeated;
  float repeated = 0;
  LoadedRun<T, kPackLanes<T>> loaded = {};
};

template <typename T, typename C>
struct Argument<argument::Condition, T, C> {
  TESSERA_INLINE Argument(const PointwiseCall& call, const PointwiseRun& run, int k)
      : bytes(read_values<std::uint8_t, std::uint8_t, kPointwiseLanes<T>>(call, run, k)) {}
  TESSERA_INLINE math::Mask operator[](int lane) const { return {bytes[lane] != 0}; }

  Pack<std::uint8_t, kPointwiseLanes<T>> bytes;
};

template <typename Enum, typename T, typename C>
struct Argument<argument::Choice<Enum>, T, C> {
  TESSERA_INLINE Argument(const PointwiseCall& call, const PointwiseRun& /*run*/, int k)
      : choice(static_cast<Enum>(number_of<std::int64_t>(call, k))) {}
  TESSERA_INLINE Enum operator[](int /*lane*/) const { return choice; }

  Enum choice;
};

template <typename Functor, typename T, typename... Arguments>
TESSERA_INLINE void compute_run(const PointwiseCall& call, const PointwiseRun& run,
                                const Arguments&... arguments) {
  using Result =
      std::conditional_t<std::is_same_v<decltype(Functor{}(arguments[0]...)), math::Mask>, bool, T>;
  Pack<Result, kPointwiseLanes<T>> results;
#pragma unroll
  for (int i = 0; i < kPointwiseLanes<T>; ++i) {
    results[i] = cast<Result>(Functor{}(arguments[i]...).raw);
  }
  store_run(static_cast<Result*>(call.data[0]), call.runs, run, 0, results);
}

template <typename Functor, typename T, typename C, typename... Kinds, int... K>
TESSERA_INLINE void compute_thread(const PointwiseCall& call,
                                   std::integer_sequence<int, K...> /*positions*/) {
  if (thread_in_grid() >= call.runs.count) return;
  const PointwiseRun run = call.runs.at(thread_in_grid());
  compute_run<Functor, T>(call, run, Argument<Kinds, T, C>(call, run, K + 1)...);
}

template <typename Functor, typename T, typename C, typename... Kinds>
__global__ void __launch_bounds__(kRunThreads)
    apply_functor(const __grid_constant__ PointwiseCall call) {
  begin_kernel();
  compute_thread<Functor, T, C, Kinds...>(call,
                                          std::make_integer_sequence<int, sizeof...(Kinds)>());
}

template <typename Functor, typename T, typename C, typename... Kinds>
PointwiseKernel kernel_for() {
  return {.entry = apply_functor<Functor, T, C, Kinds...>, .lanes = kPointwiseLanes<T>};
}

template <typename Functor>
concept TakesBytes = Functor::kTakesBytes;

template <typename Functor, typename... Kinds>
PointwiseKernel floating_kernel(DType stored) {
  if (stored == DType::kFloat32) return kernel_for<Functor, float, float, Kinds...>();
  if (stored == DType::kFloat64) return kernel_for<Functor, double, double, Kinds...>();
  if (stored == DType::kFloat16) return kernel_for<Functor, Float16, float, Kinds...>();
  return kernel_for<Functor, BFloat16, float, Kinds...>();
}

// A functor that is simple enough to take bytes has a kernel for bool as well.
template <typename Functor, typename... Kinds>
PointwiseKernel integer_kernel(DType stored) {
  using std::int32_t, std::int64_t, std::uint8_t;
  if (stored == DType::kInt32) return kernel_for<Functor, int32_t, int32_t, Kinds...>();
  if (stored == DType::kInt64) return kernel_for<Functor, int64_t, int64_t, Kinds...>();
  if constexpr (TakesBytes<Functor>) {
    if (stored == DType::kUInt8) return kernel_for<Functor, uint8_t, int32_t, Kinds...>();
    if (stored == DType::kBool) return kernel_for<Functor, bool, int32_t, Kinds...>();
  }
  return {};
}

// Every compute dtype of the domain has a kernel, and so have the 16-bit floats.
template <typename Functor, Domain kDomain, typename... Kinds>
PointwiseKernel kernel_in_domain(DType stored) {
  if constexpr (kDomain == Domain::kLogical) {
    if (stored == DType::kBool) return kernel_for<Functor, bool, std::uint8_t, Kinds...>();
  } else {
    if constexpr (kDomain != Domain::kIntegral) {
      if (is_floating_point(stored)) return floating_kernel<Functor, Kinds...>(stored);
    }
    if constexpr (kDomain != Domain::kFloating && kDomain != Domain::kToFloating) {
      return integer_kernel<Functor, Kinds...>(stored);
    }
  }
  return {};
}

template <typename Functor, Domain kDomain, typename... Kinds>
PointwiseKernel pointwise_kernel(DType stored, const FunctorSource& source) {
  PointwiseKernel kernel = kernel_in_domain<Functor, kDomain, Kinds...>(stored);
  kernel.source = &source;
  return kernel;
}

}  // namespace tessera::internal::cuda
