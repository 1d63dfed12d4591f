// The columns are halved until a panel of them fits in shared memory, where one block factors it.
// Triangular systems are halved likewise. What joins two halves is a matrix product.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/internal/settings.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/solve/recursive_lu.h"
#include "tessera/ops/linalg/gemm_gpu.h"

namespace tessera::internal::cuda {
namespace {

// Up to two panels, the products would not repay their launches.
constexpr std::int64_t kLargestForCuBlas = 64;

// The widest panel, and the largest triangle whose unknowns a thread keeps in registers.
constexpr int kLeaf = 32;

constexpr int kMostPanelThreads = 1024;

// A thread takes a column. There are seldom enough to fill a GPU, so blocks are small.
constexpr int kColumnThreads = 64;

// Row-major matrices, or the same part of each.
template <typename T>
struct Stack {
  __host__ __device__ T* at(std::int64_t matrix, int row, int col) const {
    return data + matrix * matrix_stride + std::int64_t{row} * row_stride + col;
  }
  Stack from(int row, int col) const { return {at(0, row, col), matrix_stride, row_stride}; }

  T* data;
  std::int64_t matrix_stride;
  int row_stride;
};

template <typename T>
struct Candidate {
  T magnitude;
  int row;
};

struct BetterPivot {
  template <typename T>
  TESSERA_INLINE Candidate<T> operator()(Candidate<T> a, Candidate<T> b) const {
    return b.magnitude > a.magnitude || (b.magnitude == a.magnitude && b.row < a.row) ? b : a;
  }
};

template <typename T>
constexpr std::size_t kScratchBytes = kBlockReduceBytes<Candidate<T>>;

// Of a panel's columns in shared memory. An odd one keeps a row in different banks.
__host__ __device__ constexpr int pitch_for(int rows) { return rows | 1; }

// A block factors `width` columns of one matrix, from element [first, first] down. A thread keeps
// to its own rows, except to exchange two.
template <typename T>
__global__ void __launch_bounds__(kMostPanelThreads)
    factor_panel(Stack<T> a, int n, int first, int width, int* exchanges) {
  begin_kernel();
  const int rows = n - first;
  const int pitch = pitch_for(rows);
  const int thread = thread_in_block();
  T* const panel = shared_memory<T>(kScratchBytes<T>);
  const auto for_each_element = [&](auto visit) {
    const int col = thread % kLeaf;
    if (col >= width) return;
#pragma unroll 8
    for (int row = thread / kLeaf; row < rows; row += block_size() / kLeaf) {
      visit(panel[col * pitch + row], *a.at(blockIdx.x, first + row, first + col));
    }
  };
  for_each_element([](T& kept, const T& stored) { kept = stored; });
  __syncthreads();

  for (int j = 0; j < width; ++j) {
    T* const column = panel + j * pitch;
    constexpr Candidate<T> kNone = {-1, 0};
    Candidate<T> best = kNone;
    for (int row = thread; row < rows; row += block_size()) {
      if (row < j) continue;
      const T x = column[row];
      best = BetterPivot{}(best,
                           {std::isnan(x) ? std::numeric_limits<T>::infinity() : std::abs(x), row});
    }
    best = block_reduce(best, kNone, shared_memory<Candidate<T>>(), BetterPivot{});
    if (thread == 0) exchanges[std::int64_t{blockIdx.x} * n + first + j] = first + best.row + 1;
    if (thread < width) {
      T* const own = panel + thread * pitch;
      const T displaced = own[j];
      own[j] = own[best.row];
      own[best.row] = displaced;
    }
    __syncthreads();
    if (best.magnitude == 0) continue;
    for (int row = thread; row < rows; row += block_size()) {
      if (row <= j) continue;
      const T factor = column[row] / column[j];
      column[row] = factor;
#pragma unroll 4
      for (int col = j + 1; col < width; ++col) {
        T* const other = panel + col * pitch;
        other[row] = fma(-factor, other[j], other[row]);
      }
    }
  }
  __syncthreads();
  for_each_element([](const T& kept, T& stored) { stored = kept; });
}

// Repeats a panel's exchanges in the other columns of `a`, and in the `columns` of `b`.
template <typename T>
__global__ void __launch_bounds__(kColumnThreads)
    exchange_rows(Stack<T> a, Stack<T> b, int n, int columns, int first, int width,
                  const int* exchanges) {
  begin_kernel();
  int col = static_cast<int>(blockIdx.x * kColumnThreads + threadIdx.x);
  if (col >= first) col += width;
  if (col >= n + columns) return;
  const Stack<T> own = col < n ? a : b;
  if (col >= n) col -= n;
  for (int row = first; row < first + width; ++row) {
    const int other = exchanges[std::int64_t{blockIdx.y} * n + row] - 1;
    if (other == row) continue;
    T* const upper = own.at(blockIdx.y, row, col);
    T* const lower = own.at(blockIdx.y, other, col);
    const T displaced = *upper;
    *upper = *lower;
    *lower = displaced;
  }
}

// L has ones on its diagonal, and shares its matrix with U.
enum class Triangle : std::uint8_t { kLower, kUpper };

// A thread solves for one column of `x`. U is a lower triangle too, with its rows and columns taken
// backwards.
template <typename T>
__global__ void __launch_bounds__(kColumnThreads)
    substitute(Triangle triangle, Stack<T> factors, int size, Stack<T> x, int columns) {
  begin_kernel();
  const bool is_upper = triangle == Triangle::kUpper;
  const auto place = [&](int i) { return is_upper ? size - 1 - i : i; };
  T* const kept = shared_memory<T>();
#pragma unroll
  for (int start = 0; start < kLeaf * kLeaf; start += kColumnThreads) {
    const int i = start + thread_in_block();
    const int row = i / kLeaf;
    if (row < size && i % kLeaf <= row) {
      kept[i] = *factors.at(blockIdx.y, place(row), place(i % kLeaf));
    }
  }
  const int col = static_cast<int>(blockIdx.x * kColumnThreads + threadIdx.x);
  const int count = col < columns ? size : 0;
  T values[kLeaf];
#pragma unroll
  for (int i = 0; i < kLeaf; ++i) values[i] = i < count ? *x.at(blockIdx.y, place(i), col) : 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kLeaf; ++i) {
    if (i >= count) continue;
#pragma unroll
    for (int j = 0; j < i; ++j) values[i] = fma(-kept[i * kLeaf + j], values[j], values[i]);
    if (is_upper) values[i] /= kept[i * kLeaf + i];
    *x.at(blockIdx.y, place(i), col) = values[i];
  }
}

// How many columns of so many rows fit in a block.
template <typename T>
int widest_panel(Device device, int rows) {
  const std::size_t bytes = limits_of(device).shared_bytes - kScratchBytes<T>;
  return std::min(kLeaf, static_cast<int>(bytes / (sizeof(T) * pitch_for(rows))));
}

// About half, in whole leaves where there are several.
int first_half(int size) {
  return size > kLeaf ? static_cast<int>(blocks_for(size / 2, kLeaf)) * kLeaf : size / 2;
}

template <typename T>
class Elimination {
 public:
  Elimination(const Tensor& matrices, const Tensor& sides)
      : dtype_(matrices.dtype()),
        n_(static_cast<int>(matrices.size(-1))),
        count_(matrices.numel() / n_ / n_),
        columns_(sides.defined() ? static_cast<int>(sides.numel() / count_ / n_) : 0),
        a_(stack_of(matrices, n_)),
        b_(sides.defined() ? stack_of(sides, columns_) : Stack<T>{}),
        exchanges_(allocate({count_, n_}, {.dtype = DType::kInt32, .device = matrices.device()})) {}

  Tensor run() const {
    factor(0, n_);
    if (columns_ == 0) return exchanges_;
    solve(Triangle::kLower, a_, n_, b_, columns_);
    solve(Triangle::kUpper, a_, n_, b_, columns_);
    return exchanges_;
  }

 private:
  Device device() const { return exchanges_.device(); }

  Stack<T> stack_of(const Tensor& matrices, int columns) const {
    return {static_cast<T*>(matrices.data_ptr()), std::int64_t{n_} * columns, columns};
  }

  LaunchConfig thread_per_column(std::int64_t columns, std::size_t shared_bytes = 0) const {
    return {.device = device(),
            .blocks = {blocks_for(columns, kColumnThreads), count_},
            .threads = kColumnThreads,
            .shared_bytes = shared_bytes};
  }

  // c -= a @ b
  void subtract(Stack<T> c, Stack<T> a, Stack<T> b, int m, int n, int k) const {
    const auto first = [&](Stack<T> x) { return row_major(x.data, dtype_, x.row_stride); };
    gemm(device(), {m, n, k, first(a), first(b), first(c), first(c), -1},
         {BatchAxis{count_, a.matrix_stride, b.matrix_stride, c.matrix_stride, c.matrix_stride}});
  }

  void solve(Triangle triangle, Stack<T> factors, int size, Stack<T> x, int columns) const {
    if (size <= kLeaf) {
      return launch(substitute<T>, thread_per_column(columns, sizeof(T) * kLeaf * kLeaf), triangle,
                    factors, size, x, columns);
    }
    const int half = first_half(size);
    const int rest = size - half;
    if (triangle == Triangle::kLower) {
      solve(triangle, factors, half, x, columns);
      subtract(x.from(half, 0), factors.from(half, 0), x, rest, columns, half);
      solve(triangle, factors.from(half, half), rest, x.from(half, 0), columns);
    } else {
      solve(triangle, factors.from(half, half), rest, x.from(half, 0), columns);
      subtract(x, factors.from(0, half), x.from(half, 0), half, columns, rest);
      solve(triangle, factors, half, x, columns);
    }
  }

  // `width` columns, from element [first, first] down.
  void factor(int first, int width) const {
    if (width <= widest_panel<T>(device(), n_ - first)) return factor_leaf(first, width);
    const int half = first_half(width);
    const int middle = first + half;
    factor(first, half);
    solve(Triangle::kLower, a_.from(first, first), half, a_.from(first, middle), width - half);
    subtract(a_.from(middle, middle), a_.from(middle, first), a_.from(first, middle), n_ - middle,
             width - half, half);
    factor(middle, width - half);
  }

  void factor_leaf(int first, int width) const {
    const int rows = n_ - first;
    int* const exchanges = static_cast<int*>(exchanges_.data_ptr());
    // With two warps or more, the search for a pivot includes a barrier.
    const std::int64_t warps =
        std::clamp<std::int64_t>(blocks_for(rows, kWarpSize), 2, kMostPanelThreads / kWarpSize);
    launch(factor_panel<T>,
           {.device = device(),
            .blocks = count_,
            .threads = warps * kWarpSize,
            .shared_bytes = kScratchBytes<T> + sizeof(T) * width * pitch_for(rows)},
           a_, n_, first, width, exchanges);
    launch(exchange_rows<T>, thread_per_column(n_ - width + columns_), a_, b_, n_, columns_, first,
           width, exchanges);
  }

  DType dtype_;
  int n_;
  std::int64_t count_;
  int columns_;
  Stack<T> a_;
  Stack<T> b_;
  Tensor exchanges_;
};

}  // namespace

bool suits_recursive_lu(const Tensor& matrices, std::int64_t columns) {
  const std::int64_t n = matrices.size(-1);
  return n > kLargestForCuBlas && matrices.numel() / n / n <= kMaxGridHeight &&
         std::max(n, columns) * n <= std::numeric_limits<int>::max() &&
         widest_panel<double>(matrices.device(), static_cast<int>(n)) > 0;
}

Tensor factor_recursively(const Tensor& matrices, const Tensor& sides) {
  const NoTf32Scope exact;  // the condition number would multiply its rounding errors
  return matrices.dtype() == DType::kFloat32 ? Elimination<float>(matrices, sides).run()
                                             : Elimination<double>(matrices, sides).run();
}

}  // namespace tessera::internal::cuda
