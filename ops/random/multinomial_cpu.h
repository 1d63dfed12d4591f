// The kernel behind multinomial without replacement.

#pragma once

#include <cstdint>

namespace tessera::internal {

// Replaces each weight by its speed in the race of distributions.h, given a fraction for each.
template <typename Isa>
void race_cpu(Isa, double* weights, const double* fractions, std::int64_t count);

}  // namespace tessera::internal
