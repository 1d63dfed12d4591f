#include "tessera/cuda/kernels/warpgroups/tile_map.h"

#include <cuda.h>
#include <cuda_runtime.h>

#include <bit>

#include "tessera/core/internal/check.h"
#include "tessera/cuda/internal/context.h"

namespace tessera::internal::cuda {
namespace {

constexpr std::int64_t kAlignment = 16;
constexpr std::int64_t kSizeLimit = std::int64_t{1} << 31;
constexpr std::int64_t kStrideLimit = std::int64_t{1} << 40;

// It is asked of the runtime, so that no program links the driver.
auto* find_encoder() {
  constexpr unsigned kVersion = 12000;
  void* function = nullptr;
  check_status(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kVersion,
                                                cudaEnableDefault, nullptr),
               "cudaGetDriverEntryPointByVersion");
  if (function == nullptr) fail("the CUDA driver lacks cuTensorMapEncodeTiled");
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
}

}  // namespace

bool TileMap::Layout::is_mappable() const {
  bool fits = reinterpret_cast<std::uintptr_t>(data) % kAlignment == 0 && strides[0] == 1;
  for (int d = 0; d < kRank; ++d) {
    const std::int64_t bytes = strides[d] * size_of(dtype);
    const bool has_stride = d > 0 && sizes[d] > 1;
    fits = fits && sizes[d] > 0 && sizes[d] < kSizeLimit &&
           (!has_stride || (bytes > 0 && bytes < kStrideLimit && bytes % kAlignment == 0));
  }
  return fits;
}

TileMap TileMap::of(const Layout& layout, int box_rows, int box_columns, Device device) {
  // Unlike the runtime, the driver does not give a new thread a context by itself.
  const DeviceScope scope(device);
  check_status(cudaSetDevice(device.index()), "cudaSetDevice");
  static auto* const encode = find_encoder();
  const std::int64_t element_bytes = size_of(layout.dtype);
  cuuint64_t sizes[kRank];
  cuuint64_t strides[kRank];
  for (int d = 0; d < kRank; ++d) {
    sizes[d] = layout.sizes[d];
    strides[d] = layout.sizes[d] > 1 ? layout.strides[d] * element_bytes : kAlignment;
  }
  const cuuint32_t box[kRank] = {static_cast<cuuint32_t>(box_columns),
                                 static_cast<cuuint32_t>(box_rows), 1, 1, 1};
  constexpr cuuint32_t kSteps[kRank] = {1, 1, 1, 1, 1};
  CUtensorMap map;
  const CUresult status = encode(
      &map, element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
      kRank, const_cast<void*>(layout.data), sizes, strides + 1, box, kSteps,
      CU_TENSOR_MAP_INTERLEAVE_NONE,
      box_columns * element_bytes == kSwizzledRowBytes ? CU_TENSOR_MAP_SWIZZLE_128B
                                                       : CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    fail("cuTensorMapEncodeTiled failed with error ", static_cast<int>(status));
  return std::bit_cast<TileMap>(map);
}

}  // namespace tessera::internal::cuda
