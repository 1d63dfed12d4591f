// The element types of tensors, and how they combine.

#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "tessera/core/float16.h"

namespace tessera {

enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

// The size of one element in bytes.
constexpr std::int64_t size_of(DType dtype) {
  // A hexadecimal digit per dtype, the first on the right. A switch compiles to an indirect jump.
  constexpr std::int64_t kSizes = 0x8422'842111;
  return (kSizes >> (4 * static_cast<int>(dtype))) & 0xf;
}

constexpr bool is_floating_point(DType dtype) { return dtype >= DType::kFloat16; }

// The smallest dtype that holds the kind and size of both, as torch.promote_types.
constexpr DType promote_types(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == DType::kUInt8 && high == DType::kInt8) return DType::kInt16;
  if (low == DType::kFloat16 && high == DType::kBFloat16) return DType::kFloat32;
  return high;
}

// Whether a result of dtype `from` may be written to a tensor of dtype `to`, as torch.can_cast:
// floats never become integers, and nothing else becomes bool.
constexpr bool can_cast(DType from, DType to) {
  if (is_floating_point(from)) return is_floating_point(to);
  return from == DType::kBool || to != DType::kBool;
}

// "float32", and so on.
std::string_view to_string(DType dtype);
std::ostream& operator<<(std::ostream& stream, DType dtype);

// The inverse of to_string. Throws for any other name.
DType parse_dtype(std::string_view name);

// The C++ types that a tensor can hold.
template <typename T>
concept Element =
    std::is_same_v<T, bool> || std::is_same_v<T, std::uint8_t> ||
    (std::is_integral_v<T> && std::is_signed_v<T>) || std::is_same_v<T, Float16> ||
    std::is_same_v<T, BFloat16> || std::is_same_v<T, float> || std::is_same_v<T, double>;

template <Element T>
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, std::uint8_t>) return DType::kUInt8;
  if (std::is_same_v<T, Float16>) return DType::kFloat16;
  if (std::is_same_v<T, BFloat16>) return DType::kBFloat16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(T) <= 2) return sizeof(T) == 1 ? DType::kInt8 : DType::kInt16;
  return sizeof(T) == 4 ? DType::kInt32 : DType::kInt64;
}

namespace internal {

inline constexpr int kNumDTypes = static_cast<int>(DType::kFloat64) + 1;

constexpr bool is_16bit_float(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

// The dtype that arithmetic on `dtype` is done in: float32, float64, int32 or int64.
constexpr DType compute_dtype(DType dtype) {
  if (is_16bit_float(dtype)) return DType::kFloat32;
  return dtype < DType::kInt32 ? DType::kInt32 : dtype;
}

// Returns `f(T{})`, with T the C++ type of `dtype`.
template <typename F>
decltype(auto) visit_dtype(DType dtype, const F& f) {
  switch (dtype) {
    case DType::kBool:
      return f(bool{});
    case DType::kUInt8:
      return f(std::uint8_t{});
    case DType::kInt8:
      return f(std::int8_t{});
    case DType::kInt16:
      return f(std::int16_t{});
    case DType::kInt32:
      return f(std::int32_t{});
    case DType::kInt64:
      return f(std::int64_t{});
    case DType::kFloat16:
      return f(Float16{});
    case DType::kBFloat16:
      return f(BFloat16{});
    case DType::kFloat32:
      return f(float{});
    case DType::kFloat64:
      break;
  }
  return f(double{});
}

}  // namespace internal
}  // namespace tessera
