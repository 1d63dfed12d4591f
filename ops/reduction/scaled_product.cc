// The input's memory is [outer, length, inner], and the length is multiplied out. If it is long, it
// falls into slices, whose significands and exponents a second pass combines.

#include "tessera/ops/reduction/scaled_product.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/reduction/scaled_product_cpu.h"

namespace tessera::internal {
namespace {

// A task takes about this many elements. Its results stay in the first-level cache, and a slice of
// columns is long enough for them to be a small part of the work.
constexpr std::int64_t kTaskElements = 2 * kGrainElements;
constexpr std::int64_t kMostResults = 512;
constexpr std::int64_t kShortestSlice = 240;

// Equal bands, in a number that threads can share evenly.
std::int64_t rows_per_band(std::int64_t rows, std::int64_t length) {
  const std::int64_t most = std::min(kMostResults, ceil_div(kTaskElements, length));
  return std::min(even_grain(rows, most), rows);
}

class ScaledProduct {
 public:
  ScaledProduct(const Tensor& input, std::int64_t length, std::int64_t inner, std::int64_t pitch,
                const Tensor& result)
      : input_(input),
        result_(result),
        length_(length),
        inner_(inner),
        pitch_(pitch),
        kernels_(
            with_isa([&](auto isa) { return scaled_product_kernels_cpu(isa, input.dtype()); })),
        // Neighbouring results are rows of one matrix, or columns of one of several.
        run_(inner == 1 ? result.numel() : inner),
        width_(inner == 1 ? rows_per_band(run_, length) : std::min(run_, kMostResults)),
        slice_(std::min(
            length, inner == 1 ? kTaskElements : std::max(kTaskElements / width_, kShortestSlice))),
        slices_(ceil_div(length, slice_)),
        bands_(ceil_div(run_, width_)) {}

  void run() const {
    const std::int64_t count = result_.numel();
    if (inner_ > 1 && length_ <= kShortProduct && kernels_.short_columns != nullptr) {
      return for_each_band(1, length_, [&](std::int64_t, std::int64_t first, std::int64_t width) {
        Band band;
        kernels_.short_columns(band.significands, factors(first, 0), length_, width, inner_);
        write(band, first, width);
      });
    }
    if (slices_ == 1) {
      return for_each_band(1, slice_, [&](std::int64_t, std::int64_t first, std::int64_t width) {
        Band band;
        multiply(0, first, width, {band.significands, band.exponents});
        finish(band, first, width);
      });
    }
    const Scratch scratch(slices_ * count * (sizeof(double) + sizeof(std::int64_t)));
    double* const significands = scratch.as<double>();
    auto* const exponents = reinterpret_cast<std::int64_t*>(significands + slices_ * count);
    for_each_band(slices_, slice_, [&](std::int64_t slice, std::int64_t first, std::int64_t width) {
      Band band;
      multiply(slice, first, width, {band.significands, band.exponents});
      std::copy_n(band.significands, width, significands + slice * count + first);
      std::copy_n(band.exponents, width, exponents + slice * count + first);
    });
    for_each_band(1, slices_, [&](std::int64_t, std::int64_t first, std::int64_t width) {
      Band band;
      kernels_.merge({band.significands, band.exponents}, {significands + first, exponents + first},
                     slices_, width, count);
      finish(band, first, width);
    });
  }

 private:
  struct alignas(kCacheLineBytes) Band {
    double significands[kMostResults];
    std::int64_t exponents[kMostResults];
  };

  // Calls `visit(slice, first result, results)`, which reads `depth` elements per result.
  template <typename Visit>
  void for_each_band(std::int64_t slices, std::int64_t depth, const Visit& visit) const {
    const std::int64_t tasks = result_.numel() / run_ * slices * bands_;
    const std::int64_t grain = std::max<std::int64_t>(kTaskElements / (depth * width_), 1);
    parallel_for_evenly(tasks, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t in_run = task % bands_ * width_;
        const std::int64_t rest = task / bands_;
        visit(rest % slices, rest / slices * run_ + in_run, std::min(width_, run_ - in_run));
      }
    });
  }

  // Those of a result, from number `begin` on.
  const void* factors(std::int64_t result, std::int64_t begin) const {
    const std::int64_t offset = result / inner_ * pitch_ + begin * inner_ + result % inner_;
    return static_cast<const std::byte*>(input_.data_ptr()) + offset * input_.element_size();
  }

  void multiply(std::int64_t slice, std::int64_t first, std::int64_t width,
                const ScaledValues& products) const {
    const std::int64_t begin = slice * slice_;
    const std::int64_t depth = std::min(slice_, length_ - begin);
    const void* const data = factors(first, begin);
    if (inner_ == 1) {
      kernels_.rows(products, data, width, depth, pitch_);
    } else {
      kernels_.columns(products, data, depth, width, inner_);
    }
  }

  void finish(Band& band, std::int64_t first, std::int64_t width) const {
    kernels_.restore({band.significands, band.exponents}, width);
    write(band, first, width);
  }

  void write(const Band& band, std::int64_t first, std::int64_t width) const {
    convert_row(static_cast<std::byte*>(result_.data_ptr()) + first * result_.element_size(),
                result_.dtype(), band.significands, DType::kFloat64, width);
  }

  const Tensor& input_;
  const Tensor& result_;
  std::int64_t length_;
  std::int64_t inner_;
  std::int64_t pitch_;  // from one matrix to the next
  ScaledProductKernels kernels_;
  std::int64_t run_;
  std::int64_t width_;
  std::int64_t slice_;
  std::int64_t slices_;
  std::int64_t bands_;
};

}  // namespace

std::optional<std::int64_t> padded_row_pitch(const Tensor& input, std::int64_t dim) {
  if (dim != input.dim() - 1 || input.stride(dim) != 1 || input.size(dim) < 2) return std::nullopt;
  std::optional<std::int64_t> pitch;
  for (std::int64_t d = dim - 1, rows = 1; d >= 0; rows *= input.size(d--)) {
    if (input.size(d) == 1) continue;
    pitch = pitch.value_or(input.stride(d));
    if (*pitch <= input.size(dim) || input.stride(d) != rows * *pitch) return std::nullopt;
  }
  return pitch;
}

Tensor scaled_product(const Tensor& input, std::optional<std::int64_t> dim, IntList sizes,
                      DType dtype) {
  const TensorOptions options = {dtype, input.device()};
  if (!dim) {
    Tensor result = allocate(sizes, options);
    ScaledProduct(input, input.numel(), 1, input.numel(), result).run();
    return result;
  }
  // The products come in the input's order of dimensions.
  DimVector strides = to_dims(input.strides());
  if (std::ssize(sizes) < input.dim()) strides.erase(strides.begin() + *dim);
  const Tensor result = input.is_contiguous()
                            ? allocate(sizes, options)
                            : allocate_strided(sizes, dense_strides(sizes, strides), options);
  const std::int64_t length = input.size(*dim);
  const std::int64_t inner = length == 1 ? result.numel() : input.stride(*dim);
  ScaledProduct(input, length, inner, padded_row_pitch(input, *dim).value_or(length * inner),
                result)
      .run();
  return as_contiguous(result, dtype);
}

}  // namespace tessera::internal
