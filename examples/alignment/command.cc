#include "tessera/examples/alignment/command.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <format>
#include <functional>
#include <future>
#include <numbers>
#include <ostream>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "tessera/examples/alignment/before_and_after.h"
#include "tessera/examples/alignment/drawn_pair.h"
#include "tessera/examples/alignment/png_file.h"
#include "tessera/examples/alignment/registration.h"

namespace alignment {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsage = R"(Usage: align [fixed.png moving.png] [--output aligned.png]

Finds the affine transform between two pictures of one scene, and prints it. They may differ in
size, rotation, scale and brightness. Without pictures, draws a pair and checks the result against
the transform that it used.

  --output FILE  Where the before-and-after picture goes. By default, aligned.png.
  --help         Prints this text.
)";

constexpr std::int64_t kMinSide = 8;
constexpr double kPromisedError = 0.1;  // in pixels, for the drawn pair

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Request {
  std::vector<fs::path> inputs;
  fs::path output;
  bool help = false;
};

Request parse(const std::vector<std::string>& arguments, const fs::path& folder) {
  constexpr std::string_view kOutputIs = "--output=";
  Request request;
  std::string output = "aligned.png";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "--help" || argument == "-h") {
      return {.inputs = {}, .output = {}, .help = true};
    }
    if (argument == "--output") {
      output = ++i < arguments.size() ? arguments[i] : "";
    } else if (argument.starts_with(kOutputIs)) {
      output = argument.substr(kOutputIs.size());
    } else if (argument.starts_with('-')) {
      throw UsageError("unknown option " + argument);
    } else {
      request.inputs.push_back(folder / argument);
    }
  }
  if (output.empty()) throw UsageError("--output needs a file name");
  request.output = folder / output;
  if (!request.inputs.empty() && request.inputs.size() != 2) {
    throw UsageError("expected two pictures or none, got " + std::to_string(request.inputs.size()));
  }
  for (const fs::path& input : request.inputs) {
    if (std::error_code missing; fs::equivalent(input, request.output, missing)) {
      throw UsageError("the output would replace " + input.string() +
                       "; name another with --output");
    }
  }
  return request;
}

std::string to_string(Size size) { return std::format("{} x {}", size.width, size.height); }

Image load(const fs::path& path) {
  Image image = read_png(path);
  if (std::min(image.size().width, image.size().height) < kMinSide) {
    throw std::runtime_error(std::format("{} is too small to align: {} pixels, less than {} across",
                                         path.string(), to_string(image.size()), kMinSide));
  }
  const float* const first = image.brightness.data<float>();
  const float* const end = first + image.brightness.numel();
  if (std::adjacent_find(first, end, std::not_equal_to()) == end) {
    throw std::runtime_error(path.string() + " is blank, so there is nothing to align");
  }
  return image;
}

void print_transform(const Affine& t, std::ostream& out) {
  const double degrees = std::atan2(t.yx - t.xy, t.xx + t.yy) * 180 / std::numbers::pi;
  out << std::format("  x' = {:9.6f} x {:+9.6f} y {:+10.3f}\n", t.xx, t.xy, t.x0)
      << std::format("  y' = {:9.6f} x {:+9.6f} y {:+10.3f}\n", t.yx, t.yy, t.y0)
      << std::format("  rotation {:.2f} degrees clockwise, scale {:.4f}\n", degrees,
                     std::sqrt(std::abs(t.determinant())));
}

// Returns the transform in pixel coordinates.
Affine align(const Image& fixed, const Image& moving, const fs::path& output, std::ostream& out,
             std::ostream& errors) {
  const auto start = std::chrono::steady_clock::now();
  const auto milliseconds = [&] {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  };
  out << "Aligning " << to_string(moving.size()) << " pixels to " << to_string(fixed.size())
      << ".\n\n"
      << "   resolution  candidates  correlation  overlap      time\n"
      << std::flush;
  const Registration found =
      register_images(fixed, moving, [&](int count, const Registration& best) {
        out << std::format("{:>13} {:11} {:12.3f} {:7.0f}% {:6.0f} ms\n",
                           to_string(best.resolution), count, best.correlation, 100 * best.overlap,
                           milliseconds())
            << std::flush;
      });

  const Affine transform = in_pixels(found.transform, fixed.size(), moving.size());
  out << std::format("\nFound in {:.0f} ms. ", milliseconds())
      << "Pixel (x, y) of the fixed picture is at (x', y') in the moving one:\n";
  print_transform(transform, out);
  if (!found.is_convincing()) {
    out << std::flush;
    errors << "align: warning: the match is poor; the pictures may not show the same scene\n";
  }
  write_png(output, before_and_after(fixed, moving, found.transform));
  out << "\nWrote " << output.string() << ": before on the left, after on the right.\n";
  return transform;
}

void align_drawn_pair(const fs::path& output, std::ostream& out, std::ostream& errors) {
  out << "No pictures were given, so here is a drawn pair.\n";
  const DrawnPair pair = draw_pair();
  const Affine found = align(pair.fixed, pair.moving, output, out, errors);
  const double error = largest_distance(found, pair.transform, pair.fixed.size());
  out << "\nThe pair was drawn with:\n";
  print_transform(pair.transform, out);
  out << std::format("The largest error anywhere in the picture is {:.3f} pixels.\n", error);
  if (error > kPromisedError) throw std::runtime_error("the known transform was not recovered");
}

}  // namespace

int run_command(const std::vector<std::string>& arguments, const fs::path& folder,
                std::ostream& out, std::ostream& errors) {
  try {
    const Request request = parse(arguments, folder);
    if (request.help) {
      out << kUsage;
    } else if (request.inputs.empty()) {
      align_drawn_pair(request.output, out, errors);
    } else {
      // Decoding takes longer than aligning, so the two files are read at once.
      std::future<Image> moving = std::async(std::launch::async, load, request.inputs[1]);
      const Image fixed = load(request.inputs[0]);
      align(fixed, moving.get(), request.output, out, errors);
    }
    return 0;
  } catch (const UsageError& error) {
    errors << "align: " << error.what() << "\n\n" << kUsage;
    return 2;
  } catch (const std::exception& error) {
    out << std::flush;
    errors << "align: " << error.what() << "\n";
    return 1;
  }
}

}  // namespace alignment
