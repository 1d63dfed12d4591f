// How an operator's wrapper adds a call to the graph.
//
//   Tensor result = compute(input, other);
//   if (records(input, other)) {
//     Recording recording("MulBackward0", {input, other}, MulBackward{});
//     recording.save(other, /*needed_for=*/0b01);
//     recording.save(input, /*needed_for=*/0b10);
//     recording.finish({&result});
//   }

#pragma once

#include <cstdint>

#include "tessera/autograd/internal/step.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

inline bool requires_grad(const Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad();
}

inline bool requires_grad(TensorList tensors) {
  bool any = false;
  for (const Tensor& tensor : tensors) any |= requires_grad(tensor);
  return any;
}

// Whether a call with these differentiable arguments is recorded.
template <typename... Arguments>
bool records(const Arguments&... arguments) {
  return (requires_grad(arguments) || ...) && is_grad_enabled();
}

// The same for a call that writes to `target`.
template <typename... Arguments>
bool records_write(const Tensor& target, const Arguments&... arguments) {
  const Ref<TensorImpl>& base = impl_of(target).base;
  return records(target, arguments...) || (base && base->requires_grad && is_grad_enabled());
}

// An out form records nothing, so it refuses a call that would be recorded.
void check_not_recorded(bool recorded);

// Marks `result` as a view of `source`, recorded or not.
void link_view(const Tensor& result, const Tensor& source);

// Hides that a kernel made `result` as a view of a temporary.
void unlink_view(const Tensor& result);

inline void count_write(const Tensor& target) { impl_of(target).storage->bump_version(); }

// An in-place call starts its recording before it writes, since that may refuse the call and may
// have to copy what is about to be overwritten.
enum class Writes : std::uint8_t { kNothing, kFirstInput };

class Recording {
 public:
  // Records nothing.
  Recording() = default;

  // `name` must outlive the graph. Undefined inputs are allowed.
  Recording(const char* name, ListRef<TensorList> inputs, Formula formula,
            Writes writes = Writes::kNothing);

  // For a write whose values have no gradient.
  static Recording overwrite(const char* name, const Tensor& target);

  Recording(Recording&& other) noexcept;
  Recording& operator=(Recording&& other) noexcept;
  ~Recording() {
    if (node_ != nullptr) abandon();
  }

  // Each takes the next slot, and keeps the tensor only if one of the inputs in `needed_for`, a bit
  // each, requires a gradient.
  void save(const Tensor& tensor, std::uint64_t needed_for);
  void save(TensorList tensors, std::uint64_t needed_for);
  void save_result(std::uint32_t output, std::uint64_t needed_for);

  // Gives the floating-point results their history. A null pointer is a result without a gradient.
  void finish(ListRef<Tensor*> results);

  // Follows the write, and counts it even if nothing is recorded.
  void finish_write(const Tensor& target) {
    count_write(target);
    if (node_ != nullptr) rebase(target);
  }

 private:
  void abandon();
  void rebase(const Tensor& target);

  Node* node_ = nullptr;      // holds a reference
  std::uint64_t needed_ = 0;  // the inputs that require a gradient
  const Storage* written_ = nullptr;
};

}  // namespace tessera::internal
