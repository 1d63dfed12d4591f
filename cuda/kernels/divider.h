// Division by a number that a kernel gets as an argument, for which a GPU has no instruction.

#pragma once

#include <bit>
#include <cstdint>

namespace tessera::internal::cuda {

// Divides numbers in [0, 2^31) by one in [1, 2^31) with a multiplication and a shift, after
// Granlund and Montgomery.
class Divider {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  constexpr Divider() = default;
  constexpr explicit Divider(std::int64_t divisor)
      : divisor_(static_cast<std::uint32_t>(divisor)),
        shift_(static_cast<std::uint32_t>(std::bit_width(divisor_ - 1))),
        multiplier_(static_cast<std::uint32_t>(
            (((std::uint64_t{1} << shift_) - divisor_) << 32) / divisor_ + 1)) {}

  constexpr int divisor() const { return static_cast<int>(divisor_); }

  constexpr Result divide(int number) const {
    const auto n = static_cast<std::uint32_t>(number);
    const auto high = static_cast<std::uint32_t>((std::uint64_t{n} * multiplier_) >> 32);
    const std::uint32_t quotient = (high + n) >> shift_;
    return {static_cast<int>(quotient), static_cast<int>(n - quotient * divisor_)};
  }

 private:
  std::uint32_t divisor_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t multiplier_ = 1;
};

}  // namespace tessera::internal::cuda
