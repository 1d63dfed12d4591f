#include "tessera/core/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/limits.h"

namespace tessera {
namespace {

using internal::check;

DLDataType describe(DType dtype) {
  DLDataTypeCode code = is_floating_point(dtype) ? kDLFloat : kDLInt;
  if (dtype == DType::kBool) code = kDLBool;
  if (dtype == DType::kUInt8) code = kDLUInt;
  if (dtype == DType::kBFloat16) code = kDLBfloat;
  return {.code = static_cast<std::uint8_t>(code),
          .bits = static_cast<std::uint8_t>(8 * size_of(dtype)),
          .lanes = 1};
}

std::string type_name(DLDataType type) {
  switch (type.code) {
    case kDLInt:
      return internal::concat("int", type.bits);
    case kDLUInt:
      return internal::concat("uint", type.bits);
    case kDLFloat:
      return internal::concat("float", type.bits);
    case kDLComplex:
      return internal::concat("complex", type.bits);
    default:
      return internal::concat("type code ", type.code, " with ", type.bits, " bits");
  }
}

DType dtype_from(DLDataType type) {
  check(type.lanes == 1, "dtype must have one lane, got ", type.lanes);
  for (int i = 0; i < internal::kNumDTypes; ++i) {
    const DLDataType known = describe(static_cast<DType>(i));
    if (known.code == type.code && known.bits == type.bits) return static_cast<DType>(i);
  }
  internal::fail("dtype must be bool, uint8, a signed integer or a float of 16 to 64 bits, got ",
                 type_name(type));
}

Device device_from(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:  // pinned, but otherwise ordinary memory
    case kDLROCMHost:
      return kCPU;
    case kDLCUDA:
      return Device(DeviceType::kCUDA, device.device_id);
    default:
      internal::fail("device must be the CPU or a CUDA device, got DLPack device type ",
                     static_cast<int>(device.device_type));
  }
}

// Empty if the tensor is contiguous by default.
internal::DimVector strides_from(const DLTensor& source, IntList sizes) {
  if (source.strides == nullptr) return {};
  internal::DimVector strides(source.strides, source.strides + source.ndim);
  const bool empty = std::ranges::find(sizes, 0) != sizes.end();
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    // A stride that is never stepped along may be anything.
    if (strides[d] < 0 && (empty || sizes[d] == 1)) strides[d] = 1;
  }
  return strides;
}

template <typename Managed>
Tensor import_tensor(Managed* managed) {
  const DLTensor& source = managed->dl_tensor;
  check(source.ndim >= 0 && source.ndim <= kMaxDims, "ndim must be in [0, ", kMaxDims, "], got ",
        source.ndim);
  check(source.shape != nullptr || source.ndim == 0, "shape must not be null");
  const IntList sizes(source.shape, source.ndim);
  std::byte* const data =
      source.data == nullptr ? nullptr : static_cast<std::byte*>(source.data) + source.byte_offset;
  return from_blob(data, sizes,
                   {.strides = strides_from(source, sizes),
                    .dtype = dtype_from(source.dtype),
                    .device = device_from(source.device),
                    .deleter = [managed](void* /*data*/) {
                      if (managed->deleter != nullptr) managed->deleter(managed);
                    }});
}

// What a consumer holds. The struct points at the sizes and strides inside `tensor`.
template <typename Managed>
struct Export {
  static void destroy(Managed* self) { delete static_cast<Export*>(self->manager_ctx); }

  Tensor tensor;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set before use.
  Managed managed{};
};

template <typename Managed>
Managed* export_tensor(const Tensor& tensor) {
  auto* const holder = new Export<Managed>{.tensor = tensor.detach()};
  internal::TensorImpl& impl = internal::impl_of(holder->tensor);
  holder->managed.dl_tensor = {
      .data = impl.numel == 0 ? nullptr : impl.data,
      .device = {.device_type = impl.device.is_cpu() ? kDLCPU : kDLCUDA,
                 .device_id = impl.device.index()},
      .ndim = impl.dim,
      .dtype = describe(impl.dtype),
      .shape = impl.sizes(),
      .strides = impl.strides(),
      .byte_offset = 0,
  };
  holder->managed.manager_ctx = holder;
  holder->managed.deleter = &Export<Managed>::destroy;
  return &holder->managed;
}

bool& read_only(const Tensor& tensor) { return internal::impl_of(tensor).storage->read_only; }

}  // namespace

Tensor from_dlpack(DLManagedTensorVersioned* managed) try {
  check(managed != nullptr, "managed must not be null");
  check(managed->version.major == DLPACK_MAJOR_VERSION, "the major version of DLPack must be ",
        DLPACK_MAJOR_VERSION, ", got ", managed->version.major, ".", managed->version.minor);
  Tensor tensor = import_tensor(managed);
  read_only(tensor) = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  return tensor;
} catch (const Error& error) {
  internal::rethrow_from("from_dlpack", error);
}

Tensor from_dlpack(DLManagedTensor* managed) try {
  check(managed != nullptr, "managed must not be null");
  return import_tensor(managed);
} catch (const Error& error) {
  internal::rethrow_from("from_dlpack", error);
}

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) try {
  auto* const managed = export_tensor<DLManagedTensorVersioned>(tensor);
  managed->version = {.major = DLPACK_MAJOR_VERSION, .minor = DLPACK_MINOR_VERSION};
  managed->flags = read_only(tensor) ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
} catch (const Error& error) {
  internal::rethrow_from("to_dlpack", error);
}

DLManagedTensor* to_dlpack_legacy(const Tensor& tensor) try {
  check(!read_only(tensor),
        "tensor must be writable, since only DLPack 1.0 and later can flag read-only memory");
  return export_tensor<DLManagedTensor>(tensor);
} catch (const Error& error) {
  internal::rethrow_from("to_dlpack_legacy", error);
}

}  // namespace tessera
