// The standard headers that nearly every source file has, all but <memory> through core/tensor.h.
// More could hide a missing #include, which a project that depends on Tessera would then run into.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef __CUDACC__
#include <math.h>  // as the stand-in's cuda_runtime.h does
#endif
