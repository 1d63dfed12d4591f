// Updating all parameters in one parallel loop, in which each element is read and written once.

#pragma once

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "tessera/core/internal/isa.h"
#include "tessera/core/tensor.h"
#include "tessera/nn/optim/internal/grouped_optimizer.h"
#include "tessera/nn/optim/internal/update_cpu.h"

namespace tessera::internal {

using UpdateKernel = std::function<void(const UpdateRow& row)>;

// `formula` is one of update_formulas.h.
template <typename Formula>
UpdateKernel kernel_of(const Formula& formula) {
  return [formula](const UpdateRow& row) {
    with_isa([&](auto isa) { update_cpu(isa, formula, row); });
  };
}

struct Update {
  Tensor parameter;
  Tensor gradient;
  UpdateKernel kernel;
  std::array<Tensor, kMaxRunningValues> running = {};  // from new_running_value
};

// Zeros, laid out like `parameter`, in the dtype that it is computed in.
Tensor new_running_value(const Tensor& parameter);

// Writes nothing if it throws.
void run_updates(std::vector<Update> updates);

}  // namespace tessera::internal
