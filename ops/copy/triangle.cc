// tril and triu. In row-major order a batch of matrices is spans that are copied and spans that are
// zeroed, so what is zeroed is never read. The spans of small matrices are too short for that, and
// are drawn once into a mask instead.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/copy/mask_cpu.h"
#include "tessera/ops/copy/triangle.gen.h"
#include "tessera/ops/copy/triangle_gpu.h"

namespace tessera::internal {
namespace {

// As for a plain copy.
constexpr std::int64_t kGrain = 2 * kGrainElements;

// Matrices up to this size are masked. The spans of larger ones average over 32 elements.
constexpr std::int64_t kMaxMaskedElements = 4 * kTileElements;

// A mask repays drawing it if it is used this many times.
constexpr std::int64_t kMinMaskUses = 4;

enum class Side : std::uint8_t { kLower, kUpper };

// Row i is split before column i + edge.
std::int64_t edge_of(const Tensor& input, Side side, std::int64_t diagonal) {
  return std::clamp(diagonal, -input.size(-2), input.size(-1)) + (side == Side::kLower ? 1 : 0);
}

class Triangle {
 public:
  // `input` has elements.
  Triangle(const Tensor& input, Side side, std::int64_t diagonal)
      : rows_(input.size(-2)),
        cols_(input.size(-1)),
        element_size_(input.element_size()),
        edge_(edge_of(input, side, diagonal)),
        side_(side) {
    const std::int64_t matrix = rows_ * cols_;
    const std::int64_t copies =
        std::min(ceil_div(kTileElements, matrix), input.numel() / matrix / kMinMaskUses);
    if (matrix > kMaxMaskedElements || copies == 0) return;
    const std::int64_t bytes = matrix * element_size_;
    mask_.assign(copies * bytes, ~std::byte{0});
    write_spans(mask_.data(), mask_.data(), 0, matrix);
    for (std::int64_t i = 1; i < copies; ++i) std::memcpy(&mask_[i * bytes], mask_.data(), bytes);
  }

  // Writes `count` elements, the first of which is at row-major position `first` of the contiguous
  // `input`. `to` may be that very element.
  void write(void* to, const Tensor& input, std::int64_t first, std::int64_t count) const {
    const auto* const from = static_cast<std::byte*>(input.data_ptr()) + first * element_size_;
    if (mask_.empty()) {
      write_spans(static_cast<std::byte*>(to), from, first, count);
    } else {
      write_masked(static_cast<std::byte*>(to), from, first, count);
    }
  }

 private:
  void write_spans(std::byte* to, const std::byte* from, std::int64_t first,
                   std::int64_t count) const {
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t row = (first + done) / cols_ % rows_;
      const std::int64_t col = (first + done) % cols_;
      const bool is_left = col < row + edge_;
      // The top rows may be wholly to the right of the edge, and the bottom ones to its left.
      const std::int64_t top_rows = std::min(rows_, 1 - edge_);
      const std::int64_t end = !is_left ? std::max<std::int64_t>(top_rows - row, 1) * cols_
                               : row + edge_ < cols_ ? row + edge_
                                                     : (rows_ - row) * cols_;
      const std::int64_t length = std::min(end - col, count - done);
      const std::int64_t offset = done * element_size_;
      if (is_left != (side_ == Side::kLower)) {
        std::memset(to + offset, 0, length * element_size_);
      } else if (to != from) {
        std::memcpy(to + offset, from + offset, length * element_size_);
      }
      done += length;
    }
  }

  void write_masked(std::byte* to, const std::byte* from, std::int64_t first,
                    std::int64_t count) const {
    const std::int64_t period = std::ssize(mask_);
    const std::int64_t total = count * element_size_;
    std::int64_t phase = first * element_size_ % period;
    for (std::int64_t done = 0; done < total; phase = 0) {
      const std::int64_t bytes = std::min(period - phase, total - done);
      with_isa(
          [&](auto isa) { mask_bytes_cpu(isa, to + done, from + done, &mask_[phase], bytes); });
      done += bytes;
    }
  }

  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t element_size_;
  std::int64_t edge_;
  Side side_;
  std::vector<std::byte> mask_;  // of some whole matrices, or empty
};

void check_matrices(const Tensor& input) {
  check(input.dim() >= 2, "input must have at least 2 dimensions, got shape ", input.sizes());
}

void zero_outside(const Tensor& input, Side side, std::int64_t diagonal) {
  check_matrices(input);
  if (input.numel() == 0) return;
  const Tensor packed = as_contiguous(input, input.dtype());
  if (packed.is_cuda()) {
    cuda::copy_triangle(packed, packed, edge_of(input, side, diagonal), side == Side::kLower);
  } else {
    const Triangle triangle(packed, side, diagonal);
    parallel_for(packed.numel(), kGrain, [&](std::int64_t begin, std::int64_t end) {
      triangle.write(static_cast<std::byte*>(packed.data_ptr()) + begin * packed.element_size(),
                     packed, begin, end - begin);
    });
  }
  if (!packed.is_same(input)) copy_elements(input, packed);
}

Tensor triangle_of(const Tensor& input, Side side, std::int64_t diagonal) {
  check_matrices(input);
  Tensor result = allocate(input.sizes(), input.options());
  if (input.numel() == 0) return result;
  if (!input.is_contiguous()) {
    copy_elements(result, input);
    zero_outside(result, side, diagonal);
  } else if (input.is_cuda()) {
    cuda::copy_triangle(result, input, edge_of(input, side, diagonal), side == Side::kLower);
  } else {
    const Triangle triangle(input, side, diagonal);
    generate_elements(result, result.dtype(), kGrain,
                      [&](void* values, std::int64_t first, std::int64_t count) {
                        triangle.write(values, input, first, count);
                      });
  }
  return result;
}

}  // namespace

Tensor tril_kernel(const Tensor& input, std::int64_t diagonal) {
  return triangle_of(input, Side::kLower, diagonal);
}

Tensor triu_kernel(const Tensor& input, std::int64_t diagonal) {
  return triangle_of(input, Side::kUpper, diagonal);
}

void tril_inplace_kernel(const Tensor& input, std::int64_t diagonal) {
  zero_outside(input, Side::kLower, diagonal);
}

void triu_inplace_kernel(const Tensor& input, std::int64_t diagonal) {
  zero_outside(input, Side::kUpper, diagonal);
}

}  // namespace tessera::internal
