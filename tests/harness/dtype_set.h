// Sets of dtypes: `kFloating | DType::kUInt8`, `kAllDTypes - DType::kBool`.

#pragma once

#include <vector>

#include "tessera/core/dtype.h"

namespace tessera::harness {

class DTypeSet {
 public:
  constexpr DTypeSet() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): a dtype stands for the set of itself.
  constexpr DTypeSet(DType dtype) : bits_(1U << static_cast<unsigned>(dtype)) {}

  constexpr bool contains(DType dtype) const { return (bits_ & DTypeSet(dtype).bits_) != 0; }

  std::vector<DType> to_vector() const {
    std::vector<DType> members;
    for (int i = 0; i < internal::kNumDTypes; ++i) {
      if (contains(static_cast<DType>(i))) members.push_back(static_cast<DType>(i));
    }
    return members;
  }

  friend constexpr bool operator==(DTypeSet, DTypeSet) = default;
  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b);
  friend constexpr DTypeSet operator-(DTypeSet a, DTypeSet b);

 private:
  constexpr explicit DTypeSet(unsigned bits) : bits_(bits) {}

  unsigned bits_ = 0;
};

constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) { return DTypeSet(a.bits_ | b.bits_); }
constexpr DTypeSet operator-(DTypeSet a, DTypeSet b) { return DTypeSet(a.bits_ & ~b.bits_); }

inline constexpr DTypeSet k16BitFloats = DTypeSet(DType::kFloat16) | DType::kBFloat16;
inline constexpr DTypeSet kFloating = k16BitFloats | DType::kFloat32 | DType::kFloat64;
inline constexpr DTypeSet kIntegers =
    DTypeSet(DType::kUInt8) | DType::kInt8 | DType::kInt16 | DType::kInt32 | DType::kInt64;
inline constexpr DTypeSet kNumeric = kFloating | kIntegers;
inline constexpr DTypeSet kAllDTypes = kNumeric | DType::kBool;

}  // namespace tessera::harness
