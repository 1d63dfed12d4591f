// What the tests of //nn/parallel share. Each runs on all ranks of a job of any size.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/nn/module.h"
#include "tessera/nn/parallel/distributed_data_parallel.h"
#include "tessera/ops/add.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/full.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::parallel {

using harness::has_elements;
using harness::is_close;
using harness::is_identical;
using harness::throws;

inline bool is_last() { return rank() == world_size() - 1; }

// "rank N" of the last rank, which is the one that the tests make behave differently.
inline std::string last_rank() { return "rank " + std::to_string(world_size() - 1); }

// A number of this rank's own, whose mean over the ranks is exact.
inline double own_factor() { return 6.0 * (rank() + 1); }
inline double mean_factor() { return 3.0 * (world_size() + 1); }

inline ::testing::AssertionResult is_all(const Tensor& tensor, double value) {
  if (!tensor.defined()) return ::testing::AssertionFailure() << "it is undefined";
  return is_identical(tensor, full(tensor.sizes(), value, tensor.options()));
}

inline ::testing::AssertionResult is_same_on_all_ranks(const Tensor& tensor) {
  return is_identical(tensor, broadcast(clone(tensor.detach())));
}

// Parameters p0, p1 and so on, which start as the rank.
struct Weights : nn::Module {
  explicit Weights(int count, std::int64_t length = 5, TensorOptions options = {}) {
    for (int i = 0; i < count; ++i) add_parameter(full({length}, rank(), options));
  }

  void add_parameter(const Tensor& tensor) {
    slots.push_back(&register_parameter("p" + std::to_string(slots.size()), tensor));
  }
  using Module::register_buffer;

  const Tensor& operator[](std::size_t i) const { return *slots[i]; }

  // Its gradient is `factor` for each of the chosen parameters, which get theirs last to first.
  Tensor loss(const std::vector<int>& chosen, double factor = own_factor()) const {
    Tensor total = tensor(0.0, {.requires_grad = true});
    for (const int i : chosen) total = total + sum((*this)[i] * factor);
    return total;
  }

  std::vector<Tensor*> slots;
};

}  // namespace tessera::parallel
