#include "tessera/nn/optim/internal/update_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {
namespace {

// The arguments are copies, so that the compiler knows that no store changes them.
template <typename T, typename Formula>
void update_row(const Formula formula, const UpdateRow row) {
  using V = math::Vec<T>;
  const auto update = [&](std::int64_t at, std::int64_t count) __attribute__((always_inline)) {
    V running[3] = {0, 0, 0};
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      if (row.running[i]) running[i] = V::load(static_cast<T*>(row.running[i]) + at, count);
    }
    T* const parameter = static_cast<T*>(row.parameter) + at;
    const V gradient = V::load(static_cast<const T*>(row.gradient) + at, count);
    formula(V::load(parameter, count), gradient, running).store(parameter, count);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      if (row.running[i]) running[i].store(static_cast<T*>(row.running[i]) + at, count);
    }
  };
  std::int64_t at = 0;
  for (; at + V::kLanes <= row.count; at += V::kLanes) update(at, V::kLanes);
  if (at < row.count) update(at, row.count - at);
}

}  // namespace

template <typename Isa, typename Formula>
void update_cpu(Isa, const Formula& formula, const UpdateRow& row) {
  row.is_double ? update_row<double>(formula, row) : update_row<float>(formula, row);
}

template void update_cpu(ThisIsa, const SgdFormula&, const UpdateRow&);
template void update_cpu(ThisIsa, const AdamFormula&, const UpdateRow&);

}  // namespace tessera::internal
