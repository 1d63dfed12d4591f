// What a row kernel does with an argument that is the same in every element. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// The value stays in a register, and what a functor makes of it alone leaves the loop.
template <typename T>
struct ConstantReader {
  TESSERA_INLINE void fetch_ahead() const {}
  TESSERA_INLINE void step_back(std::int64_t /*count*/) const {}
  TESSERA_INLINE T read(std::int64_t /*count*/) const { return value; }

  T value;
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
