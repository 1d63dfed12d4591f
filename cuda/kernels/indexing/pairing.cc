#include "tessera/cuda/kernels/indexing/pairing.h"

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal::cuda {
namespace {

// A fault carries three numbers and a pointer to a text that must outlive any kernel. To name a
// shape, such texts are kept for good. Beyond this many, a message goes without.
constexpr std::size_t kMaxMessages = 4096;

const char* lasting_message(const IndexOrigin& origin, IntList shape, std::int64_t dim) {
  using Key = std::tuple<std::uintptr_t, std::uintptr_t, std::int64_t, DimVector>;
  static std::mutex mutex;
  static auto& messages = *new std::map<Key, std::string>;

  const Key key = {reinterpret_cast<std::uintptr_t>(origin.operation),
                   reinterpret_cast<std::uintptr_t>(origin.name), dim, to_dims(shape)};
  const std::scoped_lock lock(mutex);
  if (const auto found = messages.find(key); found != messages.end()) return found->second.c_str();
  if (messages.size() == kMaxMessages) return "an index must be in [{0}, {1}), got {2}";
  const std::string text =
      concat(origin.operation != nullptr ? concat(origin.operation, ": ") : "", origin.name,
             " must be in [{0}, {1}) for dimension ", dim, " of shape ", shape, ", got {2}");
  return messages.emplace(key, text).first->second.c_str();
}

DimVector strides_of(const Tensor& tensor) {
  return tensor.dim() == 0 ? DimVector{0} : to_dims(tensor.strides());
}

}  // namespace

IndexRange range_of(const Tensor& index, const Tensor& table, std::int64_t dim,
                    const IndexOrigin& origin) {
  const char* const message = origin.indexed != nullptr
                                  ? lasting_message(origin, origin.indexed->sizes(), origin.dim)
                                  : lasting_message(origin, table.sizes(), dim);
  return {.rows = table.dim() == 0 ? 1 : table.size(dim),
          .faults = fault_sink(index.device(), message),
          .is_int64 = index.dtype() == DType::kInt64};
}

IndexPairing pair_up(const Tensor& table, std::int64_t dim, const Tensor& index,
                     const Tensor& values, const IndexOrigin& origin) {
  const DimVector sizes = index.dim() == 0 ? DimVector{1} : to_dims(index.sizes());
  const auto fitted = [&](const Tensor& tensor) {
    if (tensor.sizes() == IntList(sizes)) return tensor;
    return make_alias(tensor, sizes, strides_of(tensor), tensor.storage_offset());
  };
  DimVector strides = strides_of(table);
  const std::int64_t row_stride = strides[dim];
  strides[dim] = 0;
  return {.top = make_alias(table, sizes, strides, table.storage_offset()),
          .index = fitted(index),
          .values = fitted(values),
          .dim = dim,
          .row_stride = row_stride,
          .range = range_of(index, table, dim, origin)};
}

}  // namespace tessera::internal::cuda
