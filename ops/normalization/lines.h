// Between values per set or per channel, and the values per line that the kernels take.

#pragma once

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/normalization/plan.h"

namespace tessera::internal::normalization {

// `values` of [count] as [copies, count, each], in `buffer` unless that is the same.
template <typename T>
const T* spread(const T* values, std::int64_t copies, std::int64_t count, std::int64_t each,
                T* buffer) {
  if (copies == 1 && each == 1) return values;
  for (std::int64_t i = 0; i < count; ++i) std::fill_n(buffer + i * each, each, values[i]);
  for (std::int64_t copy = 1; copy < copies; ++copy) {
    std::copy_n(buffer, count * each, buffer + copy * count * each);
  }
  return buffer;
}

// Adds `sums` of [copies, count, each] up to [count], in place.
inline void collect(double* sums, std::int64_t copies, std::int64_t count, std::int64_t each) {
  for (std::int64_t copy = 1; copy < copies; ++copy) {
    for (std::int64_t i = 0; i < count * each; ++i) sums[i] += sums[copy * count * each + i];
  }
  if (each == 1) return;
  for (std::int64_t i = 0; i < count; ++i) {
    double total = 0;
    for (std::int64_t j = 0; j < each; ++j) total += sums[i * each + j];
    sums[i] = total;
  }
}

// A weight or a bias as T. Both arrays are null if there is none.
template <typename T>
class Parameter {
 public:
  Parameter(const Tensor& tensor, const Plan& plan) : plan_(plan) {
    if (!tensor.defined()) return;
    values_ = as_contiguous(tensor, dtype_of<T>());
    if (plan.copies > 1 || plan.parameter_spread > 1) {
      spread_ = allocate({plan.copies, tensor.numel(), plan.parameter_spread}, values_.options());
    }
    per_line_ = spread(values_.data<T>(), plan.copies, tensor.numel(), plan.parameter_spread,
                       spread_.defined() ? spread_.data<T>() : nullptr);
  }

  const T* per_channel(const Block& block) const {
    if (!values_.defined()) return nullptr;
    return values_.data<T>() + block.first_set * plan_.channels_per_set;
  }

  // As TileWork takes it.
  const T* for_kernels(const Block& block) const {
    if (per_line_ == nullptr || plan_.kind == Lines::kWeightedRows) return per_line_;
    return per_line_ + block.first_set * plan_.lines_per_set();
  }

 private:
  const Plan& plan_;
  Tensor values_;
  Tensor spread_;
  const T* per_line_ = nullptr;
};

}  // namespace tessera::internal::normalization
