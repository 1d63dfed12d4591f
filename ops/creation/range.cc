#include <algorithm>
#include <cmath>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/limits.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/creation/ramp_cpu.h"
#include "tessera/ops/creation/ramp_gpu.h"
#include "tessera/ops/creation/range.gen.h"

namespace tessera::internal {
namespace {

template <typename T>
void write_ramp(T* values, std::int64_t count, T origin, T step, std::int64_t first) {
  with_isa([&](auto isa) { ramp_cpu(isa, values, count, origin, step, first); });
}

template <typename T>
void fill_arange(const Tensor& result, Scalar start, Scalar step) {
  generate_elements(result, dtype_of<T>(), kGrainElements,
                    [&](void* values, std::int64_t first, std::int64_t count) {
                      write_ramp(static_cast<T*>(values), count, start.to<T>(), step.to<T>(),
                                 first);
                    });
}

// ceil((end - start) / step), which is exact when all three are integers.
std::int64_t count_steps(Scalar start, Scalar end, Scalar step, bool integers) {
  const auto counted = [&]<typename T>(T from, T to, T by) {
    check(from == to || (from < to) == (by > 0), "step must lead from start to end, got ", step,
          " from ", start, " to ", end);
    T count = (to - from) / by;
    if constexpr (std::is_same_v<T, double>) {
      count = std::ceil(count);
    } else {
      count += static_cast<T>((to - from) % by != 0);
    }
    check(count <= T{kMaxTensorBytes}, "the range from ", start, " to ", end, " with step ", step,
          " is too large for a tensor");
    return static_cast<std::int64_t>(count);
  };
  using Wide = __int128;  // holds any difference of two int64
  return integers ? counted(Wide{start.to<std::int64_t>()}, Wide{end.to<std::int64_t>()},
                            Wide{step.to<std::int64_t>()})
                  : counted(start.to<double>(), end.to<double>(), step.to<double>());
}

void check_not_bool(DType dtype) {
  check(dtype != DType::kBool, "dtype must be an integer or floating-point type, got bool");
}

// The value of an end of a linspace of `dtype`.
Scalar end_point(const Tensor& point, DType dtype, std::string_view name) {
  check(point.dim() == 0, name, " must be a number or a 0-dimensional tensor, got shape ",
        point.sizes());
  const Scalar value = point.item();
  check_fits(value, dtype, name);
  if (is_floating_point(dtype)) return value;
  return visit_dtype(dtype, [&]<typename T>(T) { return Scalar(value.to<T>()); });
}

double step_between(double start, double end, std::int64_t count) {
  const auto intervals = static_cast<double>(count - 1);
  return std::isinf(end - start) ? end / intervals - start / intervals : (end - start) / intervals;
}

// The first half counts up from `start`, and the second down from `end`.
void fill_linspace(const Tensor& result, double start, double end) {
  const std::int64_t last = result.numel() - 1;
  const double step = step_between(start, end, result.numel());
  const auto write_tile = [&](void* tile, std::int64_t first, std::int64_t count) {
    auto* const values = static_cast<double*>(tile);
    const std::int64_t lower = std::clamp<std::int64_t>(result.numel() / 2 - first, 0, count);
    write_ramp(values, lower, start, step, first);
    write_ramp(values + lower, count - lower, end, step, first + lower - last);
  };
  generate_elements(result, DType::kFloat64, kGrainElements, write_tile);
}

}  // namespace

Tensor arange_kernel(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                     std::optional<Device> device, bool requires_grad) {
  const bool integers =
      !start.is_floating_point() && !end.is_floating_point() && !step.is_floating_point();
  const TensorOptions options =
      resolve_options(dtype, device, {.dtype = integers ? DType::kInt64 : DType::kFloat32});
  check_not_bool(options.dtype);
  check(std::isfinite(start.to<double>()), "start must be finite, got ", start);
  check(std::isfinite(end.to<double>()), "end must be finite, got ", end);
  check(std::abs(step.to<double>()) > 0, "step must be positive or negative, got ", step);
  if (!is_floating_point(options.dtype)) {
    check_fits(start, DType::kInt64, "start");
    check_fits(step, DType::kInt64, "step");
  }

  Tensor result =
      with_requires_grad(allocate(count_steps(start, end, step, integers), options), requires_grad);
  if (result.is_cuda()) {
    cuda::fill_arange(result, start, step);
  } else if (is_floating_point(options.dtype)) {
    fill_arange<double>(result, start, step);
  } else {
    fill_arange<std::int64_t>(result, start, step);
  }
  return result;
}

Tensor arange_kernel(Scalar start, Scalar end, std::optional<DType> dtype,
                     std::optional<Device> device, bool requires_grad) {
  return arange_kernel(start, end, 1, dtype, device, requires_grad);
}

Tensor arange_kernel(Scalar end, std::optional<DType> dtype, std::optional<Device> device,
                     bool requires_grad) {
  return arange_kernel(0, end, 1, dtype, device, requires_grad);
}

Tensor linspace_kernel(const Tensor& start, const Tensor& end, std::int64_t steps,
                       std::optional<DType> dtype, std::optional<Device> device,
                       bool requires_grad) {
  const TensorOptions options = resolve_options(dtype, device);
  check(steps >= 0, "steps must not be negative, got ", steps);
  if (steps > 1) check_not_bool(options.dtype);
  const Scalar first = end_point(start, options.dtype, "start");
  const Scalar last = end_point(end, options.dtype, "end");

  Tensor result = with_requires_grad(allocate(steps, options), requires_grad);
  if (steps > 1 && result.is_cuda()) {
    cuda::fill_linspace(result, first, last,
                        step_between(first.to<double>(), last.to<double>(), steps));
    return result;
  }
  if (steps > 2) fill_linspace(result, first.to<double>(), last.to<double>());
  // The ends are set apart, since an int64 may not survive float64.
  if (steps > 1) fill_elements(make_alias(result, {}, {}, steps - 1), last);
  if (steps > 0) fill_elements(make_alias(result, {}, {}, 0), first);
  return result;
}

}  // namespace tessera::internal
