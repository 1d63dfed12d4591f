#include "tessera/ops/attention/rows_cpu.h"

#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {
namespace {

// The rows of a head may lie pages apart, where the hardware sees no pattern.
constexpr std::int64_t kPrefetchRows = 12;

template <typename T>
TESSERA_INLINE void prefetch_ahead(Rows<T> rows, std::int64_t row, std::int64_t count,
                                   std::int64_t width) {
  if (row + kPrefetchRows >= count) return;
  for (std::int64_t j = 0; j < width; j += kCacheLineBytes / sizeof(T)) {
    __builtin_prefetch(rows[row + kPrefetchRows] + j, 0, 2);
  }
}

}  // namespace

template <typename T>
Buffer<T>::Buffer(std::int64_t rows, std::int64_t width)
    : rows_{nullptr, Rows<T>::stride_for(width)},
      bytes_(whole_vectors<T>(rows) * rows_.stride * std::int64_t{sizeof(T)}) {
  if (bytes_ > 0) rows_.data = static_cast<T*>(allocate_memory(bytes_));
}

template <typename T>
Buffer<T>::~Buffer() {
  if (bytes_ > 0) free_memory(rows_.data, bytes_);
}

template <typename T>
void pack_rows(Rows<T> to, const StridedMatrix& from, std::int64_t count, std::int64_t width) {
  using V = math::Vec<T>;
  constexpr DType kDType = dtype_of<T>();
  const std::int64_t tail = width % V::kLanes;
  const std::int64_t body = width - tail;
  if (!from.has_rows_of(kDType)) {
    for (std::int64_t i = 0; tail > 0 && i < count; ++i) V(0).store(to[i] + body);
    return copy_matrix(row_major(to.data, kDType, to.stride), from, count, width);
  }
  const Rows<T> source = rows_in_place<T>(from);
  for (std::int64_t i = 0; i < count; ++i) {
    prefetch_ahead(source, i, count, width);
    for (std::int64_t j = 0; j < body; j += V::kLanes) V::load(source[i] + j).store(to[i] + j);
    if (tail > 0) V::load(source[i] + body, tail).store(to[i] + body);
  }
}

template <typename T>
void transpose_rows(Rows<T> to, Rows<T> from, std::int64_t count, std::int64_t width, T factor) {
  using V = math::Vec<T>;
  for (std::int64_t row = 0; row < count; row += V::kLanes) {
    for (std::int64_t col = 0; col < width; col += V::kLanes) {
      V square[V::kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i) {
        square[i] = row + i < count ? V::load(from[row + i] + col) * factor : V(0);
      }
      math::transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < V::kLanes; ++i) square[i].store(to[col + i] + row);
    }
  }
}

template <typename T>
void fill_rows(Rows<T> rows, std::int64_t count, std::int64_t width, T value) {
  using V = math::Vec<T>;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = 0; j < width; j += V::kLanes) V(value).store(rows[i] + j);
  }
}

template <typename T>
void add_rows(const StridedMatrix& to, Rows<T> from, std::int64_t count, std::int64_t width,
              T factor) {
  using V = math::Vec<T>;
  const Rows<T> total = rows_in_place<T>(to);
  const auto add = [&](T* at, V term, std::int64_t left) __attribute__((always_inline)) {
    if (left >= V::kLanes) return fma(term, factor, V::load(at)).store(at);
    fma(term, factor, V::load(at, left)).store(at, left);
  };
  if (total.stride == 0) {
    for (std::int64_t j = 0; j < width; j += V::kLanes) {
      V sum = 0;
      for (std::int64_t i = 0; i < count; ++i) sum += V::load(from[i] + j);
      add(total.data + j, sum, width - j);
    }
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    prefetch_ahead(total, i, count, width);
    for (std::int64_t j = 0; j < width; j += V::kLanes) {
      add(total[i] + j, V::load(from[i] + j), width - j);
    }
  }
}

template class Buffer<float>;
template class Buffer<double>;
template void pack_rows(Rows<float>, const StridedMatrix&, std::int64_t, std::int64_t);
template void pack_rows(Rows<double>, const StridedMatrix&, std::int64_t, std::int64_t);
template void transpose_rows(Rows<float>, Rows<float>, std::int64_t, std::int64_t, float);
template void transpose_rows(Rows<double>, Rows<double>, std::int64_t, std::int64_t, double);
template void fill_rows(Rows<float>, std::int64_t, std::int64_t, float);
template void fill_rows(Rows<double>, std::int64_t, std::int64_t, double);
template void add_rows(const StridedMatrix&, Rows<float>, std::int64_t, std::int64_t, float);
template void add_rows(const StridedMatrix&, Rows<double>, std::int64_t, std::int64_t, double);

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
