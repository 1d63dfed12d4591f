// The public convolutions: their checks, and the shape and layout of their results.

#include <algorithm>
#include <array>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/convolution/conv.gen.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/internal/convolve.h"
#include "tessera/ops/internal/convolve_transposed.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::internal {
namespace {

// With lengths up to this, no sum of a few coordinates overflows.
constexpr std::int64_t kMaxLength = std::int64_t{1} << 60;

// Holds any product of two lengths.
__extension__ using Wide = __int128;

// One value for each of `rank` spatial dimensions.
DimVector per_dimension(IntList values, std::int64_t rank, std::string_view name,
                        std::int64_t least) {
  check(values.size() == 1 || std::ssize(values) == rank, name, " must have 1 value",
        rank > 1 ? concat(" or ", rank) : "", ", got ", values);
  for (const std::int64_t value : values) {
    check(value >= least, name, " must be ", least > 0 ? "positive" : "non-negative", ", got ",
          values);
    check(value <= kMaxLength, name, " must be at most 2^60, got ", values);
  }
  return values.size() == 1 ? DimVector(rank, values[0]) : to_dims(values);
}

// What ordinary and transposed convolutions have in common.
class Call {
 public:
  Call(std::int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
       IntList stride, IntList dilation, std::int64_t groups, bool transposed)
      : rank_(rank),
        input_(input),
        weight_(weight),
        bias_(bias),
        groups_(groups),
        transposed_(transposed),
        stride_(per_dimension(stride, rank, "stride", 1)),
        dilation_(per_dimension(dilation, rank, "dilation", 1)) {
    constexpr std::array<std::string_view, 3> kNames = {"L", "H, W", "D, H, W"};
    check(input.dim() == rank + 1 || input.dim() == rank + 2, "input must have shape [N, C, ",
          kNames[rank - 1], "] or [C, ", kNames[rank - 1], "], got ", input.sizes());
    check(weight.dim() == rank + 2, "weight must have ", rank + 2, " dimensions, got shape ",
          weight.sizes());
    check_dtypes();
    check_channels();
    for (std::int64_t d = 0; d < rank; ++d) {
      check(length(d) <= kMaxLength, "input must have lengths of at most 2^60, got shape ",
            input.sizes());
      check(weight.size(2 + d) > 0, "weight must have a kernel that is not empty, got shape ",
            weight.sizes());
      check(Wide{weight.size(2 + d) - 1} * dilation_[d] < kMaxLength,
            "dilation must keep the kernel shorter than 2^60, got ", dilation_,
            " for a weight of shape ", weight.sizes());
    }
  }

  const DimVector& stride() const { return stride_; }
  const DimVector& dilation() const { return dilation_; }
  std::int64_t length(std::int64_t d) const { return input_.size(d - rank_); }

  // From the first tap to the last, both included.
  std::int64_t reach(std::int64_t d) const { return (weight_.size(2 + d) - 1) * dilation_[d] + 1; }

  Tensor run(IntList padding, IntList lengths) const {
    const bool is_batched = input_.dim() == rank_ + 2;
    const Tensor input = is_batched ? input_ : unsqueeze(input_, 0);
    DimVector size = {input.size(0), output_channels()};
    size.insert(size.end(), lengths.begin(), lengths.end());
    checked_numel(size, input.element_size());
    const DimVector order = is_channels_last(input) || is_channels_last(weight_)
                                ? channels_last(size)
                                : contiguous_strides(size);
    const Tensor result = (transposed_ ? convolve_transposed : convolve)(
        input, weight_, bias_, size, order, stride_, padding, dilation_, groups_);
    return is_batched ? result : squeeze(result, 0);
  }

 private:
  static bool is_channels_last(const Tensor& tensor) {
    return suggested_format(tensor) != MemoryFormat::kContiguousFormat;
  }

  static DimVector channels_last(DimVector size) {
    std::rotate(size.begin() + 1, size.begin() + 2, size.end());
    DimVector strides = contiguous_strides(size);
    std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    return strides;
  }

  std::int64_t output_channels() const {
    return transposed_ ? weight_.size(1) * groups_ : weight_.size(0);
  }

  void check_dtypes() const {
    const DType dtype = input_.dtype();
    check(dtype != DType::kBool, "input must have a numeric dtype, got bool");
    check(weight_.dtype() == dtype, "weight must have the dtype of input, ", dtype, ", got ",
          weight_.dtype());
    if (!bias_.defined()) return;
    check(bias_.dtype() == dtype, "bias must have the dtype of input, ", dtype, ", got ",
          bias_.dtype());
  }

  void check_channels() const {
    check(groups_ > 0, "groups must be positive, got ", groups_);
    check(weight_.size(0) % groups_ == 0,
          "weight must have a first dimension that groups = ", groups_, " divides, got shape ",
          weight_.sizes());
    check(Wide{weight_.size(1)} * groups_ <= kMaxLength,
          "groups must give at most 2^60 channels, got ", groups_, " for a weight of shape ",
          weight_.sizes());
    const std::int64_t channels = transposed_ ? weight_.size(0) : weight_.size(1) * groups_;
    check(input_.size(-rank_ - 1) == channels, "input must have ", channels,
          " channels (for a weight of shape ", weight_.sizes(), " and groups = ", groups_,
          "), got shape ", input_.sizes());
    if (!bias_.defined()) return;
    check(bias_.dim() == 1 && bias_.size(0) == output_channels(), "bias must have shape [",
          output_channels(), "] (the channels of the result), got ", bias_.sizes());
  }

  std::int64_t rank_;
  const Tensor& input_;
  const Tensor& weight_;
  const Tensor& bias_;
  std::int64_t groups_;
  bool transposed_;
  DimVector stride_;
  DimVector dilation_;
};

Tensor conv(std::int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
            IntList stride, const IntsOrConvPadding& padding, IntList dilation,
            std::int64_t groups) {
  const Call call(rank, input, weight, bias, stride, dilation, groups, /*transposed=*/false);
  const bool is_same = padding.choice == ConvPadding::kSame;
  DimVector before =
      padding.choice ? DimVector(rank, 0) : per_dimension(padding.ints, rank, "padding", 0);
  DimVector lengths(rank);
  for (std::int64_t d = 0; d < rank; ++d) {
    if (is_same) {
      check(call.stride()[d] == 1, "stride must be 1 with padding 'same', got ", stride);
      before[d] = (call.reach(d) - 1) / 2;
      lengths[d] = call.length(d);
      continue;
    }
    const std::int64_t padded = call.length(d) + 2 * before[d];
    check(padded >= call.reach(d), "input must have a length of at least ", call.reach(d),
          " (that of the dilated kernel) in spatial dimension ", d, " after padding by ", before,
          ", got shape ", input.sizes());
    lengths[d] = (padded - call.reach(d)) / call.stride()[d] + 1;
  }
  return call.run(before, lengths);
}

Tensor conv_transpose(std::int64_t rank, const Tensor& input, const Tensor& weight,
                      const Tensor& bias, IntList stride, IntList padding, IntList output_padding,
                      std::int64_t groups, IntList dilation) {
  const Call call(rank, input, weight, bias, stride, dilation, groups, /*transposed=*/true);
  const DimVector cropped = per_dimension(padding, rank, "padding", 0);
  const DimVector added = per_dimension(output_padding, rank, "output_padding", 0);
  DimVector lengths(rank);
  for (std::int64_t d = 0; d < rank; ++d) {
    check(added[d] < std::max(call.stride()[d], call.dilation()[d]),
          "output_padding must be less than stride ", call.stride(), " or dilation ",
          call.dilation(), ", got ", output_padding);
    const Wide whole = Wide{call.length(d) - 1} * call.stride()[d] + call.reach(d) + added[d];
    check(whole <= kMaxLength, "stride must keep the result shorter than 2^60, got ", stride,
          " for an input of shape ", input.sizes());
    lengths[d] = static_cast<std::int64_t>(whole) - 2 * cropped[d];
    check(lengths[d] >= 0, "padding must not remove more than the ",
          static_cast<std::int64_t>(whole), " elements of spatial dimension ", d,
          " of the result, got ", padding);
  }
  return call.run(cropped, lengths);
}

}  // namespace

Tensor conv1d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntList stride, const IntsOrConvPadding& padding, IntList dilation,
                        std::int64_t groups) {
  return conv(1, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv2d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntList stride, const IntsOrConvPadding& padding, IntList dilation,
                        std::int64_t groups) {
  return conv(2, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv3d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntList stride, const IntsOrConvPadding& padding, IntList dilation,
                        std::int64_t groups) {
  return conv(3, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv_transpose1d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  IntList stride, IntList padding, IntList output_padding,
                                  std::int64_t groups, IntList dilation) {
  return conv_transpose(1, input, weight, bias, stride, padding, output_padding, groups, dilation);
}

Tensor conv_transpose2d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  IntList stride, IntList padding, IntList output_padding,
                                  std::int64_t groups, IntList dilation) {
  return conv_transpose(2, input, weight, bias, stride, padding, output_padding, groups, dilation);
}

Tensor conv_transpose3d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  IntList stride, IntList padding, IntList output_padding,
                                  std::int64_t groups, IntList dilation) {
  return conv_transpose(3, input, weight, bias, stride, padding, output_padding, groups, dilation);
}

}  // namespace tessera::internal
