#include "tessera/ops/normalization/running_statistics.h"

#include <type_traits>

#include "tessera/ops/normalization/lines.h"

namespace tessera::internal::normalization {
namespace {

// Calls `visit(i, element)` for each element of a floating-point vector.
template <typename Visit>
void for_each_element(const Tensor& vector, const Visit& visit) {
  visit_dtype(vector.dtype(), [&]<typename T>(T) {
    if constexpr (!std::is_integral_v<T>) {
      T* const data = vector.data<T>();
      const std::int64_t count = vector.numel();
      const std::int64_t stride = vector.stride(0);
      for (std::int64_t i = 0; i < count; ++i) visit(i, data[i * stride]);
    }
  });
}

}  // namespace

void read_running(const Tensor& running, double* values) {
  for_each_element(running, [=](std::int64_t i, auto element) { values[i] = element; });
}

void update_running(const Tensor& running, double* values, std::int64_t samples, double correction,
                    double momentum) {
  impl_of(running).storage->bump_version();
  // A term with weight zero adds zero, even if it is not finite.
  if (momentum == 0) return;
  collect(values, samples, running.numel(), 1);
  const double factor = momentum * correction / static_cast<double>(samples);
  if (momentum == 1) {
    for_each_element(running, [=]<typename T>(std::int64_t i, T& element) {
      element = static_cast<T>(factor * values[i]);
    });
  } else {
    for_each_element(running, [=]<typename T>(std::int64_t i, T& element) {
      element = static_cast<T>((1 - momentum) * element + factor * values[i]);
    });
  }
}

}  // namespace tessera::internal::normalization
