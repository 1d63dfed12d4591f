#include <algorithm>
#include <cstdint>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/amax.h"
#include "tessera/ops/amin.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_plane.h"
#include "tessera/ops/indexing/one_hot.gen.h"
#include "tessera/ops/indexing/one_hot_gpu.h"

namespace tessera::internal {
namespace {

constexpr IndexOrigin kOrigin = {.operation = "one_hot", .name = "input"};

std::int64_t count_classes(const Tensor& input) {
  check(input.numel() > 0, "num_classes must be given for an empty input");
  const auto least = amin(input).item<std::int64_t>();
  check(least >= 0, "input must not be negative unless num_classes is given, got ", least);
  const auto largest = amax(input).item<std::int64_t>();
  check(largest < std::numeric_limits<std::int64_t>::max(), "input is too large, got ", largest);
  return largest + 1;
}

}  // namespace

// One pass on the CPU: the ones go into each tile of zeros while that is in the cache.
Tensor one_hot_kernel(const Tensor& input, std::int64_t num_classes) {
  check(num_classes > 0 || num_classes == -1, "num_classes must be positive or -1, got ",
        num_classes);
  const std::int64_t classes = num_classes > 0 ? num_classes : count_classes(input);
  DimVector sizes = to_dims(input.sizes());
  sizes.push_back(classes);
  Tensor result = allocate(sizes, {.dtype = DType::kInt64, .device = input.device()});
  const Tensor dense = as_contiguous(input, DType::kInt64);
  if (result.is_cuda()) {
    cuda::write_one_hot(result, dense, kOrigin);
    return result;
  }
  check_index_range(input, result, input.dim(), kOrigin);

  const auto write_tile = [classes, labels = dense.data<std::int64_t>()](
                              void* tile, std::int64_t first, std::int64_t count) {
    auto* const values = static_cast<std::int64_t*>(tile);
    std::fill_n(values, count, 0);
    for (std::int64_t row = first / classes; row * classes < first + count; ++row) {
      const std::uint64_t place = row * classes - first + wrap_index(labels[row], classes);
      if (place < static_cast<std::uint64_t>(count)) values[place] = 1;
    }
  };
  generate_elements(result, DType::kInt64, kGrainElements, write_tile);
  return result;
}

}  // namespace tessera::internal
