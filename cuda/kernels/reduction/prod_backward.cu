// The product of the other factors of a line is that of all of them, divided by one. Zeros,
// infinities and NaN cannot be divided out again, so they are counted and not multiplied.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/conversion.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/reduction/fold.h"
#include "tessera/cuda/kernels/reduction/scaled_product.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/ops/reduction/prod_backward_gpu.h"

namespace tessera::internal::cuda {
namespace {

struct Factorization {
  template <typename T>
  TESSERA_INLINE static Factorization of(T x) {
    const bool is_ordinary = x != 0 && std::isfinite(x);
    return {.ordinary = ScaledProduct::of(is_ordinary ? x : std::copysign(T{1}, x)),
            .zeros = x == 0 ? 1 : 0,
            .infinities = std::isinf(x) ? 1 : 0,
            .nans = std::isnan(x) ? 1 : 0};
  }

  TESSERA_INLINE void add(const Factorization& other) {
    ordinary.add(other.ordinary);
    // Only one factor is ever taken out, so two are as good as many.
    zeros = std::min(zeros + other.zeros, 2);
    infinities = std::min(infinities + other.infinities, 2);
    nans = std::min(nans + other.nans, 2);
  }

  TESSERA_INLINE double without(const Factorization& factor) const {
    ScaledProduct rest = {.significand = ordinary.significand / factor.ordinary.significand,
                          .exponent = ordinary.exponent - factor.ordinary.exponent};
    if (zeros > factor.zeros) rest.significand *= 0;
    if (infinities > factor.infinities) rest.significand *= math::kInfinity;
    return nans > factor.nans ? math::kNan : rest.value();
  }

  ScaledProduct ordinary;  // with the signs of the others
  int zeros = 0;
  int infinities = 0;
  int nans = 0;
};

template <typename T>
struct CountedFactors {
  using Element = T;
  using State = Factorization;

  TESSERA_INLINE State operator()(T x, std::int64_t /*offset*/) const { return State::of(x); }
};

struct KeepState {
  TESSERA_INLINE void operator()(const Factorization& state, std::int64_t i) const {
    lines[i] = state;
  }

  Factorization* lines;
};

// The operands are the result, the factors and the number of their line.
template <typename T>
__global__ void __launch_bounds__(kRunThreads)
    divide_out(const __grid_constant__ Runs<3> runs, double* others, const T* factors,
               const Factorization* lines) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<T>;
  if (thread_in_grid() >= runs.count) return;
  const auto run = runs.at(thread_in_grid());
  const Pack<T> x = load_run<kLanes>(factors, runs, run, 1);
  Pack<double, kLanes> products;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    const Factorization line = lines[run.offsets[2] + (i < run.length ? i * runs.steps[2] : 0)];
    products[i] = line.without(Factorization::of(x[i]));
  }
  store_run(others, runs, run, 0, products);
}

template <typename T>
Tensor divide_products(const Tensor& factors, const ReducedShape& shape) {
  const Device device = factors.device();
  const Tensor memory =
      allocate({factors.numel() / shape.count(), std::int64_t{sizeof(Factorization)}},
               {.dtype = DType::kUInt8, .device = device});
  auto* const lines = static_cast<Factorization*>(memory.data_ptr());
  // Has a byte for each line, so that its offsets are their numbers.
  const Tensor numbering = allocate(shape.result_sizes(), memory.options());
  fold(factors, shape, numbering, CountedFactors<T>{}, KeepState{lines});

  Tensor others = allocate_like(factors, {.dtype = DType::kFloat64, .device = device});
  for_each_piece({&others, &factors, &numbering}, [&](const Piece& piece) {
    const Runs<3> runs = piece.runs<3>(kPackLanes<T>);
    const std::int64_t first_line = piece.first[2] - static_cast<std::byte*>(numbering.data_ptr());
    launch(divide_out<T>, one_thread_each(runs, device), runs, piece.data<double>(0),
           piece.data<T>(1), lines + first_line);
  });
  return others;
}

}  // namespace

Tensor products_of_others(const Tensor& factors, const ReducedShape& shape) {
  if (factors.dtype() == DType::kFloat64) return divide_products<double>(factors, shape);
  return divide_products<float>(converted(factors, DType::kFloat32), shape);
}

}  // namespace tessera::internal::cuda
