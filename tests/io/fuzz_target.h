// The fuzz target of the file readers.

#pragma once

#include <cstdint>
#include <string_view>

namespace tessera::harness {

// Gives `bytes` to every reader, and returns how many accepted them. Aborts if a reader allocates
// far more than the file holds. Anything thrown but an Error gets out.
int feed_readers(std::string_view bytes);

}  // namespace tessera::harness
