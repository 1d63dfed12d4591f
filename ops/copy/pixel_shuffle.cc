// A deep tensor [..., C * r * r, H, W] and a wide one [..., C, H * r, W * r] are two layouts of the
// same [..., C, r, r, H, W]. Both operators copy one such view to the other.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/copy/pixel_shuffle.gen.h"
#include "tessera/ops/copy/remap.h"

namespace tessera::internal {
namespace {

// Its square still fits 64 bits.
constexpr std::int64_t kMaxFactor = std::int64_t{1} << 31;

// In pixels of the deep tensor.
constexpr std::int64_t kLongRow = 32;

void check_arguments(const Tensor& input, std::int64_t factor, const char* name) {
  check(input.dim() >= 3, "input must have shape [..., C, H, W], got ", input.sizes());
  check(factor > 0 && factor <= kMaxFactor, name, " must be in [1, ", kMaxFactor, "], got ",
        factor);
}

std::int64_t scaled(std::int64_t size, std::int64_t factor) {
  std::int64_t product = 0;
  check(!__builtin_mul_overflow(size, factor, &product), "a size of ", size, " times ", factor,
        " is too large for a tensor");
  return product;
}

// The last three dimensions of `values` replaced by `tail`.
DimVector with_tail(IntList values, IntList tail) {
  DimVector result = to_dims(values.first(values.size() - 3));
  result.insert(result.end(), tail.begin(), tail.end());
  return result;
}

Tensor split_deep(const Tensor& deep, std::int64_t r) {
  const std::int64_t channel = deep.stride(-3);
  return make_alias(
      deep, with_tail(deep.sizes(), {deep.size(-3) / (r * r), r, r, deep.size(-2), deep.size(-1)}),
      with_tail(deep.strides(),
                {r * r * channel, r * channel, channel, deep.stride(-2), deep.stride(-1)}),
      deep.storage_offset());
}

Tensor split_wide(const Tensor& wide, std::int64_t r) {
  const std::int64_t row = wide.stride(-2);
  const std::int64_t col = wide.stride(-1);
  return make_alias(
      wide, with_tail(wide.sizes(), {wide.size(-3), r, r, wide.size(-2) / r, wide.size(-1) / r}),
      with_tail(wide.strides(), {wide.stride(-3), row, col, r * row, r * col}),
      wide.storage_offset());
}

Tensor allocate_result(const Tensor& input, IntList tail) {
  const MemoryFormat format =
      input.dim() == 4 ? suggested_format(input) : MemoryFormat::kContiguousFormat;
  return allocate_in_format(with_tail(input.sizes(), tail), format, input.options());
}

// copy_elements interleaves and separates rows with shuffles, but pays for each row. remap takes
// five dimensions at a time, which suits short rows, channels last and a GPU.
bool has_long_rows(const Tensor& result, const Tensor& split) {
  return split.size(-1) >= kLongRow && result.is_contiguous() && !result.is_cuda();
}

}  // namespace

Tensor pixel_shuffle_kernel(const Tensor& input, std::int64_t upscale_factor) {
  const std::int64_t r = upscale_factor;
  check_arguments(input, r, "upscale_factor");
  check(input.size(-3) % (r * r) == 0, "the channels of input must be a multiple of ", r * r,
        ", the square of upscale_factor, got shape ", input.sizes());
  Tensor result = allocate_result(
      input, {input.size(-3) / (r * r), scaled(input.size(-2), r), scaled(input.size(-1), r)});
  if (result.numel() == 0) return result;
  const Tensor to = split_wide(result, r);
  if (has_long_rows(result, to)) {
    copy_elements(to, split_deep(input, r));
  } else {
    remap(to, split_deep(input, r), identity_maps(to.sizes()));
  }
  return result;
}

Tensor pixel_unshuffle_kernel(const Tensor& input, std::int64_t downscale_factor) {
  const std::int64_t r = downscale_factor;
  check_arguments(input, r, "downscale_factor");
  check(input.size(-2) % r == 0 && input.size(-1) % r == 0,
        "the height and width of input must be multiples of downscale_factor, ", r, ", got shape ",
        input.sizes());
  Tensor result = allocate_result(
      input, {scaled(input.size(-3), r * r), input.size(-2) / r, input.size(-1) / r});
  if (result.numel() == 0) return result;
  const Tensor to = split_deep(result, r);
  // remap has vectors for a step of 2 as well, and streams its result.
  if (r > 2 && has_long_rows(result, to)) {
    copy_elements(to, split_wide(input, r));
  } else {
    remap(to, split_wide(input, r), identity_maps(to.sizes()));
  }
  return result;
}

}  // namespace tessera::internal
