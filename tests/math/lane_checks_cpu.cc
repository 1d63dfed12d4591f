#include "tessera/tests/math/lane_checks_cpu.h"

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec_gather.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vocabulary.h"

namespace tessera::internal {
namespace {

using math::Vec;
using Real = long double;

// Both signs, unless T has only one.
template <typename T, int N = Vec<T>::kLanes>
[[gnu::noinline]] Vec<T, N> sample(const Bench& bench, int seed) {
  T lanes[N];
  for (int i = 0; i < N; ++i) {
    const double value = bench.sample(seed, i);
    lanes[i] = static_cast<T>(std::is_signed_v<T> ? 2 * value - 100 : 2 * value);
  }
  return Vec<T, N>::load(lanes);
}

template <typename T, int N, typename Expected>
void expect(const Bench& bench, const char* what, Vec<T, N> actual, const Expected& expected) {
#pragma GCC unroll 1
  for (int i = 0; i < N; ++i) {
    bench.expect(what, sizeof(T), i, actual[i], static_cast<T>(expected(i)));
  }
}

template <typename Int, int N, typename Expected>
void expect(const Bench& bench, const char* what, math::Mask<Int, N> actual,
            const Expected& expected) {
  expect(bench, what, Vec<Int, N>(actual.raw), [&](int i) { return expected(i) ? -1 : 0; });
}

void expect(const Bench& bench, const char* what, Real actual, Real expected) {
  bench.expect(what, 0, 0, actual, expected);
}

template <typename T>
void check_arithmetic(const Bench& bench) {
  using V = Vec<T>;
  const V a = sample<T>(bench, 1);
  const V b = select(V::first(1), a, sample<T>(bench, 2));  // a tie in one lane
  expect(bench, "+ -", a + b - 3, [&](int i) { return a[i] + b[i] - 3; });
  expect(bench, "*", -a * b, [&](int i) { return -a[i] * b[i]; });
  expect(bench, "/", a / 7, [&](int i) { return a[i] / 7; });
  expect(bench, "min", min(a, b), [&](int i) { return a[i] < b[i] ? a[i] : b[i]; });
  expect(bench, "max", max(a, b), [&](int i) { return a[i] > b[i] ? a[i] : b[i]; });
  expect(bench, "abs", abs(a),
         [&](int i) { return __builtin_fabsl(static_cast<long double>(a[i])); });
  expect(bench, "< |", (a < b) | (a == 9), [&](int i) { return a[i] < b[i] || a[i] == 9; });
  expect(bench, "<= &", (a <= b) & (b > 9), [&](int i) { return a[i] <= b[i] && b[i] > 9; });
  expect(bench, ">= ^ !", (a >= b) ^ !(a != b), [&](int i) { return a[i] > b[i]; });
  expect(bench, "select", select(a > b, 5, b), [&](int i) { return a[i] > b[i] ? 5 : b[i]; });
  for (int lane = 0; lane <= V::kLanes; ++lane) {
    expect(bench, "any", any(V::iota() == lane), lane < V::kLanes);
    expect(bench, "all", all(V::iota() != lane), lane == V::kLanes);
  }
  if constexpr (!V::kIsFloat) {
    expect(bench, "bitwise", (a & b) ^ (~a | 5),
           [&](int i) { return (a[i] & b[i]) ^ (~a[i] | 5); });
    expect(bench, "shifts", (a >> 2) + (b << 3), [&](int i) { return (a[i] >> 2) + b[i] * 8; });
    const V top = V(1) << (8 * sizeof(T) - 1);
    expect(bench, "wrapping", a + top + top, [&](int i) { return a[i]; });
  }
}

template <typename T>
void check_floating_point(const Bench& bench) {
  using V = Vec<T>;
  const V a = sample<T>(bench, 1);
  const V halves = select(V::first(1), -0.5, floor(a) + 0.5);
  expect(bench, "floor", floor(a), [&](int i) { return __builtin_floorl(a[i]); });
  expect(bench, "ceil", ceil(halves), [&](int i) { return __builtin_ceill(halves[i]); });
  expect(bench, "trunc", trunc(a), [&](int i) { return __builtin_truncl(a[i]); });
  expect(bench, "round", round(halves), [&](int i) { return __builtin_rintl(halves[i]); });
  expect(bench, "copysign", copysign(0, a), [&](int i) { return a[i] < 0 ? -0.0 : 0.0; });
  expect(bench, "broadcast", V(-0.0), [](int) { return -0.0; });
  expect(bench, "fma", fma(a, a, -(a * a)),
         [&](int i) { return math::kHasFma ? __builtin_fma(a[i], a[i], -(a[i] * a[i])) : 0; });

  const V holes = select(V::first(1), math::kNan, a);
  expect(bench, "is_nan", is_nan(holes), [](int i) { return i == 0; });
  expect(bench, "is_finite", is_finite(holes), [](int i) { return i != 0; });
  expect(bench, "is_inf", is_inf(holes * math::kInfinity), [](int i) { return i != 0; });
  expect(bench, "min of NaN", min(holes, a), [&](int i) { return a[i]; });
  expect(bench, "max with NaN", max(a, holes), [&](int i) { return holes[i]; });
  expect(bench, "clamp", clamp(holes, -9, 20),
         [&](int i) { return i == 0 ? math::kNan : __builtin_fmin(__builtin_fmax(a[i], -9), 20); });
}

template <typename T, int N = Vec<T>::kLanes>
void check_memory(const Bench& bench) {
  using V = Vec<T, N>;
  const V a = sample<T, N>(bench, 1);
  T* const end = reinterpret_cast<T*>(bench.end_of_memory);
#pragma GCC unroll 1
  for (int count = 0; count <= N; ++count) {
    a.store(end - count, count);
    expect(bench, "partial load", V::load(end - count, count),
           [&](int i) { return i < count ? a[i] : 0; });
    V(7).store(end - N);
    a.store(end - N, count);
    expect(bench, "partial store", V::load(end - N), [&](int i) { return i < count ? a[i] : 7; });
  }
  (a + 1).stream(end - N);
  math::stream_fence();
  expect(bench, "stream", a + 1, [&](int i) { return end[i - N]; });
}

template <typename From, typename To>
void check_conversion(const Bench& bench) {
  constexpr int kLanes =
      math::kVectorBytes / (sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To));
  Vec<From, kLanes> a = sample<From, kLanes>(bench, 1);
  if (std::is_floating_point_v<From> && std::is_unsigned_v<To>) a = abs(a);
  expect(bench, "convert", math::convert<To>(a), [&](int i) { return a[i]; });
  expect(bench, "convert a mask", math::convert<To>(a > 20), [&](int i) { return a[i] > 20; });
}

template <typename A, typename B>
void check_conversions(const Bench& bench) {
  check_conversion<A, B>(bench);
  check_conversion<B, A>(bench);
}

template <typename T>
void check_shuffles(const Bench& bench) {
  using V = Vec<T>;
  constexpr int kLanes = V::kLanes;
  const V a = sample<T>(bench, 1);
  const V b = sample<T>(bench, 2);
  const auto both = [&](int i) { return i < kLanes ? a[i] : b[i - kLanes]; };
  const auto woven = [&](int i) { return i % 2 == 0 ? a[i / 2] : b[i / 2]; };
  expect(bench, "interleave_low", interleave_low(a, b), woven);
  expect(bench, "interleave_high", interleave_high(a, b), [&](int i) { return woven(kLanes + i); });
  expect(bench, "even_lanes", even_lanes(a, b), [&](int i) { return both(2 * i); });
  expect(bench, "odd_lanes", odd_lanes(a, b), [&](int i) { return both(2 * i + 1); });
  expect(bench, "halves", concatenate(upper_half(a), lower_half(b)),
         [&](int i) { return both(kLanes / 2 + i); });

  const auto index = sample<math::IntFor<T>>(bench, 3);
  expect(bench, "permute", permute(a, index), [&](int i) { return a[index[i] & (kLanes - 1)]; });
  expect(bench, "permute two", permute(a, b, index),
         [&](int i) { return both(index[i] & (2 * kLanes - 1)); });

  for (int lane = 0; lane < kLanes; ++lane) {
    const auto here = V::iota() == lane;
    expect(bench, "reduce_sum", reduce_sum(select(here, V(5), 1)), kLanes + 4);
    expect(bench, "reduce_min", reduce_min(select(here, -200, a)), -200);
    expect(bench, "reduce_max", reduce_max(select(here, 200, a)), 200);
  }

  V block[kLanes];
  for (int row = 0; row < kLanes; ++row) block[row] = V::iota() + row * kLanes;
  transpose(block);
  for (int row = 0; row < kLanes; ++row) {
    expect(bench, "transpose", block[row], [&](int i) { return i * kLanes + row; });
  }
}

template <typename T, typename Index>
void check_gather(const Bench& bench) {
  // From index 0 on, the table lies in memory that must not be read.
  T* const table = reinterpret_cast<T*>(bench.end_of_memory);
  for (int i = -101; i < 0; ++i) table[i] = 3 * static_cast<T>(i);
  const auto index = sample<Index, Vec<T>::kLanes>(bench, 1);
  expect(bench, "masked gather", gather(table, index, math::convert<T>(index < 0)),
         [&](int i) { return index[i] < 0 ? 3 * index[i] : 0; });
  expect(bench, "gather", gather(table - 101, abs(index)),
         [&](int i) { return 3 * (abs(index)[i] - 101); });
}

}  // namespace

template <typename Isa>
void LaneChecks<Isa>::arithmetic(const Bench& bench) {
  check_arithmetic<float>(bench);
  check_arithmetic<double>(bench);
  check_arithmetic<std::uint8_t>(bench);
  check_arithmetic<std::int32_t>(bench);
  check_arithmetic<std::int64_t>(bench);
}

template <typename Isa>
void LaneChecks<Isa>::floating_point(const Bench& bench) {
  check_floating_point<float>(bench);
  check_floating_point<double>(bench);
}

template <typename Isa>
void LaneChecks<Isa>::memory(const Bench& bench) {
  check_memory<float>(bench);
  check_memory<double>(bench);
  check_memory<std::uint8_t>(bench);
  check_memory<std::int16_t>(bench);
  check_memory<float, Vec<double>::kLanes>(bench);
  check_memory<std::uint8_t, Vec<double>::kLanes>(bench);
  check_memory<std::int16_t, Vec<float>::kLanes>(bench);
  check_memory<std::uint8_t, Vec<float>::kLanes>(bench);
}

template <typename Isa>
void LaneChecks<Isa>::conversions(const Bench& bench) {
  check_conversions<float, double>(bench);
  check_conversions<float, std::int32_t>(bench);
  check_conversions<float, std::uint8_t>(bench);
  check_conversions<double, std::int32_t>(bench);
  check_conversions<double, std::int64_t>(bench);
  check_conversions<std::int32_t, std::int16_t>(bench);
  check_conversions<std::int64_t, std::int8_t>(bench);
}

template <typename Isa>
void LaneChecks<Isa>::shuffles(const Bench& bench) {
  check_shuffles<float>(bench);
  check_shuffles<double>(bench);
}

template <typename Isa>
void LaneChecks<Isa>::gathers(const Bench& bench) {
  check_gather<float, std::int32_t>(bench);
  check_gather<double, std::int32_t>(bench);
  check_gather<std::int32_t, std::int32_t>(bench);
  check_gather<std::int64_t, std::int64_t>(bench);
}

template struct LaneChecks<ThisIsa>;

}  // namespace tessera::internal
