#include "tessera/core/device.h"

#include <charconv>
#include <limits>
#include <ostream>

#include "tessera/core/internal/check.h"

namespace tessera {

Device::Device(DeviceType type, int index) : type_(type), index_(static_cast<std::uint8_t>(index)) {
  const int last = is_cpu() ? 0 : std::numeric_limits<decltype(index_)>::max();
  internal::check(index >= 0 && index <= last, "device index must be in [0, ", last, "], got ",
                  index);
}

Device::Device(std::string_view name) {
  if (name == "cpu") return;
  constexpr std::string_view kPrefix = "cuda:";
  int index = 0;
  bool valid = name == "cuda";
  if (name.starts_with(kPrefix)) {
    const std::string_view digits = name.substr(kPrefix.size());
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
    valid = error == std::errc() && end == digits.end();
  }
  internal::check(valid, "device must be 'cpu', 'cuda' or 'cuda:N', got '", name, "'");
  *this = Device(DeviceType::kCUDA, index);
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : "cuda:" + std::to_string(device.index());
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

}  // namespace tessera
