// The kernels that run on tensor cores, as the plans of both passes see them.

#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/attention/tasks.h"
#include "tessera/cuda/kernels/attention/weights.h"

namespace tessera::internal::cuda {

// The queries or keys that a block owns, and the widest head whose sums fit the registers.
inline constexpr int kMmaRows = 64;
inline constexpr int kMmaWidth = 128;

// Both passes ask this, since the backward pass needs the very scores that the forward pass had.
inline bool uses_tensor_cores(const Problem& problem) {
  constexpr std::int64_t kLongest = 1 << 30;  // the kernels count rows in 32 bits
  const DType dtype = problem.first[attention::kQuery].dtype;
  const StridedMatrix& mask = problem.first[attention::kMask];
  const bool reads_mask =
      mask.data == nullptr ||
      ((mask.dtype == DType::kBool || mask.dtype == DType::kFloat32 || mask.dtype == dtype) &&
       (mask.col_stride == 1 || problem.keys == 1));
  return problem.dtype == DType::kFloat32 && reads_mask &&
         std::max(problem.key_width, problem.value_width) <= kMmaWidth &&
         std::max(problem.queries, problem.keys) <= kLongest;
}

constexpr Tasks::Shape mma_tasks(bool owns_keys) {
  return {.owns_keys = owns_keys, .own_rows = kMmaRows, .side = kMmaRows, .width = 0};
}

// float16 has few exponents, so weights that are split into it are made as large as it allows.
// Its values cannot overflow a sum.
inline constexpr float kFloat16Unit = 0x1p15F;

struct Multipliers {
  explicit Multipliers(const Problem& problem)
      : scale(static_cast<float>(problem.scale)),
        inverse_scale(1 / scale),
        unit(problem.first[attention::kQuery].dtype == DType::kFloat16
                 ? kFloat16Unit
                 : weight_unit<float>(problem)),
        kept(static_cast<float>(dropout_scale(problem.dropout_p))) {}

  float scale;  // of the scores
  float inverse_scale;
  float unit;  // of the exponentials
  float kept;  // of the weights that dropout leaves
};

// Calls visit(element, width) with the type of the operands, and as a constant the width that
// there are registers for.
template <typename Visit>
void visit_mma_shape(const Problem& problem, const Visit& visit) {
  const std::int64_t width = std::max(problem.key_width, problem.value_width);
  const auto with = [&](auto element) {
    if (width <= kMmaWidth / 2) return visit(element, std::integral_constant<int, kMmaWidth / 2>());
    visit(element, std::integral_constant<int, kMmaWidth>());
  };
  const DType dtype = problem.first[attention::kQuery].dtype;
  if (dtype == DType::kFloat16) return with(Float16());
  if (dtype == DType::kBFloat16) return with(BFloat16());
  with(float());
}

// Whether a kernel of wgmma_kernels.h may have got a task wrong. They are [heads, tiles].
struct alignas(4) Doubt {
  static constexpr std::int64_t count(std::int64_t heads, std::int64_t rows) {
    return heads * blocks_for(rows, kMmaRows);
  }
  static constexpr std::int64_t index(int head, std::int64_t first_row, std::int64_t rows) {
    return count(head, rows) + first_row / kMmaRows;
  }

  constexpr bool is_raised() const {
    return (of_warps[0] | of_warps[1] | of_warps[2] | of_warps[3]) != 0;
  }

  std::uint8_t of_warps[4];
};

constexpr bool is_settled(const Doubt* doubts, const Task& task, std::int64_t rows) {
  return doubts != nullptr && !doubts[Doubt::index(task.head, task.own.first, rows)].is_raised();
}

// Unless `doubts` is null, these two do only the tasks for which one is raised.
void attend_by_mma(const Batch& batch, const Tasks& tasks, RunSums<float> of_runs,
                   const Doubt* doubts, Device device);

// The incoming gradient has the dtype of the queries.
void differentiate_by_mma(const Batch& batch, const Sides& sides, const attention::Axis& runs,
                          const QueryTerms<float>* terms, const Doubt* doubts, Device device);

}  // namespace tessera::internal::cuda
