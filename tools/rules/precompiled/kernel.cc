// What a kernel file has through core/internal/isa.h and core/math/vec.h.

#include <atomic>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif
