// Turns a functor into row kernels. For `cpu_srcs` only.
//
// One loop serves every pattern of broadcasting: a repeated argument is read from a vector on the
// stack, through a pointer that does not advance.

#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tessera/core/dtype.h"
#include "tessera/core/math/interleave.h"
#include "tessera/core/math/prefetch.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/pointwise/bfloat16_pairs.h"
#include "tessera/ops/pointwise/constant_reader.h"
#include "tessera/ops/pointwise/row.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename Kind, typename V>
class Reader {
 public:
  TESSERA_INLINE Reader(const void* argument, bool repeats, bool is_fetched, V& spare)
      : next_(static_cast<const Element*>(argument)), ahead_(is_fetched ? kAheadBytes : 0) {
    if (repeats) {
      Stored(*next_).store(reinterpret_cast<Element*>(&spare));
      next_ = reinterpret_cast<const Element*>(&spare);
      step_ = 0;
    }
  }

  TESSERA_INLINE void fetch_ahead() const { prefetch_ahead_of(next_, ahead_); }

  // After a read of so many fewer elements than a vector.
  TESSERA_INLINE void step_back(std::int64_t count) { next_ -= step_ == 0 ? 0 : count; }

  TESSERA_INLINE auto read(std::int64_t count) {
    const Stored stored = Stored::load(next_, count);
    next_ += step_;
    if constexpr (std::is_same_v<Kind, argument::Value>) {
      return stored;
    } else {
      return convert<IntFor<typename V::Element>>(stored) != 0;
    }
  }

 private:
  using Element =
      std::conditional_t<std::is_same_v<Kind, argument::Value>, typename V::Element, std::uint8_t>;
  using Stored = Vec<Element, V::kLanes>;

  const Element* next_;
  std::int64_t ahead_;
  std::int64_t step_ = V::kLanes;
};

template <typename V>
class Reader<argument::Number, V> : public ConstantReader<V> {
 public:
  TESSERA_INLINE Reader(const void* argument, bool /*repeats*/, bool /*is_fetched*/, V& /*spare*/)
      : ConstantReader<V>{*static_cast<const typename V::Element*>(argument)} {}
};

template <typename Enum, typename V>
class Reader<argument::Choice<Enum>, V> : public ConstantReader<Enum> {
 public:
  TESSERA_INLINE Reader(const void* argument, bool /*repeats*/, bool /*is_fetched*/, V& /*spare*/)
      : ConstantReader<Enum>{static_cast<Enum>(*static_cast<const std::int64_t*>(argument))} {}
};

template <Vector V>
TESSERA_INLINE V to_stored(V values) {
  return values;
}

template <typename Int, int N>
TESSERA_INLINE Vec<std::uint8_t, N> to_stored(Mask<Int, N> mask) {
  return convert<std::uint8_t>(Vec<Int, N>(mask.raw)) & 1;
}

// A slow functor says so with `static constexpr int kCost`, and gets threads on smaller tensors.
template <typename Functor>
constexpr std::int64_t cost_of() {
  if constexpr (requires { Functor::kCost; }) return Functor::kCost;
  return 1;
}

// The last whole vector of a row, or all of a shorter one.
template <int kLanes, typename Reader>
TESSERA_INLINE auto read_last(Reader reader, std::int64_t count) {
  if (count < kLanes) return reader.read(count);
  reader.step_back(kLanes - count);
  return reader.read(kLanes);
}

// A row of so many vectors repays a short first one.
inline constexpr std::int64_t kAlignedVectors = 3;

// A slow functor says so if it is one long chain of dependent steps, with no branch.
template <typename Functor>
concept Interleaves = kInterleavedVectors > 1 && Functor::kIsOneChain;

// Advances by whole batches of vectors, whose chains the compiler mixes.
template <typename Functor, typename V, typename... Readers>
TESSERA_INLINE void run_batches(typename V::Element*& output, std::int64_t& count, bool streaming,
                                Readers&... readers) {
  constexpr std::int64_t kBatch = std::int64_t{kInterleavedVectors} * V::kLanes;
  for (; count >= kBatch; count -= kBatch, output += kBatch) {
    V results[kInterleavedVectors];
#pragma GCC unroll 4
    for (V& result : results) {
      result = Functor{}(readers.read(V::kLanes)...);
      if ((&result - results) % 2 == 0) (readers.fetch_ahead(), ...);  // once for each cache line
    }
    if (__builtin_expect(streaming, false)) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < kInterleavedVectors; ++i)
        results[i].stream(output + i * V::kLanes);
    } else {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < kInterleavedVectors; ++i)
        results[i].store(output + i * V::kLanes);
    }
  }
}

// A cheap loop on data in cache would be slowed by prefetching its arguments, so it does that only
// if it streams. The fence after streaming is the caller's.
template <typename Functor, typename... Readers>
TESSERA_INLINE void run_row(void* destination, std::int64_t count, bool may_stream,
                            Readers... readers) {
  using Stored = decltype(to_stored(Functor{}(readers.read(0)...)));
  constexpr bool kIsCheap = cost_of<Functor>() == 1;
  auto* output = static_cast<typename Stored::Element*>(destination);
  // Each of these vectors would otherwise span two cache lines, most often in the arguments too.
  if constexpr (kIsCheap && sizeof(Stored) == 64) {
    const std::uintptr_t gap = -reinterpret_cast<std::uintptr_t>(output) % sizeof(Stored);
    if (gap != 0 && count >= kAlignedVectors * Stored::kLanes) {
      const auto head = static_cast<std::int64_t>(gap / sizeof(*output));
      to_stored(Functor{}(readers.read(head)...)).store(output, head);
      (readers.step_back(Stored::kLanes - head), ...);
      output += head;
      count -= head;
    }
  }
  const std::int64_t tail = count % Stored::kLanes;
  // Without masked moves a whole vector is far cheaper than part of one, so the last one overlaps
  // the one before. It is computed first, since the output may be an argument.
  constexpr bool kOverlaps = kIsCheap && !kHasMaskedMoves;
  [[maybe_unused]] Stored last{};
  if constexpr (kOverlaps) {
    if (tail != 0) last = to_stored(Functor{}(read_last<Stored::kLanes>(readers, count)...));
  }
  const bool streaming = sizeof(Stored) == kVectorBytes && may_stream &&
                         reinterpret_cast<std::uintptr_t>(output) % kVectorBytes == 0;
  if constexpr (Interleaves<Functor>)
    run_batches<Functor, Stored>(output, count, streaming, readers...);
  for (const auto* const end = output + (count - tail); output != end; output += Stored::kLanes) {
    const Stored result = to_stored(Functor{}(readers.read(Stored::kLanes)...));
    if constexpr (!kIsCheap) (readers.fetch_ahead(), ...);
    if (__builtin_expect(streaming, false)) {
      if constexpr (kIsCheap) (readers.fetch_ahead(), ...);
      result.stream(output);
    } else {
      prefetch_for_stores<Stored>(output);
      result.store(output);
    }
  }
  if (tail == 0) return;
  // The lanes past the end are zero, so a functor must not trap on zeros.
  if constexpr (!kOverlaps) {
    to_stored(Functor{}(readers.read(tail)...)).store(output, tail);
  } else if (count < Stored::kLanes) {
    last.store(output, tail);
  } else {
    last.store(output + tail - Stored::kLanes);
  }
}

template <typename Functor, typename Spare, typename... Readers>
TESSERA_INLINE void run_rows(const Row& row) {
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    Spare spares[sizeof...(K)];
    auto* output = static_cast<std::byte*>(row.output);
    const std::byte* arguments[] = {static_cast<const std::byte*>(row.arguments[K])...};
    const std::int64_t count = row.count;
    const std::uint32_t repeated = row.repeated;
    const std::uint32_t fetched = row.fetched & ~repeated;
    const bool streaming = row.streaming;
    for (std::int64_t further = row.further_rows;; --further) {
      run_row<Functor>(
          output, count, streaming,
          Readers(arguments[K], (repeated >> K & 1U) != 0, (fetched >> K & 1U) != 0, spares[K])...);
      if (further == 0) break;
      output += row.pitches[0];
      ((arguments[K] += row.pitches[K + 1]), ...);
    }
  }(std::index_sequence_for<Readers...>{});
}

// A functor says so if its last `kUsualNumbers` arguments are seldom tensors. It then gets a loop
// that keeps them in registers.
template <typename Functor, typename V, typename... Kinds>
TESSERA_INLINE bool try_with_numbers(const Row& row) {
  if constexpr (V::kIsFloat && requires { Functor::kUsualNumbers; }) {
    constexpr std::size_t kTensors = sizeof...(Kinds) - Functor::kUsualNumbers;
    if (row.repeated >> kTensors != (1U << Functor::kUsualNumbers) - 1) return false;
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      run_rows<Functor, V,
               Reader<std::conditional_t<(K < kTensors), Kinds, argument::Number>, V>...>(row);
    }(std::index_sequence_for<Kinds...>{});
    return true;
  }
  return false;
}

template <typename Functor, typename T, typename... Kinds>
  requires(!Interleaves<Functor>)
[[gnu::flatten]] void compute_row(const Row& row) {
  if (try_with_numbers<Functor, Vec<T>, Kinds...>(row)) return;
  run_rows<Functor, Vec<T>, Reader<Kinds, Vec<T>>...>(row);
}

template <Interleaves Functor, typename T, typename... Kinds>
[[gnu::flatten]] TESSERA_INTERLEAVING void compute_row(const Row& row) {
  run_rows<Functor, Vec<T>, Reader<Kinds, Vec<T>>...>(row);
}

template <typename Functor, typename... Kinds>
[[gnu::flatten]] void compute_bfloat16_row(const Row& row) {
  run_rows<OnPairs<Functor>, Vec<float>, PairReader<Kinds, OnlySelects<Functor>>...>(row);
}

// A functor that is right on uint8 lanes too says so, and is spared the conversions to int32.
template <typename Functor>
concept TakesBytes = Functor::kTakesBytes;

// It computes in float32, which its repeated values are. It is null for a slow functor, beside
// which a pass of conversion costs little, and before AVX2, which has no shift by a count for each
// lane.
template <typename Functor, typename... Kinds>
RowKernel bfloat16_kernel() {
  constexpr std::int64_t kHighestCost = sizeof...(Kinds) == 1 ? 3 : 1;  // as for a square root
  if constexpr (cost_of<Functor>() <= kHighestCost && kVectorBytes > 16) {
    return {compute_bfloat16_row<Functor, Kinds...>, cost_of<Functor>()};
  }
  return {nullptr, cost_of<Functor>()};
}

// The kernel for uint8 is null unless the functor takes bytes.
template <typename Functor, Domain kDomain, typename... Kinds>
RowKernel row_kernel(DType compute) {
  constexpr std::int64_t kCost = cost_of<Functor>();
  if constexpr (kDomain == Domain::kLogical) {
    return {compute_row<Functor, std::uint8_t, Kinds...>, kCost};
  } else {
    if constexpr (kDomain != Domain::kIntegral) {
      if (compute == DType::kFloat32) return {compute_row<Functor, float, Kinds...>, kCost};
      if (compute == DType::kFloat64) return {compute_row<Functor, double, Kinds...>, 2 * kCost};
      if (compute == DType::kBFloat16) return bfloat16_kernel<Functor, Kinds...>();
    }
    if constexpr (kDomain != Domain::kFloating && kDomain != Domain::kToFloating) {
      if constexpr (TakesBytes<Functor>) {
        if (compute == DType::kUInt8) return {compute_row<Functor, std::uint8_t, Kinds...>, kCost};
      }
      if (compute == DType::kUInt8) return {nullptr, kCost};
      if (compute == DType::kInt32) return {compute_row<Functor, std::int32_t, Kinds...>, kCost};
      return {compute_row<Functor, std::int64_t, Kinds...>, 2 * kCost};
    }
    __builtin_unreachable();  // the driver has checked the domain
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
