// What the binary operators refuse, beyond the shapes and dtypes that the driver checks.

#include <cstring>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/ops/binary/all_pairs_gpu.h"
#include "tessera/ops/binary/checks.gen.h"
#include "tessera/ops/wrapper/value_check.h"

namespace tessera::internal {
namespace {

// On a GPU this waits for the stream, so that an in-place form throws before it writes.
bool has_zero(const Tensor& tensor) {
  if (tensor.is_cuda()) {
    const Tensor yes = allocate({}, {.dtype = DType::kBool, .device = tensor.device()});
    fill_elements(yes, true);
    return !cuda::all_equal(tensor, yes, DType::kBool);
  }
  const Tensor nonzero = as_contiguous(tensor, DType::kBool);
  return std::memchr(nonzero.data_ptr(), 0, nonzero.numel()) != nullptr;
}

void check_nonzero(TensorList divisor) {
  check(!has_zero(divisor[0]), "integer division by zero: other must not hold 0");
}

constexpr TracedOperator kDivCheck = value_check<check_nonzero>("div");
constexpr TracedOperator kRemainderCheck = value_check<check_nonzero>("remainder");
constexpr TracedOperator kFmodCheck = value_check<check_nonzero>("fmod");

void check_divisor(const TracedOperator& op, const Tensor& input, const Tensor& other) {
  if (input.is_floating_point() || other.is_floating_point()) return;
  if (input.numel() == 0 || other.numel() == 0) return;
  if (is_number(other) && other.item<bool>()) return;
  check_values<check_nonzero>(op, other);
}

// For a number that can end up in the result unchanged.
void check_fits(const Tensor& operand, const char* name, DType dtype) {
  if (!is_number(operand)) return;
  check(is_floating_point(dtype) || operand.item().fits(dtype), name, " must fit in ", dtype,
        ", got ", operand.item());
}

}  // namespace

void sub_check(const Tensor& input, const Tensor& other, Scalar /*alpha*/) {
  check(input.dtype() != DType::kBool && other.dtype() != DType::kBool,
        "neither input nor other may be bool, got ", input.dtype(), " and ", other.dtype());
}

void trunc_divide_check(const Tensor& input, const Tensor& other) {
  check_divisor(kDivCheck, input, other);
}

void floor_quotient_check(const Tensor& input, const Tensor& other) {
  check_divisor(kDivCheck, input, other);
}

void remainder_check(const Tensor& input, const Tensor& other) {
  check_divisor(kRemainderCheck, input, other);
}

void fmod_check(const Tensor& input, const Tensor& other) {
  check_divisor(kFmodCheck, input, other);
}

void pow_check(const Tensor& input, const Tensor& exponent) {
  if (input.is_floating_point() || exponent.is_floating_point() || !is_number(exponent)) return;
  check(exponent.item<std::int64_t>() >= 0, "exponent must not be a negative integer for ",
        input.dtype(), " input, got ", exponent.item());
}

void where_check(const Tensor& /*condition*/, const Tensor& input, const Tensor& other) {
  Promotion promotion;
  promotion.add(input);
  promotion.add(other);
  check_fits(input, "input", promotion.result());
  check_fits(other, "other", promotion.result());
}

void clamp_check(const Tensor& input, const Tensor& min, const Tensor& max) {
  check(min.defined() || max.defined(), "at least one of min and max is required");
  if (input.is_floating_point()) return;
  Promotion promotion;
  for (const Tensor* operand : {&input, &min, &max}) {
    if (operand->defined()) promotion.add(*operand);
  }
  // A bound beyond the dtype's range is harmless on the side where it never applies.
  if (min.defined() && is_number(min) && min.item<double>() > 0)
    check_fits(min, "min", promotion.result());
  if (max.defined() && is_number(max) && max.item<double>() < 0) {
    check_fits(max, "max", promotion.result());
    check(promotion.result() != DType::kUInt8, "max must fit in uint8, got ", max.item());
  }
}

}  // namespace tessera::internal
