#include "tessera/ops/indexing/put_along_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/copy_row.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/indexing/lines_cpu.h"

namespace tessera::internal {
namespace {

using math::Vec;

// Elements of a longer column than this are prefetched, so many ahead, before they are drained.
constexpr std::int64_t kCachedBytes = 1 << 20;
constexpr std::int64_t kPrefetchDistance = 32;

// Sets a row to `update(row, values)`, a vector at a time. `stride`, that of the values, is 0 or 1.
template <typename T, typename Update>
TESSERA_INLINE void update_row(T* row, const T* values, std::int64_t stride, std::int64_t cols,
                               const Update& update) {
  using V = Vec<T>;
  const V first = Vec<T, 1>::load(values)[0];
  const auto step = [&](std::int64_t col, std::int64_t lanes) __attribute__((always_inline)) {
    const V value = stride == 0 ? first : V::load(values + col, lanes);
    update(V::load(row + col, lanes), value).store(row + col, lanes);
  };
  std::int64_t col = 0;
  for (; col + V::kLanes <= cols; col += V::kLanes) step(col, V::kLanes);
  if (col < cols) step(col, cols - col);
}

template <typename Line>
TESSERA_INLINE bool is_in_share(const Line& line, std::int64_t i, RowShare share) {
  return (line.row(i) & share.mask) == share.bits;
}

template <typename T, typename Line>
TESSERA_INLINE bool put_elements(const Line& line, RowShare share) {
  const auto put = [](T* element, T value) { __builtin_memcpy(element, &value, sizeof(T)); };
  if (share.mask == 0) return write_elements(line, 0, line.length, put);
  // Which share an element is in cannot be predicted, so the others are written to a dummy.
  T dummy;
  const auto find = [&](std::int64_t i) __attribute__((always_inline)) {
    T* const targets[] = {&dummy, line.find(i)};
    return targets[1] == nullptr ? nullptr : targets[is_in_share(line, i, share)];
  };
  return write_elements(line, 0, line.length, find, put);
}

template <typename T>
bool put(const IndexedPlane& plane, RowShare share) {
  const auto put_rows = [share, cols = plane.cols,
                         fills = plane.values.col_stride == 0](auto line) {
    for (std::int64_t i = 0; i < line.length; ++i) {
      T* const row = line.find(i);
      if (row == nullptr) return false;
      if (!is_in_share(line, i, share)) continue;
      if (fills) {
        update_row(row, line.value(i), 0, cols, [](Vec<T> /*old*/, Vec<T> value) { return value; });
      } else {
        math::copy_row(row, line.value(i), cols * std::int64_t{sizeof(T)});
      }
    }
    return true;
  };
  return all_lines<T, const T>(plane, put_rows, [share](auto line) __attribute__((always_inline)) {
    return put_elements<T>(line, share);
  });
}

template <typename T>
bool drain(const IndexedPlane& plane) {
  const auto drain_rows = [bytes = plane.cols * sizeof(T)](auto line) {
    for (std::int64_t i = 0; i < line.length; ++i) {
      T* const row = line.find(i);
      if (row == nullptr) return false;
      __builtin_memcpy(line.value(i), row, bytes);
      __builtin_memset(row, 0, bytes);
    }
    return true;
  };
  const bool cached = plane.table_rows * std::int64_t{sizeof(T)} <= kCachedBytes;
  const auto drain_elements = [cached](auto line) {
    const std::int64_t last_prefetch = cached ? 0 : line.length - kPrefetchDistance;
    const auto find = [&](std::int64_t i) __attribute__((always_inline)) {
      if (i < last_prefetch) __builtin_prefetch(line.find(i + kPrefetchDistance));
      return PendingStore<T, T*>{.place = line.find(i), .value = line.value(i)};
    };
    bool in_range = true;
    for_each_in_batches(0, line.length, find, [&](PendingStore<T, T*> item) {
      if (item.place == nullptr) [[unlikely]] {
        in_range = false;
        return;
      }
      __builtin_memcpy(item.value, item.place, sizeof(T));
      __builtin_memset(item.place, 0, sizeof(T));
    });
    return in_range;
  };
  return all_lines<T, T>(plane, drain_rows, drain_elements);
}

template <typename T>
bool multiply(const IndexedPlane& plane) {
  const auto multiply_rows = [cols = plane.cols, stride = plane.values.col_stride](auto line) {
    for (std::int64_t i = 0; i < line.length; ++i) {
      T* const row = line.find(i);
      if (row == nullptr) return false;
      update_row(row, line.value(i), stride, cols, [](Vec<T> a, Vec<T> b) { return a * b; });
    }
    return true;
  };
  const auto multiply_elements = [](auto line) {
    return write_elements(line, 0, line.length, [](T* element, T value) {
      *element = static_cast<T>(1U * *element * value);  // unsigned, so that it wraps
    });
  };
  return all_lines<T, const T>(plane, multiply_rows, multiply_elements);
}

// Returns `f(T{})`, for the unsigned integer T of that many bytes.
template <typename F>
TESSERA_INLINE bool with_unsigned(std::int64_t bytes, const F& f) {
  if (bytes <= 2) return bytes == 1 ? f(std::uint8_t{}) : f(std::uint16_t{});
  return bytes == 4 ? f(std::uint32_t{}) : f(std::uint64_t{});
}

}  // namespace

template <typename Isa>
bool put_plane_cpu(Isa, const IndexedPlane& plane, RowShare share) {
  return with_unsigned(size_of(plane.table.dtype),
                       [&]<typename T>(T) { return put<T>(plane, share); });
}

template <typename Isa>
bool drain_plane_cpu(Isa, const IndexedPlane& plane) {
  return with_unsigned(size_of(plane.table.dtype), [&]<typename T>(T) { return drain<T>(plane); });
}

template <typename Isa>
bool multiply_plane_cpu(Isa, const IndexedPlane& plane) {
  if (plane.table.dtype == DType::kFloat32) return multiply<float>(plane);
  if (plane.table.dtype == DType::kFloat64) return multiply<double>(plane);
  return with_unsigned(size_of(plane.table.dtype),
                       [&]<typename T>(T) { return multiply<T>(plane); });
}

template bool put_plane_cpu(ThisIsa, const IndexedPlane&, RowShare);
template bool drain_plane_cpu(ThisIsa, const IndexedPlane&);
template bool multiply_plane_cpu(ThisIsa, const IndexedPlane&);

}  // namespace tessera::internal
