// What the kernels need in order to walk a product block by block. Only `cpu_srcs` include this.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/gemm.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

// A StridedMatrix whose element type is known.
template <typename T>
struct Typed {
  TESSERA_INLINE explicit Typed(const StridedMatrix& matrix)
      : data(static_cast<T*>(matrix.data)),
        row_stride(matrix.row_stride),
        col_stride(matrix.col_stride) {}

  TESSERA_INLINE T* at(std::int64_t row, std::int64_t col) const {
    return data + row * row_stride + col * col_stride;
  }

  TESSERA_INLINE Typed from(std::int64_t row, std::int64_t col) const {
    Typed part = *this;
    part.data = at(row, col);
    return part;
  }

  T* data;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

// Where the sums over one block of k go: c = beta * addend + alpha * sums.
template <typename T>
struct Epilogue {
  TESSERA_INLINE explicit Epilogue(const Gemm& product)
      : c(product.c),
        addend(product.addend),
        alpha(product.alpha.to<T>()),
        beta(product.beta.to<T>()) {}

  TESSERA_INLINE void step(const BatchAxis& axis) {
    c.data += axis.c;
    if (addend.data != nullptr) addend.data += axis.addend;
  }

  // For the blocks after the first, which add to what those before them left in `c`.
  TESSERA_INLINE Epilogue accumulating() const {
    Epilogue result = *this;
    result.addend = c;
    result.beta = 1;
    return result;
  }

  // For a part of `c` that has been written.
  TESSERA_INLINE void activate(std::int64_t row, std::int64_t rows, std::int64_t col,
                               std::int64_t cols) const {
    if (activation == nullptr || rows == 0) return;
    constexpr DType kDType = dtype_of<T>();
    activation->apply(row_major(c.at(row, col), kDType, c.row_stride), rows, cols);
  }

  Typed<T> c;
  Typed<T> addend;
  T alpha;
  T beta;
  const ProductActivation* activation = nullptr;  // for the last block alone
};

// Room for packed operands. That of a small product is on the stack.
template <typename T>
class PackBuffer {
 public:
  TESSERA_INLINE explicit PackBuffer(std::int64_t elements)
      : bytes_(elements * std::int64_t{sizeof(T)}),
        data_(bytes_ <= kLocalBytes ? local_ : static_cast<T*>(allocate_memory(bytes_))) {}
  PackBuffer(const PackBuffer&) = delete;
  PackBuffer& operator=(const PackBuffer&) = delete;
  TESSERA_INLINE ~PackBuffer() {
    if (bytes_ > kLocalBytes) free_memory(data_, bytes_);
  }

  TESSERA_INLINE T* data() const { return data_; }

 private:
  static constexpr std::int64_t kLocalBytes = 8 << 10;

  alignas(kCacheLineBytes) T local_[kLocalBytes / sizeof(T)];
  std::int64_t bytes_;
  T* data_;
};

// Calls `f(T{})`, with T the C++ type of a dtype that arithmetic is done in.
template <typename F>
TESSERA_INLINE void visit_compute_dtype(DType dtype, const F& f) {
  if (dtype == DType::kFloat32) return f(float{});
  if (dtype == DType::kFloat64) return f(double{});
  if (dtype == DType::kInt32) return f(std::int32_t{});
  return f(std::int64_t{});
}

// Calls `f(From{})`, with From the type of `dtype` if math::load_as<T> widens that, and otherwise
// T.
template <typename T, typename F>
TESSERA_INLINE void visit_source(DType dtype, const F& f) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat16) return f(Float16{});
    if (dtype == DType::kBFloat16) return f(BFloat16{});
  }
  return f(T{});
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
