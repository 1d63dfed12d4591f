// What every optimiser does. Schedulers work with any class that derives from this.
//
//   optim::AdamW optimizer(model.parameters(), {.lr = 1e-3});
//   optimizer.zero_grad();
//   loss.backward();
//   optimizer.step();

#pragma once

#include <cstdint>

#include "tessera/core/tensor_dict.h"

namespace tessera::optim {

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Updates the parameters that have a gradient.
  virtual void step() = 0;

  // Makes every parameter's `grad()` undefined.
  virtual void zero_grad() = 0;

  virtual std::int64_t num_param_groups() const = 0;
  virtual double lr(std::int64_t group) const = 0;
  virtual void set_lr(std::int64_t group, double lr) = 0;

  // The options and the running averages, by the parameters' positions. It shares their memory.
  virtual TensorDict state_dict() const = 0;

  // Copies that back. On failure it changes nothing.
  virtual void load_state_dict(const TensorDict& state) = 0;

 protected:
  Optimizer() = default;
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;
};

}  // namespace tessera::optim
