// A thread for each of any number of items, for kernels that can afford 64-bit numbers.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/offsets.h"

namespace tessera::internal::cuda {

// A Divider for numbers of any size, which is quick for those that an int holds.
class LongDivider {
 public:
  struct Result {
    std::int64_t quotient;
    std::int64_t remainder;
  };

  constexpr explicit LongDivider(std::int64_t divisor)
      : divisor_(divisor), narrow_(divisor <= INT32_MAX ? divisor : 1) {}

  constexpr std::int64_t divisor() const { return divisor_; }

  constexpr Result divide(std::int64_t number) const {
    if ((number | divisor_) > INT32_MAX) return {number / divisor_, number % divisor_};
    const auto [quotient, remainder] = narrow_.divide(static_cast<int>(number));
    return {quotient, remainder};
  }

 private:
  std::int64_t divisor_;
  Divider narrow_;
};

static_assert(LongDivider(3).divide(std::int64_t{1} << 32).remainder == 1);
static_assert(LongDivider(std::int64_t{1} << 32).divide(5).remainder == 5);

inline LaunchConfig thread_per_item(std::int64_t count, Device device) {
  return {.device = device, .blocks = blocks_for(count, kRunThreads), .threads = kRunThreads};
}

// The last block's threads may get numbers past the end.
TESSERA_INLINE std::int64_t item_of_thread() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

}  // namespace tessera::internal::cuda
