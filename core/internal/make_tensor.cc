#include "tessera/core/internal/make_tensor.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/cuda_storage.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/operand.h"

namespace tessera {
namespace internal {
namespace {

// Elements up to this size live in the tensor's own block, which then still fits malloc's
// lock-free per-thread cache.
constexpr std::int64_t kInlineBytes = 512;

static_assert((sizeof(Storage) + sizeof(TensorImpl)) % alignof(double) == 0);

std::size_t impl_bytes(std::size_t dim) {
  return sizeof(TensorImpl) + 2 * dim * sizeof(std::int64_t);
}

void* allocate_block(std::size_t bytes) {
  void* const block = std::malloc(bytes);
  check(block != nullptr, "out of memory");
  return block;
}

void check_device(Device device) {
  if (device.is_cpu()) return;
  check(&cuda::check_available != nullptr,
        "device must be cpu, since this build has no CUDA back end, got ", device);
  cuda::check_available(device);
}

// Builds a TensorImpl at `place`. Null `strides` means contiguous.
Tensor construct(void* place, Storage* storage, IntList sizes, const std::int64_t* strides,
                 TensorOptions options) {
  auto* const impl = new (place) TensorImpl;
  impl->dim = static_cast<std::int32_t>(sizes.size());
  impl->storage = storage;
  impl->data = storage->data;
  impl->dtype = options.dtype;
  impl->device = options.device;
  std::int64_t numel = 1;
  std::int64_t packed_stride = 1;
  bool contiguous = true;
  for (std::size_t d = sizes.size(); d-- > 0;) {
    const std::int64_t stride = strides == nullptr ? packed_stride : strides[d];
    impl->sizes()[d] = sizes[d];
    impl->strides()[d] = stride;
    contiguous &= sizes[d] == 1 || stride == packed_stride;
    numel *= sizes[d];
    packed_stride *= std::max<std::int64_t>(sizes[d], 1);
  }
  impl->numel = numel;
  impl->contiguous = contiguous || numel == 0;
  return TensorAccess::wrap(Ref<TensorImpl>::adopt(impl));
}

// A tensor and its storage in one block, with room for `inline_bytes` of elements.
Tensor construct_with_storage(IntList sizes, const std::int64_t* strides, TensorOptions options,
                              std::int64_t inline_bytes) {
  const std::size_t header_bytes = sizeof(Storage) + impl_bytes(sizes.size());
  auto* const storage = new (allocate_block(header_bytes + inline_bytes)) Storage;
  storage->data = reinterpret_cast<std::byte*>(storage) + header_bytes;
  storage->bytes = inline_bytes;
  return construct(storage + 1, storage, sizes, strides, options);
}

Storage& attach(const Tensor& tensor, void* data, std::int64_t bytes) {
  TensorImpl& impl = impl_of(tensor);
  impl.data = impl.storage->data = static_cast<std::byte*>(data);
  impl.storage->bytes = bytes;
  return *impl.storage;
}

[[gnu::noinline]] Tensor allocate_on_gpu(IntList sizes, const std::int64_t* strides,
                                         TensorOptions options, std::int64_t bytes) {
  check_device(options.device);
  Tensor tensor = construct_with_storage(sizes, strides, options, 0);
  Storage& storage = attach(tensor, nullptr, 0);
  if (bytes > 0) cuda::allocate_storage(storage, options.device, bytes);
  attach(tensor, storage.data, bytes);
  return tensor;
}

Tensor allocate_unobserved(IntList sizes, const std::int64_t* strides, TensorOptions options,
                           std::int64_t count) {
  const std::int64_t bytes = count * size_of(options.dtype);
  if (options.device.is_cuda()) [[unlikely]] {
    return allocate_on_gpu(sizes, strides, options, bytes);
  }
  if (bytes <= kInlineBytes) return construct_with_storage(sizes, strides, options, bytes);
  Tensor tensor = construct_with_storage(sizes, strides, options, 0);
  attach(tensor, allocate_memory(bytes), bytes).free_data = [](Storage& storage) {
    free_memory(storage.data, storage.bytes);
  };
  return tensor;
}

Tensor allocate_elements(IntList sizes, const std::int64_t* strides, TensorOptions options,
                         std::int64_t count) {
  Tensor tensor = allocate_unobserved(sizes, strides, options, count);
  if (observer != nullptr) [[unlikely]] {
    observer->allocated(tensor);
  }
  return tensor;
}

}  // namespace

void Storage::destroy(Storage* storage) {
  if (storage->free_data != nullptr) storage->free_data(*storage);
  std::free(storage);
}

void TensorImpl::destroy(TensorImpl* impl) {
  const auto storage = Ref<Storage>::adopt(impl->storage);
  const bool in_storage_block = static_cast<void*>(impl) == storage.get() + 1;
  delete impl->autograd.load(std::memory_order_relaxed);
  impl->~TensorImpl();
  if (!in_storage_block) std::free(impl);
}

// Every operator comes through here or make_alias. Flattening keeps the options in registers.
[[gnu::flatten]] Tensor allocate(IntList sizes, TensorOptions options) {
  return allocate_elements(sizes, nullptr, options, checked_numel(sizes, size_of(options.dtype)));
}

Tensor allocate_strided(IntList sizes, IntList strides, TensorOptions options) {
  return allocate_elements(sizes, strides.data(), options,
                           checked_extent(sizes, strides, size_of(options.dtype)));
}

Tensor allocate_like(const Tensor& like, TensorOptions options) {
  if (like.is_contiguous()) return allocate(like.sizes(), options);
  return allocate_strided(like.sizes(), dense_strides(like.sizes(), like.strides()), options);
}

[[gnu::flatten]] Tensor make_alias(const Tensor& tensor, IntList sizes, IntList strides,
                                   std::int64_t offset) {
  checked_numel(sizes, tensor.element_size());
  Storage* const storage = impl_of(tensor).storage;
  void* const block = allocate_block(impl_bytes(sizes.size()));
  storage->retain();
  Tensor alias = construct(block, storage, sizes, strides.data(), tensor.options());
  // An empty tensor on a GPU has a null address, to which only an integer's sum is defined.
  const auto address = reinterpret_cast<std::uintptr_t>(storage->data);
  impl_of(alias).data = std::bit_cast<std::byte*>(address + offset * tensor.element_size());
  if (observer != nullptr) [[unlikely]] {
    observer->aliased(alias, tensor);
  }
  return alias;
}

Tensor with_requires_grad(Tensor tensor, bool requires_grad) {
  check(!requires_grad || tensor.is_floating_point(),
        "only a floating-point tensor can require a gradient, got ", tensor.dtype());
  impl_of(tensor).requires_grad = requires_grad;
  return tensor;
}

[[gnu::flatten]] Tensor wrap_number(Scalar number) {
  Tensor tensor = construct_with_storage({}, nullptr, {.dtype = number.dtype()}, sizeof(double));
  TensorImpl& impl = impl_of(tensor);
  visit_dtype(number.dtype(), [&]<typename T>(T) { new (impl.data) T(number.to<T>()); });
  impl.is_number = true;
  if (observer != nullptr) [[unlikely]] {
    observer->made_constant(tensor);
  }
  return tensor;
}

}  // namespace internal

Tensor from_blob(void* data, IntList sizes, const FromBlobOptions& options) try {
  using internal::check;
  internal::refuse_tracing("makes a tensor over memory of its own");
  internal::check_device(options.device);
  if (!options.dtype) internal::fail("dtype is required when data is a void*");
  const DType dtype = *options.dtype;
  internal::checked_numel(sizes, size_of(dtype));
  const internal::DimVector strides = options.strides.empty() ? internal::contiguous_strides(sizes)
                                                              : internal::to_dims(options.strides);
  const std::int64_t extent = internal::checked_extent(sizes, strides, size_of(dtype));
  check(data != nullptr || extent == 0, "data must not be null for size ", sizes);
  check(reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) == 0, "data must be aligned to ",
        size_of(dtype), " bytes for ", dtype);

  using Deleter = decltype(options.deleter);
  auto deleter = options.deleter ? std::make_unique<Deleter>(options.deleter) : nullptr;
  Tensor tensor = internal::construct_with_storage(sizes, strides.data(),
                                                   {.dtype = dtype, .device = options.device}, 0);
  internal::Storage& storage = internal::attach(tensor, data, extent * size_of(dtype));
  storage.external = true;
  if (deleter) {
    storage.context = deleter.release();
    storage.free_data = [](internal::Storage& dying) {
      const std::unique_ptr<Deleter> owned(static_cast<Deleter*>(dying.context));
      (*owned)(dying.data);
    };
  }
  return tensor;
} catch (const Error& error) {
  internal::rethrow_from("from_blob", error);
}

}  // namespace tessera
