// The inner loop of tril and triu for small matrices.

#pragma once

#include <cstdint>

namespace tessera::internal {

// to = from & mask, byte by byte. `to` may be `from`.
template <typename Isa>
void mask_bytes_cpu(Isa, void* to, const void* from, const void* mask, std::int64_t bytes);

}  // namespace tessera::internal
