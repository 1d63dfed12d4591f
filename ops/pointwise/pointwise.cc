#include "tessera/ops/pointwise/pointwise.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/pointwise/fusing.h"
#include "tessera/ops/pointwise/gpu_loop.h"
#include "tessera/ops/pointwise/row_loop.h"
#include "tessera/ops/pointwise/small_call.h"
#include "tessera/ops/wrapper/arguments.h"

namespace tessera::internal {
namespace {

using Kind = PointwiseParameter::Kind;

// One call, with its shape and dtypes worked out and checked.
class Call {
 public:
  Call(const PointwiseOperator& op, ListRef<PointwiseArgument> arguments)
      : op_(op), arguments_(arguments) {
    Promotion promotion;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const Tensor* const tensor = arguments[k].tensor;
      if (tensor == nullptr) continue;
      if (op.parameters[k].kind == Kind::kTensor) promotion.add(*tensor);
      if (tensor->is_cuda()) device_ = tensor->device();
      if (shape_.empty()) {
        shape_ = tensor->sizes();
      } else if (tensor->dim() > 0 && tensor->sizes() != shape_) {
        broadcast(tensor->sizes());
      }
    }
    common_ = admit(promotion.result());
    if (device_.is_cuda()) check_devices();
  }

  IntList shape() const { return shape_; }
  DType result_dtype() const { return op_.returns_bool ? DType::kBool : common_; }
  TensorOptions result_options() const { return {.dtype = result_dtype(), .device = device_}; }

  Tensor allocate_result() const {
    const TensorOptions options = result_options();
    for (const PointwiseArgument& argument : arguments_) {
      const Tensor* const tensor = argument.tensor;
      if (tensor == nullptr || tensor->sizes() != shape_) continue;
      if (tensor->is_contiguous()) break;
      if (std::ranges::count(tensor->strides(), 0) == 0) return allocate_like(*tensor, options);
    }
    return allocate(shape_, options);
  }

  std::optional<PointwiseTypes> types() const {
    std::uint32_t rounded = 0;
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      const Tensor* const tensor = arguments_[k].tensor;
      if (tensor == nullptr || op_.parameters[k].kind != Kind::kTensor) continue;
      const bool may_be_wider = !is_floating_point(common_) && tensor->dim() == 0 &&
                                tensor->dtype() != common_ && !is_number(*tensor);
      if (may_be_wider) return std::nullopt;
      if (needs_rounding(*tensor)) rounded |= 1U << k;
    }
    return PointwiseTypes{.compute = compute_type(), .common = common_, .rounded = rounded};
  }

  void run(const Tensor& output, bool may_alias) const {
    const DType compute = has_bfloat16_kernel() ? DType::kBFloat16 : compute_type();
    std::array<Tensor, kMaxPointwiseArguments> copies;
    std::array<LoopArgument, kMaxPointwiseArguments> storage;
    const std::span arguments(storage.data(), arguments_.size());
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const Kind kind = op_.parameters[k].kind;
      const Tensor* tensor = arguments_[k].tensor;
      Scalar number = arguments_[k].number;
      if (tensor == nullptr) {
        if (kind == Kind::kNumber) check_number(op_.parameters[k].name, number);
      } else if (kind == Kind::kTensor && needs_rounding(*tensor)) {
        tensor = &(copies[k] = dense_copy(*tensor, common_));
      } else if (may_alias && is_read_late(*tensor) && write_may_clobber(output, *tensor)) {
        tensor = &(copies[k] = dense_copy(*tensor, tensor->dtype()));
      }
      if (tensor != nullptr && tensor->device() != device_) {
        number = std::exchange(tensor, nullptr)->item();
      }
      arguments[k] = {.tensor = tensor, .number = number, .read_as = argument_dtype(kind, compute)};
    }
    if (output.numel() == 0 || skips_pointwise_loops) return;
    if (device_.is_cuda()) {
      cuda::run_pointwise(op_.cuda_kernel, compute, op_.returns_bool ? DType::kBool : compute,
                          output, arguments);
      return;
    }
    RowLoop loop(output, op_.returns_bool ? DType::kBool : compute);
    for (const auto& [tensor, number, read_as] : arguments) {
      if (tensor == nullptr) {
        loop.add_constant(number, read_as);
      } else {
        loop.add_tensor(*tensor, read_as);
      }
    }
    loop.run(op_.kernel(compute), /*is_fresh=*/!may_alias);
  }

 private:
  // The CPU reads a lone element before it writes any.
  static bool is_read_late(const Tensor& tensor) { return tensor.numel() > 1 || tensor.is_cuda(); }

  bool has_bfloat16_kernel() const {
    return common_ == DType::kBFloat16 && !device_.is_cuda() && op_.kernel(common_).run != nullptr;
  }

  void check_devices() const {
    std::array<Placed, kMaxPointwiseArguments> placed = {};
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      if (arguments_[k].tensor == nullptr) continue;
      placed[k] = {.name = op_.parameters[k].name,
                   .tensors = *arguments_[k].tensor,
                   .may_be_cpu_scalar = true};
    }
    check_one_device(placed);
  }

  void broadcast(IntList sizes) {
    if (shape_.data() != broadcast_.data()) broadcast_ = to_dims(shape_);
    if (!broadcast_into(broadcast_, sizes)) {
      fail("the shapes must broadcast together, got ", describe(&Tensor::sizes));
    }
    shape_ = broadcast_;
  }

  // "input [2, 3] and other [4]"
  template <typename Property>
  std::string describe(Property property) const {
    std::string text;
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      if (arguments_[k].tensor == nullptr) continue;
      text += concat(text.empty() ? "" : " and ", op_.parameters[k].name, " ",
                     (arguments_[k].tensor->*property)());
    }
    return text;
  }

  // The dtype that the operation is done in, for arguments that promote to `promoted`.
  DType admit(DType promoted) const {
    const auto require = [&](bool holds, const char* what) {
      if (!holds) fail("the dtype must be ", what, ", got ", describe(&Tensor::dtype));
    };
    switch (op_.domain) {
      case Domain::kAll:
        break;
      case Domain::kNumeric:
        require(promoted != DType::kBool, "an integer or floating-point type");
        break;
      case Domain::kIntegral:
        require(!is_floating_point(promoted), "bool or an integer type");
        break;
      case Domain::kFloating:
        require(is_floating_point(promoted), "a floating-point type");
        break;
      case Domain::kToFloating:
        return is_floating_point(promoted) ? promoted : DType::kFloat32;
      case Domain::kLogical:
        return DType::kBool;
    }
    return promoted;
  }

  // The narrowest that holds every argument: a number is never wrapped, so comparisons with it are
  // right.
  DType compute_type() const {
    if (op_.domain == Domain::kLogical) return DType::kBool;
    if (common_ == DType::kUInt8 && holds_all<std::uint8_t>() &&
        op_.kernel(common_).run != nullptr) {
      return common_;
    }
    const DType compute = compute_dtype(common_);
    return compute == DType::kInt32 && !holds_all<std::int32_t>() ? DType::kInt64 : compute;
  }

  // For an integer call. Only a 0-dimensional tensor can be wider than the promoted dtype. One on a
  // GPU is judged by its dtype, since reading it would wait for the stream.
  template <typename T>
  bool holds_all() const {
    return std::ranges::all_of(arguments_, [](const PointwiseArgument& argument) {
      const Tensor* const tensor = argument.tensor;
      if (tensor == nullptr || tensor->dim() > 0) return true;
      if (tensor->is_cuda()) return promote_types(tensor->dtype(), dtype_of<T>()) == dtype_of<T>();
      return std::in_range<T>(tensor->item<std::int64_t>());
    });
  }

  // 16-bit floats compute in float32, which would see more of another dtype's digits than the
  // promoted dtype holds. As in PyTorch, a factor such as 1e5 keeps them, but a comparison does
  // not.
  bool needs_rounding(const Tensor& tensor) const {
    return is_16bit_float(common_) && tensor.dtype() != common_ &&
           (op_.returns_bool || tensor.dim() > 0);
  }

  void check_number(const char* name, Scalar number) const {
    if (is_floating_point(common_)) return;
    check(!number.is_floating_point(), name, " must be an integer for ", common_, " tensors, got ",
          number);
    check(common_ == DType::kBool || number.fits(common_), name, " must fit in ", common_, ", got ",
          number);
  }

  const PointwiseOperator& op_;
  ListRef<PointwiseArgument> arguments_;
  IntList shape_;  // an argument's sizes, or `broadcast_`
  DimVector broadcast_;
  DType common_;
  Device device_;
};

}  // namespace

std::optional<PointwiseTypes> pointwise_types(const PointwiseOperator& op,
                                              ListRef<PointwiseArgument> arguments) {
  return Call(op, arguments).types();
}

Tensor pointwise(const PointwiseOperator& op, ListRef<PointwiseArgument> arguments) {
  if (SmallCall small(op, arguments); small.qualifies()) {
    Tensor result = allocate(small.shape(), {.dtype = small.dtype()});
    small.run(result);
    return result;
  }
  const Call call(op, arguments);
  Tensor result = call.allocate_result();
  call.run(result, /*may_alias=*/false);
  return result;
}

void pointwise_into(const Tensor& output, const char* name, const PointwiseOperator& op,
                    ListRef<PointwiseArgument> arguments) {
  if (SmallCall small(op, arguments); small.qualifies() && small.can_write(output)) {
    small.run(output);
    return;
  }
  const Call call(op, arguments);
  check_output(output, name, call.shape(), call.result_options());
  if (output.dtype() == call.result_dtype() || op.returns_bool) {
    call.run(output, /*may_alias=*/true);
  } else {  // rounds or wraps to the result's dtype first
    copy_elements(output, pointwise(op, arguments));
  }
}

}  // namespace tessera::internal
