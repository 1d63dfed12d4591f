// Finds the operator whose gradient first becomes NaN.
//
//   AnomalyMode anomaly_mode;
//   sum(sqrt(x) * 0).backward();  // where x has a zero
//
// throws
//
//   backward: the gradient of sqrt(float32[3]) has become NaN, in SqrtBackward0. That was call 1
//   of sqrt in this AnomalyMode.
//
// It reads every result and gradient again, so it is for debugging. See docs/diagnostics.md.

#pragma once

#include <memory>

namespace tessera {

// Watches this thread until the end of the scope, which should hold the forward pass too.
class [[nodiscard]] AnomalyMode {
 public:
  AnomalyMode();
  AnomalyMode(const AnomalyMode&) = delete;
  AnomalyMode& operator=(const AnomalyMode&) = delete;
  ~AnomalyMode();

 private:
  class Detector;
  std::unique_ptr<Detector> detector_;  // null inside another
};

}  // namespace tessera
