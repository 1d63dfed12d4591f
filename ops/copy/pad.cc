// pad, and its adjoint. Both follow the same three runs per padded dimension: the border before,
// what is kept of the input, and the border after.

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/limits.h"
#include "tessera/ops/copy/borders.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/copy/pad.gen.h"
#include "tessera/ops/copy/remap.h"
#include "tessera/ops/copy/remap_gpu.h"

namespace tessera::internal {
namespace {

// Two of these and a size add up without overflow.
constexpr std::int64_t kMaxPad = kMaxTensorBytes / 4;

// The modes that read their borders from the input take signals, images and volumes.
constexpr std::int64_t kMaxSpatialDims = 3;

// One padded dimension.
struct Padding {
  std::int64_t length() const { return before + size + after; }
  std::int64_t kept() const {
    return size + std::min<std::int64_t>(before, 0) + std::min<std::int64_t>(after, 0);
  }

  std::int64_t size;
  std::int64_t before;
  std::int64_t after;
};

// `pad` starts with the last dimension.
Padding padding_of(IntList sizes, IntList pad, std::size_t d) {
  const std::size_t pair = sizes.size() - 1 - d;
  return {.size = sizes[d], .before = pad[2 * pair], .after = pad[2 * pair + 1]};
}

std::size_t first_padded_dim(IntList sizes, IntList pad) { return sizes.size() - pad.size() / 2; }

void check_padding(const Padding& p, PadMode mode, IntList sizes, IntList pad, std::size_t d) {
  const auto require = [&](bool condition, const char* rule) {
    check(condition, "pad must ", rule, ", got ", pad, " for dim ", d, " of shape ", sizes);
  };
  const std::int64_t widest = std::max(p.before, p.after);
  require(widest <= kMaxPad && std::min(p.before, p.after) >= -kMaxPad, "not be too large");
  const bool crops_first = mode == PadMode::kConstant || mode == PadMode::kCircular;
  require((crops_first ? p.kept() : p.length()) >= 0, "not remove more than there is");
  if (mode == PadMode::kReflect) {
    require(widest <= 0 || widest < p.size, "be less than the size in mode reflect");
  } else if (mode == PadMode::kReplicate) {
    require(p.size > 0 || p.length() == 0, "not extend an empty dimension in mode replicate");
  } else if (mode == PadMode::kCircular) {
    require(widest <= p.kept(), "not wrap around more than once in mode circular");
  }
}

void check_arguments(const Tensor& input, IntList pad, PadMode mode, double value) {
  const std::int64_t padded = std::ssize(pad) / 2;
  check(pad.size() % 2 == 0 && padded <= input.dim(),
        "pad must have two entries each for at most the ", input.dim(),
        " dimensions of input, got ", pad);
  check(Scalar(value).fits(input.dtype()), "value must fit in ", input.dtype(), ", got ", value);
  if (mode != PadMode::kConstant) {
    check(value == 0, "value is only for mode constant, got ", value, " with mode ", mode);
    const std::int64_t others = input.dim() - padded;
    check(padded >= 1 && padded <= kMaxSpatialDims && (others == 1 || others == 2), "mode ", mode,
          " must pad 1 to 3 dimensions, which follow 1 or 2 others, got pad ", pad, " for shape ",
          input.sizes());
  }
  for (std::int64_t d = input.dim() - padded; d < input.dim(); ++d) {
    check_padding(padding_of(input.sizes(), pad, d), mode, input.sizes(), pad, d);
  }
}

Runs runs_of(const Padding& p, PadMode mode) {
  // The result covers the positions [begin, end) of the input's endless extension.
  const std::int64_t begin = -p.before;
  const std::int64_t end = p.size + p.after;
  const std::int64_t head = std::clamp<std::int64_t>(p.before, 0, p.length());
  const std::int64_t tail = std::clamp<std::int64_t>(p.after, 0, p.length());
  const Run kept = {.length = p.length() - head - tail,
                    .first = std::clamp<std::int64_t>(begin, 0, p.size)};
  const std::int64_t last = p.size - 1;
  switch (mode) {
    case PadMode::kReflect:
      return {{head, -begin, -1}, kept, {tail, last - (end - tail - last), -1}};
    case PadMode::kReplicate:
      return {{head, 0, 0}, kept, {tail, last, 0}};
    case PadMode::kCircular:
      return {{head, kept.first + kept.length - head, 1}, kept, {tail, kept.first, 1}};
    case PadMode::kConstant:
      break;
  }
  return {Run::fill(head), kept, Run::fill(tail)};
}

DimMaps maps_of(IntList sizes, IntList pad, PadMode mode) {
  DimMaps maps = identity_maps(sizes);
  for (std::size_t d = first_padded_dim(sizes, pad); d < sizes.size(); ++d) {
    maps[d] = runs_of(padding_of(sizes, pad, d), mode);
  }
  return maps;
}

// In PyTorch's layouts: a plain crop keeps the order of the dimensions, and circular forgets it.
Tensor allocate_padded(const Tensor& input, IntList pad, PadMode mode) {
  DimVector shape = to_dims(input.sizes());
  for (std::size_t d = first_padded_dim(shape, pad); d < shape.size(); ++d) {
    shape[d] = padding_of(input.sizes(), pad, d).length();
  }
  if (mode == PadMode::kConstant && std::ranges::all_of(pad, [](auto n) { return n <= 0; })) {
    return allocate_strided(shape, dense_strides(shape, input.strides()), input.options());
  }
  if (mode == PadMode::kCircular) return allocate(shape, input.options());
  return allocate_in_format(shape, suggested_format(input), input.options());
}

}  // namespace

Tensor pad_kernel(const Tensor& input, IntList pad, PadMode mode, std::optional<double> value) {
  check_arguments(input, pad, mode, value.value_or(0));
  Tensor result = allocate_padded(input, pad, mode);
  remap(result, untransposed(input, result.strides()), maps_of(input.sizes(), pad, mode),
        value.value_or(0));
  return result;
}

Tensor pad_backward_kernel(const Tensor& grad_output, IntList size, IntList pad, PadMode mode) {
  if (mode != PadMode::kConstant && grad_output.is_cuda()) {
    Tensor result = allocate_in_format(size, suggested_format(grad_output), grad_output.options());
    cuda::remap_adjoint(result, untransposed(grad_output, result.strides()),
                        maps_of(size, pad, mode));
    return result;
  }
  if (mode != PadMode::kConstant && is_16bit_float(grad_output.dtype())) {  // to round only once
    const Tensor wide = as_dtype(grad_output, DType::kFloat32);
    return as_dtype(pad_backward_kernel(wide, size, pad, mode), grad_output.dtype());
  }
  const DimMaps maps = maps_of(size, pad, mode);
  const std::size_t first = first_padded_dim(size, pad);
  DimMaps crop = identity_maps(size);
  for (std::size_t d = first; d < size.size(); ++d) {
    const Run& kept = maps[d][kKeptRun];
    crop[d] = {Run::fill(kept.first),
               {.length = kept.length, .first = maps[d].front().length},
               Run::fill(size[d] - kept.first - kept.length)};
  }
  Tensor result = allocate_in_format(size, suggested_format(grad_output), grad_output.options());
  remap(result, untransposed(grad_output, result.strides()), crop);
  if (mode != PadMode::kConstant) add_borders(result, grad_output, maps, first);
  return result;
}

}  // namespace tessera::internal
