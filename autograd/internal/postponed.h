// Lets a kernel keep terms of a gradient back, and add many of them at once.
//
// A sum is the same in any order, so nothing needs those terms until the sum's own node runs. The
// engine then adds what is left.

#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "tessera/autograd/internal/step.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// Terms of one gradient that its sum does not hold yet.
class PostponedTerms {
 public:
  virtual ~PostponedTerms() = default;

  // `sum` has the gradient's shape and dtype, and any strides.
  virtual void add_to(const Tensor& sum) = 0;
};

// Where the terms of one gradient wait. `terms` is null if none may.
struct Postponement {
  std::unique_ptr<PostponedTerms>* terms = nullptr;
  std::int64_t uses = 1;  // the additions to the gradient that are still expected, with this one
};

// A backward pass that settles postponed terms.
class Postponer {
 public:
  virtual Postponement postponement_of(const GradientSink& sink) = 0;

 protected:
  ~Postponer() = default;
};

// Of the innermost pass that this thread runs, if that allows it.
inline constinit thread_local Postponer* postponer = nullptr;

// While it lives, `buffer` is the sum of `sink`, and is only added to. The same node may add to it
// `later_uses` more times.
class [[nodiscard]] Loan {
 public:
  Loan(const GradientSink& sink, const Tensor& buffer, std::int64_t later_uses = 0)
      : sink_(sink),
        buffer_(buffer),
        later_uses_(later_uses),
        outer_(std::exchange(innermost, this)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { innermost = outer_; }

  // This thread's latest, or null.
  static const Loan* current() { return innermost; }

  const Tensor& buffer() const { return buffer_; }

  Postponement postponement() const {
    if (postponer == nullptr) return {};
    Postponement found = postponer->postponement_of(sink_);
    found.uses += later_uses_;
    return found;
  }

 private:
  static inline constinit thread_local const Loan* innermost = nullptr;

  const GradientSink& sink_;
  const Tensor& buffer_;
  std::int64_t later_uses_;
  const Loan* outer_;
};

}  // namespace tessera::internal
