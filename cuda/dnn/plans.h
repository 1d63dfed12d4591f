// The ways in which cuDNN can solve one problem, best first by its heuristics.
//
//   while (const Plan* plan = plans.best()) {
//     if (runs(*plan)) break;
//     plans.reject_best();
//   }

#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "tessera/cuda/dnn/descriptor.h"
#include "tessera/cuda/dnn/problem.h"

namespace tessera::internal::cuda::dnn {

// The GPU to plan for: that of a handle, or else one that is only described.
struct Target {
  cudnnHandle_t handle = nullptr;
  const Descriptor* properties = nullptr;
};

struct Plan {
  Descriptor configuration;
  Descriptor descriptor;
  std::int64_t workspace_bytes;
};

class Plans {
 public:
  Plans(const Problem& problem, Target target);

  // Null if none is left. A plan is built when it is first needed, which may take milliseconds.
  const Plan* best();
  void reject_best();

  // Like `best`, but for the one in that place among those of the same heuristics.
  const Plan* ranked(std::size_t place);
  void make_best(std::size_t place);

 private:
  // Returns false if there are no more heuristics to ask.
  bool ask_next_heuristics();
  std::optional<Plan> build(Descriptor configuration) const;

  Target target_;
  std::uint32_t forbidden_notes_;
  std::optional<std::int64_t> early_rounding_bytes_;
  std::vector<Descriptor> parts_;  // what the descriptors below refer to
  std::optional<Descriptor> graph_;
  std::vector<Descriptor> heuristics_;
  std::deque<Plan> built_;
  std::deque<Descriptor> configurations_;  // of the engines after those
};

}  // namespace tessera::internal::cuda::dnn
