#include "tessera/examples/resnet/command.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <format>
#include <fstream>
#include <ostream>
#include <stdexcept>
#include <string_view>

#include "tessera/examples/alignment/png_file.h"
#include "tessera/examples/resnet/checkpoint.h"
#include "tessera/examples/resnet/preprocess.h"
#include "tessera/ops/softmax.h"
#include "tessera/ops/topk.h"

namespace resnet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsage = R"(Usage: classify WEIGHTS IMAGE.png... [--labels FILE]

Prints the five most likely classes of each picture. WEIGHTS is a ResNet-18 with timm's names, such
as timm/resnet18.a1_in1k on Hugging Face: a safetensors file, or a folder with model.safetensors.
The config.json beside it says how pictures are resized and normalised.

  --labels FILE  The names of the classes, one on each line.
  --help         Prints this text.
)";

constexpr std::int64_t kClassesShown = 5;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Request {
  std::string weights;
  std::vector<std::string> images;
  std::string labels;
  bool help = false;
};

Request parse(const std::vector<std::string>& arguments) {
  constexpr std::string_view kLabelsAre = "--labels=";
  Request request;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "--help" || argument == "-h") {
      request.help = true;
      return request;
    }
    if (argument == "--labels" || argument.starts_with(kLabelsAre)) {
      request.labels = argument != "--labels"   ? argument.substr(kLabelsAre.size())
                       : ++i < arguments.size() ? arguments[i]
                                                : "";
      if (request.labels.empty()) throw UsageError("--labels needs a file name");
    } else if (argument.starts_with('-')) {
      throw UsageError("unknown option " + argument);
    } else if (request.weights.empty()) {
      request.weights = argument;
    } else {
      request.images.push_back(argument);
    }
  }
  if (request.images.empty()) throw UsageError("expected weights and at least one picture");
  return request;
}

std::vector<std::string> read_labels(const fs::path& path) {
  std::ifstream file(path);
  if (!file || is_directory(path)) throw std::runtime_error("cannot read " + path.string());
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    labels.push_back(line);
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) throw std::runtime_error(path.string() + " has no labels");
  return labels;
}

// A line for each of the likeliest classes.
std::string ranking(const Tensor& logits, const std::vector<std::string>& labels) {
  const auto [values, indices] = topk(softmax(logits, 1), std::min(kClassesShown, logits.size(1)));
  const auto chances = values.to_vector<double>();
  const auto classes = indices.to_vector<std::int64_t>();
  if (std::isnan(chances[0]))
    throw std::runtime_error("the weights give scores that are not finite");
  std::string text;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    text += std::format("{:8.2f}%  class {}{}\n", 100 * chances[i], classes[i],
                        labels.empty() ? "" : "  " + labels[classes[i]]);
  }
  return text;
}

// A picture that cannot be read does not stop the others. Returns whether there was none.
bool classify(const Request& request, const fs::path& folder, std::ostream& out,
              std::ostream& errors) {
  const Checkpoint checkpoint = load_checkpoint(folder / request.weights);
  if (!checkpoint.config) {
    errors << "classify: warning: there is no config.json beside the weights, so pictures get "
              "ImageNet's usual size and normalisation\n";
  }
  const Config config = checkpoint.config.value_or(Config());
  const std::vector<std::string> labels =
      request.labels.empty() ? config.label_names : read_labels(folder / request.labels);
  const std::int64_t classes = checkpoint.model.fc.bias.numel();
  if (!labels.empty() && std::ssize(labels) != classes) {
    throw std::runtime_error(std::format("{} has {} labels, but the weights have {} classes",
                                         request.labels.empty() ? "config.json" : request.labels,
                                         labels.size(), classes));
  }

  const tessera::NoGradGuard no_grad;
  bool all_were_read = true;
  for (const std::string& image : request.images) {
    Tensor pixels;
    try {
      pixels = alignment::read_png_rgb(folder / image);
    } catch (const std::runtime_error& error) {
      errors << "classify: " << error.what() << "\n";
      all_were_read = false;
      continue;
    }
    const std::string lines = ranking(checkpoint.model.forward(preprocess(pixels, config)), labels);
    out << image << "\n" << lines << std::flush;
  }
  return all_were_read;
}

}  // namespace

int run_command(const std::vector<std::string>& arguments, const fs::path& folder,
                std::ostream& out, std::ostream& errors) {
  try {
    const Request request = parse(arguments);
    if (!request.help) return classify(request, folder, out, errors) ? 0 : 1;
    out << kUsage;
    return 0;
  } catch (const UsageError& error) {
    errors << "classify: " << error.what() << "\n\n" << kUsage;
    return 2;
  } catch (const std::exception& error) {
    errors << "classify: " << error.what() << "\n";
    return 1;
  }
}

}  // namespace resnet
