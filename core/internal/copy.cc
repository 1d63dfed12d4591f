#include "tessera/core/internal/copy.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/cuda_storage.h"
#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/core/threads.h"

namespace tessera::internal {
namespace {

// Copies are the cheapest loops there are, so they need the most elements to be worth a thread.
constexpr std::int64_t kCopyGrain = 2 * kGrainElements;

// Where nothing is staged, tiles may be larger.
constexpr std::int64_t kUnstagedTileElements = 4 * kTileElements;

// A thread that is held up delays the others by no more than it takes to write this much.
constexpr std::int64_t kLargestPartBytes = 2 << 20;

// Few and equal parts, of whole cache lines. A part that another thread takes over is slow for
// both, since it has to change caches.
std::int64_t part_length(const Tensor& to) {
  if (to.numel() <= kCopyGrain) return kCopyGrain;
  const std::int64_t threads =
      std::min<std::int64_t>(get_num_threads(), ceil_div(to.numel(), kCopyGrain));
  const std::int64_t rounds = ceil_div(to.numel() * to.element_size(), threads * kLargestPartBytes);
  return ceil_div(to.numel(), rounds * threads * kCacheLineBytes) * kCacheLineBytes;
}

// Writes a contiguous tensor with `write(values, first, count)`, which takes any range.
template <typename Write>
void write_contiguous(const Tensor& to, const Write& write) {
  if (is_streamed(to.numel() * to.element_size())) {
    generate_elements(to, to.dtype(), kCopyGrain, write);
    return;
  }
  parallel_for(to.numel(), part_length(to), [&](std::int64_t begin, std::int64_t end) {
    write(static_cast<std::byte*>(to.data_ptr()) + begin * to.element_size(), begin, end - begin);
  });
}

// With no buffer in between, so that the reads overlap the writes.
void stream_contiguous(const Tensor& to, const std::byte* source) {
  const std::int64_t size = to.element_size();
  parallel_for(to.numel(), part_length(to), [&](std::int64_t begin, std::int64_t end) {
    with_isa([&](auto isa) {
      stream_bytes_cpu(isa, static_cast<std::byte*>(to.data_ptr()) + begin * size,
                       source + begin * size, (end - begin) * size);
      end_streaming_cpu(isa);
    });
  });
}

void copy_contiguous(const Tensor& to, const Tensor& from) {
  const auto* const source = static_cast<const std::byte*>(from.data_ptr());
  const std::int64_t bytes = to.numel() * to.element_size();
  if (to.dtype() == from.dtype() && is_streamed(bytes, 0, bytes))
    return stream_contiguous(to, source);
  write_contiguous(to, [&](void* values, std::int64_t first, std::int64_t count) {
    convert_row(values, to.dtype(), source + first * from.element_size(), from.dtype(), count);
  });
}

void fill_contiguous(const Tensor& to, void* element) {
  const TileView from = {.data = element, .dtype = to.dtype(), .row_stride = 0, .col_stride = 0};
  write_contiguous(to, [&](void* values, std::int64_t /*first*/, std::int64_t count) {
    copy_tile(
        {.data = values, .dtype = to.dtype(), .row_stride = 0, .col_stride = to.element_size()},
        from, 1, count);
  });
}

// Whether `tensor` is a permutation of a contiguous one, and large enough to be worth finding out.
bool is_large_and_dense(const Tensor& tensor) {
  return tensor.numel() >= kCopyGrain && is_dense(tensor.sizes(), tensor.strides());
}

// The elements of a dense tensor in their order in memory.
Tensor as_row(const Tensor& dense) {
  return make_alias(dense, dense.numel(), 1, dense.storage_offset());
}

// Builds a tile in the first-level cache, and writes it around the others. Its rows are contiguous.
void stream_tile(const TileView& to, const TileView& from, std::int64_t rows, std::int64_t cols) {
  alignas(kCacheLineBytes) double buffer[kUnstagedTileElements];
  std::int64_t bytes = cols * to.col_stride;
  copy_tile({.data = buffer, .dtype = to.dtype, .row_stride = bytes, .col_stride = to.col_stride},
            from, rows, cols);
  if (to.row_stride == bytes) bytes *= std::exchange(rows, 1);
  with_isa([&](auto isa) {
    for (std::int64_t row = 0; row < rows; ++row) {
      stream_bytes_cpu(isa, static_cast<std::byte*>(to.data) + row * to.row_stride,
                       reinterpret_cast<std::byte*>(buffer) + row * bytes, bytes);
    }
    end_streaming_cpu(isa);
  });
}

// Streaming part of a cache line would cost a trip to memory, so a tile must have few such parts.
bool suits_streaming(const TileView& to, std::int64_t rows, std::int64_t cols) {
  const std::int64_t bytes = cols * to.col_stride;
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::intptr_t>(to.data));
  return rows == 1 || to.row_stride == bytes ||
         (address | to.row_stride | bytes) % kCacheLineBytes == 0;
}

void copy_strided(const Tensor& to, const Tensor& from) {
  const StridedLoop loop({&to, &from});
  const auto view = [&](const StridedLoop::Tile& tile, int operand, DType dtype) {
    return TileView{.data = tile.data[operand],
                    .dtype = dtype,
                    .row_stride = loop.row_stride(operand),
                    .col_stride = loop.col_stride(operand)};
  };
  const std::int64_t tile_elements =
      to.dtype() == from.dtype() ? kUnstagedTileElements : kTileElements;
  const std::int64_t bytes = to.numel() * to.element_size();
  const bool streams = to.dtype() == from.dtype() && loop.col_stride(0) == to.element_size() &&
                       is_streamed(bytes, 0, impl_of(from).storage->bytes);
  loop.for_each_tile(tile_elements, kCopyGrain, [&](const StridedLoop::Tile& tile) {
    const TileView target = view(tile, 0, to.dtype());
    const auto copy =
        streams && suits_streaming(target, tile.rows, tile.cols) ? stream_tile : copy_tile;
    copy(target, view(tile, 1, from.dtype()), tile.rows, tile.cols);
  });
}

// `element` has the dtype of `to`.
void fill_from(const Tensor& to, void* element) {
  if (to.is_contiguous()) {
    fill_contiguous(to, element);
  } else if (is_large_and_dense(to)) {
    fill_contiguous(as_row(to), element);
  } else {
    copy_strided(to, from_blob(element, {}, {.dtype = to.dtype()}));
  }
}

}  // namespace

void copy_elements(const Tensor& to, const Tensor& from, bool non_blocking) {
  if (observer != nullptr) return observer->copy(to, from);
  if (to.numel() == 0) return;
  if (may_overlap(to, from)) {
    if (write_may_clobber(to, from) || to.dtype() != from.dtype()) {
      copy_elements(to, dense_copy(from, from.dtype()));
    }
  } else if (to.is_cuda() || from.is_cuda()) {
    cuda::copy_elements(to, from, non_blocking);
  } else if (to.is_contiguous() && from.is_contiguous() && to.numel() == from.numel()) {
    copy_contiguous(to, from);
  } else if (from.numel() == 1) {
    fill_from(to, as_dtype(from, to.dtype()).data_ptr());  // converted once, not once per element
  } else if (to.sizes() == from.sizes() && to.strides() == from.strides() &&
             is_large_and_dense(to)) {
    copy_contiguous(as_row(to), as_row(from));
  } else {
    copy_strided(to, from);
  }
}

void fill_elements(const Tensor& to, Scalar value) {
  if (observer != nullptr) return observer->fill(to, value);
  if (to.is_cuda()) {
    if (to.numel() > 0) cuda::fill_elements(to, value);
    return;
  }
  visit_dtype(to.dtype(), [&]<typename T>(T) {
    T element = value.to<T>();
    if (to.numel() == 1) {
      *to.data<T>() = element;
    } else {
      fill_from(to, &element);
    }
  });
}

Tensor allocate_zeros(IntList sizes, TensorOptions options) {
  Tensor zeros = allocate(sizes, options);
  fill_elements(zeros, 0);
  return zeros;
}

Tensor dense_copy(const Tensor& tensor, DType dtype) {
  Tensor copy = allocate_like(tensor, {.dtype = dtype, .device = tensor.device()});
  copy_elements(copy, tensor);
  return copy;
}

Tensor as_dtype(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : dense_copy(tensor, dtype);
}

Tensor as_contiguous(const Tensor& tensor, DType dtype) {
  if (tensor.is_contiguous() && tensor.dtype() == dtype) return tensor;
  Tensor copy = allocate(tensor.sizes(), {.dtype = dtype, .device = tensor.device()});
  copy_elements(copy, tensor);
  return copy;
}

Tensor on_device(const Tensor& tensor, Device device) {
  if (tensor.device() == device) return tensor;
  Tensor copy = allocate_like(tensor, {.dtype = tensor.dtype(), .device = device});
  copy_elements(copy, tensor);
  return copy;
}

}  // namespace tessera::internal
