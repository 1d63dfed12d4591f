// Whether operators on this thread record a graph for backward. They do by default.
//
//   {
//     NoGradGuard no_grad;
//     weight -= 0.1 * weight.grad();
//   }

#pragma once

namespace tessera {
namespace internal {

inline constinit thread_local bool grad_enabled = true;

}  // namespace internal

inline bool is_grad_enabled() { return internal::grad_enabled; }

// Turns recording on or off until the end of the scope.
class [[nodiscard]] GradModeGuard {
 public:
  explicit GradModeGuard(bool enabled) : previous_(internal::grad_enabled) {
    internal::grad_enabled = enabled;
  }
  GradModeGuard(const GradModeGuard&) = delete;
  GradModeGuard& operator=(const GradModeGuard&) = delete;
  ~GradModeGuard() { internal::grad_enabled = previous_; }

 private:
  bool previous_;
};

// Turns recording off until the end of the scope.
class [[nodiscard]] NoGradGuard : GradModeGuard {
 public:
  NoGradGuard() : GradModeGuard(false) {}
};

}  // namespace tessera
