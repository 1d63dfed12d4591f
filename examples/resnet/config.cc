#include "tessera/examples/resnet/config.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "nlohmann/json.hpp"

namespace resnet {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kLargestSide = 4096;

// The setting `name`, or null if it is left out. Throws unless `is_valid` accepts it.
const Json* setting(const Json& json, const char* name, std::string_view expected,
                    bool (*is_valid)(const Json&)) {
  const auto found = json.find(name);
  if (found == json.end() || found->is_null()) return nullptr;
  if (is_valid(*found)) return &*found;
  const bool is_flat = found->size() <= 4 &&
                       std::all_of(found->begin(), found->end(), std::mem_fn(&Json::is_primitive));
  throw std::runtime_error(std::format("{} must be {}, got {}", name, expected,
                                       is_flat ? found->dump() : "a larger structure"));
}

bool is_within(const Json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

bool are_three_within(const Json& values, double least, double most) {
  return values.is_array() && values.size() == 3 && is_within(values[0], least, most) &&
         is_within(values[1], least, most) && is_within(values[2], least, most);
}

void read_preprocessing(const Json& json, Config& config) {
  setting(json, "crop_mode", "\"center\"", [](const Json& x) { return x == "center"; });
  if (const Json* size =
          setting(json, "input_size", std::format("[3, n, n] with n up to {}", kLargestSide),
                  [](const Json& x) {
                    return are_three_within(x, 1, kLargestSide) && x[0] == 3 && x[1] == x[2];
                  })) {
    config.side = size->back().get<std::int64_t>();
  }
  if (const Json* share = setting(json, "crop_pct", "from 0.25 to 1",
                                  [](const Json& x) { return is_within(x, 0.25, 1); })) {
    config.crop_pct = share->get<double>();
  }
  if (const Json* mode = setting(json, "interpolation", "bilinear or bicubic",
                                 [](const Json& x) { return x == "bilinear" || x == "bicubic"; })) {
    config.interpolation = *mode == "bicubic" ? Interpolation::kBicubic : Interpolation::kBilinear;
  }
  if (const Json* mean = setting(json, "mean", "three numbers from 0 to 1",
                                 [](const Json& x) { return are_three_within(x, 0, 1); })) {
    mean->get_to(config.mean);
  }
  if (const Json* deviation =
          setting(json, "std", "three numbers from 0.001 to 1",
                  [](const Json& x) { return are_three_within(x, 0.001, 1); })) {
    deviation->get_to(config.deviation);
  }
}

Config from_json(const Json& json) {
  if (!json.is_object()) throw std::runtime_error("expected a JSON object");
  setting(json, "architecture", "\"resnet18\"", [](const Json& x) { return x == "resnet18"; });
  Config config;
  // Older files have these settings at the top.
  const Json* const nested =
      setting(json, "pretrained_cfg", "an object", [](const Json& x) { return x.is_object(); });
  read_preprocessing(nested ? *nested : json, config);
  if (const Json* names = setting(json, "label_names", "a list of strings", [](const Json& x) {
        return x.is_array() && std::all_of(x.begin(), x.end(), std::mem_fn(&Json::is_string));
      })) {
    names->get_to(config.label_names);
  }
  return config;
}

}  // namespace

Config read_config(const std::filesystem::path& path) try {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) throw std::runtime_error("cannot be read");
  return from_json(Json::parse(file));
} catch (const Json::parse_error& error) {
  throw std::runtime_error(
      std::format("{}: is not valid JSON at byte {}", path.string(), error.byte));
} catch (const std::exception& error) {
  throw std::runtime_error(path.string() + ": " + error.what());
}

}  // namespace resnet
