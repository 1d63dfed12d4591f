#include "tessera/ops/indexing/add_along_cpu.h"

#include <cstdint>
#include <type_traits>

#include "tessera/core/float16.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/indexing/lines_cpu.h"

namespace tessera::internal {
namespace {

using math::Vec;

// This many neighbours with one index are added to each other first. Adding each to the table would
// wait for the store before it.
constexpr std::int64_t kBurst = 8;

// Bools are bytes that are or-ed. Integers are unsigned, so that they wrap.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <typename T, typename X>
TESSERA_INLINE X plus(X a, X b) {
  if constexpr (std::is_same_v<T, bool>) {
    return static_cast<X>(a | b);
  } else {
    return static_cast<X>(a + b);
  }
}

template <typename T, typename X>
TESSERA_INLINE X weighted(X value, Stored<T> weight) {
  if constexpr (std::is_floating_point_v<T>) {
    return value * weight;
  } else {
    return value;
  }
}

// Adds `term(Vec<Stored<T>, lanes>{}, col)` to a row, with ever narrower vectors towards its end.
// Unlike masked stores, those can be forwarded to the next addition to the same row.
template <typename T, int kLanes = Vec<Stored<T>>::kLanes, typename Term>
TESSERA_INLINE void add_to_row(Stored<T>* row, std::int64_t cols, const Term& term,
                               std::int64_t col = 0) {
  using V = Vec<Stored<T>, kLanes>;
  while (col + kLanes <= cols) {
    plus<T>(V::load(row + col), term(V{}, col)).store(row + col);
    col += kLanes;
    if (sizeof(V) < math::kVectorBytes) break;
  }
  if constexpr (kLanes > 1) {
    if (col < cols) add_to_row<T, kLanes / 2>(row, cols, term, col);
  }
}

template <typename V, typename Value>
TESSERA_INLINE V load_values(const Value* from) {
  if constexpr (std::is_same_v<Value, BFloat16>) {
    const auto words =
        Vec<std::uint16_t, V::kLanes>::load(reinterpret_cast<const std::uint16_t*>(from));
    return math::bit_cast<float>(math::convert<std::int32_t>(words) << 16);
  } else {
    return math::convert<typename V::Element>(Vec<Value, V::kLanes>::load(from));
  }
}

// `stride` is 0 or 1.
template <typename T, typename Value>
TESSERA_INLINE void add_row(Stored<T>* row, const Value* values, std::int64_t stride,
                            std::int64_t cols, Stored<T> weight) {
  const auto first = weighted<T, Stored<T>>(*values, weight);
  add_to_row<T>(row, cols, [&]<typename V>(V, std::int64_t col) __attribute__((always_inline)) {
    if (stride == 0) return V(first);
    return weighted<T>(load_values<V>(values + col), weight);
  });
}

template <typename T, typename Line>
TESSERA_INLINE bool add_elements(const Line& line, std::int64_t begin, std::int64_t end,
                                 Stored<T> weight) {
  return write_elements(line, begin, end, [weight](Stored<T>* element, Stored<T> value) {
    *element = plus<T>(*element, weighted<T>(value, weight));
  });
}

template <typename Line>
TESSERA_INLINE bool is_burst(const Line& line, std::int64_t first) {
  const auto* const index = line.index + first * line.index_step;
  auto difference = index[0] ^ index[(kBurst - 1) * line.index_step];
  difference |= index[0] ^ index[kBurst / 2 * line.index_step];
  if (difference != 0) return false;
  for (std::int64_t i = 1; i < kBurst; ++i) difference |= index[0] ^ index[i * line.index_step];
  return difference == 0;
}

template <typename T, typename Line>
TESSERA_INLINE bool add_line(const Line& line, Stored<T> weight) {
  std::int64_t i = 0;
  for (; line.table_step == 0 && i + kBurst <= line.length; i += kBurst) {
    if (!is_burst(line, i)) {
      if (!add_elements<T>(line, i, i + kBurst, weight)) return false;
      continue;
    }
    Stored<T>* const element = line.find(i);
    if (element == nullptr) return false;
    auto sum = weighted<T, Stored<T>>(*line.value(i), weight);
    for (std::int64_t j = 1; j < kBurst; ++j) {
      sum = plus<T>(sum, weighted<T, Stored<T>>(*line.value(i + j), weight));
    }
    *element = plus<T>(*element, sum);
  }
  return add_elements<T>(line, i, line.length, weight);
}

template <typename T, typename Value = Stored<T>>
bool add_plane(const IndexedPlane& plane) {
  const auto weight = static_cast<Stored<T>>(std::is_floating_point_v<T> ? plane.weight : 1);
  const auto add_rows = [weight, cols = plane.cols, stride = plane.values.col_stride](auto line) {
    for (std::int64_t i = 0; i < line.length; ++i) {
      Stored<T>* const row = line.find(i);
      if (row == nullptr) return false;
      add_row<T>(row, line.value(i), stride, cols, weight);
    }
    return true;
  };
  return all_lines<Stored<T>, const Value>(
      plane, add_rows,
      [weight](auto line) __attribute__((always_inline)) { return add_line<T>(line, weight); });
}

// Adds to some columns of 16-bit floats. While they are added up, each element that they name holds
// the place of its sum.
template <typename T, typename Index>
bool add_few_halves(const IndexedPlane& plane) {
  static_assert(kShortSum <= 1 << 16);
  T* elements[kShortSum];
  float terms[kShortSum];
  float sums[kShortSum];
  const auto weight = static_cast<float>(plane.weight);
  const bool down = plane.rows >= plane.cols;
  std::int64_t count = 0;
  for (std::int64_t number = 0; number < (down ? plane.cols : plane.rows); ++number) {
    const auto line = line_of<T, const T, Index>(plane, down, number);
    for (std::int64_t i = 0; i < line.length; ++i, ++count) {
      elements[count] = line.find(i);
      if (elements[count] == nullptr) return false;
      sums[count] = *elements[count];
      terms[count] = *line.value(i) * weight;
    }
  }
  T rounded[kShortSum];
  if (plane.rows == 1) {  // nothing collides
    for (std::int64_t i = 0; i < count; ++i) rounded[i] = T(sums[i] + terms[i]);
    for (std::int64_t i = 0; i < count; ++i) *elements[i] = rounded[i];
    return true;
  }
  std::uint16_t places[kShortSum];
  for (std::int64_t i = 0; i < count; ++i) elements[i]->bits = static_cast<std::uint16_t>(i);
  for (std::int64_t i = 0; i < count; ++i) {
    places[i] = elements[i]->bits;
    sums[places[i]] += terms[i];
  }
  for (std::int64_t i = 0; i < count; ++i) rounded[i] = T(sums[i]);
  for (std::int64_t i = 0; i < count; ++i) *elements[i] = rounded[places[i]];
  return true;
}

// Short columns go several at a time, so that the loops are long.
template <typename T>
bool add_halves(const IndexedPlane& plane) {
  constexpr std::int64_t kPositions = kShortSum / 4;
  const std::int64_t width = plane.rows < kPositions ? kPositions / plane.rows : 1;
  const auto add = plane.index.dtype == DType::kInt64 ? add_few_halves<T, std::int64_t>
                                                      : add_few_halves<T, std::int32_t>;
  for (std::int64_t col = 0; col < plane.cols; col += width) {
    const std::int64_t left = plane.cols - col;
    if (!add(plane.part(0, plane.rows, col, left < width ? left : width))) return false;
  }
  return true;
}

// Four rows at a time share a load and a store of the sums, and are fetched side by side.
template <typename Value, typename T>
void add_rows(T* sums, const StridedMatrix& values, const IndexedPair* pairs, std::int64_t count,
              std::int64_t cols, T weight) {
  const auto source = [&](std::int64_t i) {
    return static_cast<const Value*>(values.data) + pairs[i].source * values.row_stride;
  };
  const std::int64_t stride = values.col_stride;
  std::int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Value* const a = source(i);
    const Value* const b = source(i + 1);
    const Value* const c = source(i + 2);
    const Value* const d = source(i + 3);
    const T first = (*a * weight + *b * weight) + (*c * weight + *d * weight);
    add_to_row<T>(sums, cols, [&]<typename V>(V, std::int64_t col) __attribute__((always_inline)) {
      if (stride == 0) return V(first);
      return (load_values<V>(a + col) * weight + load_values<V>(b + col) * weight) +
             (load_values<V>(c + col) * weight + load_values<V>(d + col) * weight);
    });
  }
  for (; i < count; ++i) add_row<T>(sums, source(i), stride, cols, weight);
}

}  // namespace

template <typename Isa>
bool add_plane_cpu(Isa, const IndexedPlane& plane) {
  switch (plane.values.dtype) {
    case DType::kBool:
      return add_plane<bool>(plane);
    case DType::kUInt8:
    case DType::kInt8:
      return add_plane<std::uint8_t>(plane);
    case DType::kInt16:
      return add_plane<std::uint16_t>(plane);
    case DType::kInt32:
      return add_plane<std::uint32_t>(plane);
    case DType::kInt64:
      return add_plane<std::uint64_t>(plane);
    case DType::kFloat32:
      return plane.table.dtype == DType::kFloat64 ? add_plane<double, float>(plane)
                                                  : add_plane<float>(plane);
    default:
      return add_plane<double>(plane);
  }
}

template <typename Isa>
bool add_halves_cpu(Isa, const IndexedPlane& plane) {
  return plane.table.dtype == DType::kBFloat16 ? add_halves<BFloat16>(plane)
                                               : add_halves<Float16>(plane);
}

template <typename Isa>
void add_rows_cpu(Isa, void* sums, const StridedMatrix& values, const IndexedPair* pairs,
                  std::int64_t count, std::int64_t cols, double weight) {
  if (values.dtype == DType::kBFloat16) {
    add_rows<BFloat16>(static_cast<float*>(sums), values, pairs, count, cols,
                       static_cast<float>(weight));
  } else if (values.dtype == DType::kFloat32) {
    add_rows<float>(static_cast<float*>(sums), values, pairs, count, cols,
                    static_cast<float>(weight));
  } else {
    add_rows<double>(static_cast<double*>(sums), values, pairs, count, cols, weight);
  }
}

template bool add_plane_cpu(ThisIsa, const IndexedPlane&);
template bool add_halves_cpu(ThisIsa, const IndexedPlane&);
template void add_rows_cpu(ThisIsa, void*, const StridedMatrix&, const IndexedPair*, std::int64_t,
                           std::int64_t, double);

}  // namespace tessera::internal
