// What the config.json of a timm checkpoint says about its input and its classes.

#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace resnet {

enum class Interpolation : std::uint8_t { kBilinear, kBicubic };

// The defaults are the usual ones for ImageNet.
struct Config {
  std::int64_t side = 224;  // of the square that the network sees
  double crop_pct = 0.875;  // that square's share of a picture's shorter side
  Interpolation interpolation = Interpolation::kBilinear;
  std::array<double, 3> mean = {0.485, 0.456, 0.406};
  std::array<double, 3> deviation = {0.229, 0.224, 0.225};
  std::vector<std::string> label_names;  // may be empty
};

// Throws std::runtime_error with the path and the cause.
Config read_config(const std::filesystem::path& path);

}  // namespace resnet
