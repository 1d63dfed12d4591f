#include "tessera/tests/ops/reduction/largest_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

struct Largest {
  template <typename T>
  static constexpr T kIdentity = -__builtin_inff();

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    return max(a, b);
  }
};

}  // namespace

template <typename Isa>
FoldKernels largest_kernels_cpu(Isa) {
  return Fold<Largest, float>::kernels();
}

template FoldKernels largest_kernels_cpu(ThisIsa);

}  // namespace tessera::internal
