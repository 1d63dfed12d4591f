#include "tessera/ops/linalg/gemm/activation.h"

namespace tessera::internal {

void ProductActivation::apply(const StridedMatrix& block, std::int64_t rows,
                              std::int64_t cols) const {
  const std::int64_t pitch = block.row_stride * size_of(block.dtype);
  const std::int64_t pitches[] = {pitch, pitch, 0};
  kernel.run({.output = block.data,
              .arguments = {block.data, &choice},
              .count = cols,
              .repeated = 0,
              .streaming = false,
              .further_rows = rows - 1,
              .pitches = pitches});
}

}  // namespace tessera::internal
