// An operator, x * x * x, that can be told to have a fault.

#pragma once

#include <cstdint>

#include "tessera/ops/by_name/table.h"

namespace tessera::harness {

enum class Fault : std::uint8_t {
  kNone,
  kLastElementOffByFourUlps,
  kWidensFloat16,
  kChangesInput,
  kWrongWithBaseline,
  kRefusesEmpty,
  kIgnoresStrides,
  kResultDependsOnThreads,
  kOutIgnoresStrides,
  kOutHidesTheWrite,
  kAcceptsIntegers,
  kErrorLacksName,
  kRecordsNoGraph,
  kGradientOffByATenthOfAPercent,
  kGradientHasNoGradient,
  kGradientDependsOnThreads,
  kGradientIgnoresIncomingStrides,
  kLargeFloat32GradientIsWrong,
};

void set_fault(Fault fault);

// cube and cube_out.
internal::by_name::Table cube_table();

}  // namespace tessera::harness
