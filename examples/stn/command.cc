#include "tessera/examples/stn/command.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <format>
#include <ostream>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "tessera/examples/stn/trainer.h"
#include "tessera/nn/parallel/collectives.h"

namespace stn {
namespace {

namespace fs = std::filesystem;
namespace parallel = tessera::parallel;

constexpr std::string_view kUsage = R"(Usage: spatial_transformer [OPTION]...

Trains a spatial transformer network to tell distorted figures apart. The run is saved after each
epoch, and the same command resumes it. Under mpirun, the ranks share each batch.

  --checkpoint FILE  Where the run is kept. By default, spatial_transformer.safetensors.
  --epochs N         The length of the whole run. By default, 12.
  --seed N           For the first weights and the data. By default, 0.
  --stop-after N     Stops after N more epochs.
  --help             Prints this text.
)";

constexpr std::int64_t kLargestNumber = 1'000'000'000;
constexpr std::int64_t kTestSamples = 1000;
constexpr std::uint64_t kTestSeed = kLargestNumber + 1;  // that of no run

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Request {
  Recipe recipe;
  std::string checkpoint = "spatial_transformer.safetensors";
  std::int64_t stop_after = kLargestNumber;
  bool help = false;
};

std::int64_t number(const std::string& option, const std::string& text, std::int64_t least) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < least || value > kLargestNumber) {
    throw UsageError(std::format("{} must be an integer from {} to {}, got '{}'", option, least,
                                 kLargestNumber, text));
  }
  return value;
}

Request parse(const std::vector<std::string>& arguments) {
  Request request;
  for (std::size_t i = 0; i < arguments.size() && !request.help; ++i) {
    const std::size_t equals = arguments[i].find('=');
    const std::string option = arguments[i].substr(0, equals);
    const auto value = [&]() -> std::string {
      if (equals != std::string::npos) return arguments[i].substr(equals + 1);
      return ++i < arguments.size() ? arguments[i] : "";
    };
    if (option == "--help" || option == "-h") {
      request.help = true;
    } else if (option == "--checkpoint") {
      request.checkpoint = value();
    } else if (option == "--epochs") {
      request.recipe.epochs = number(option, value(), 1);
    } else if (option == "--seed") {
      request.recipe.seed = number(option, value(), 0);
    } else if (option == "--stop-after") {
      request.stop_after = number(option, value(), 1);
    } else {
      throw UsageError("unknown option " + option);
    }
  }
  if (request.checkpoint.empty()) throw UsageError("--checkpoint needs a file name");
  return request;
}

// Images [N, 1, side, side] next to each other, in cells of kImageSide by kImageSide / 2 letters.
void print_images(const Tensor& images, std::ostream& out) {
  constexpr std::string_view kShades = " .:+#";
  const std::int64_t side = images.size(3);
  const std::vector<float> pixels = images.to_vector<float>();
  for (std::int64_t row = 0; row < kImageSide; row += 2) {
    for (std::int64_t i = 0; i < images.size(0); ++i) {
      out << '|';
      for (std::int64_t column = 0; column < kImageSide; ++column) {
        const float ink =
            pixels[(i * side + row * side / kImageSide) * side + column * side / kImageSide];
        out << kShades[ink > 0 ? static_cast<std::size_t>(std::min(ink, 0.99F) * kShades.size())
                               : 0];
      }
    }
    out << "|\n";
  }
}

// Ranks on machines that share no file system might otherwise resume from different runs.
void check_same_epoch(const Trainer& trainer, const fs::path& checkpoint) {
  const Tensor epoch = tessera::tensor(trainer.epoch());
  const auto first = parallel::broadcast(epoch).item<std::int64_t>();
  if (first == trainer.epoch()) return;
  throw std::runtime_error(std::format(
      "all ranks must see the same checkpoint, but {} has {} epochs for rank 0 and {} for rank {}",
      checkpoint.string(), first, trainer.epoch(), parallel::rank()));
}

void train(const Request& request, const fs::path& checkpoint, std::ostream& out) {
  Trainer trainer(request.recipe);
  if (exists(checkpoint)) {
    try {
      trainer.load(checkpoint);
    } catch (const std::exception& error) {
      throw std::runtime_error(
          std::format("cannot resume: {}\nTo start a new run, name another file with --checkpoint.",
                      error.what()));
    }
    out << "Resumed " << checkpoint.string() << " after epoch " << trainer.epoch() << ".\n";
  }
  check_same_epoch(trainer, checkpoint);

  const Samples test = draw_samples(kTestSamples, tessera::Generator(kTestSeed));
  const auto start = std::chrono::steady_clock::now();
  if (!trainer.is_done())
    out << "    epoch  learning rate    loss  test accuracy     time\n" << std::flush;
  for (std::int64_t i = 0; i < request.stop_after && !trainer.is_done(); ++i) {
    const double loss = trainer.train_epoch();
    trainer.save(checkpoint);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    out << std::format("{:>9} {:14.5f} {:7.4f} {:13.1f}% {:6.1f} s\n",
                       std::format("{}/{}", trainer.epoch(), request.recipe.epochs),
                       trainer.learning_rate(), loss, 100 * accuracy(trainer.model(), test),
                       time.count())
        << std::flush;
  }
  if (!trainer.is_done()) {
    out << "Stopped. The same command resumes from " << checkpoint.string() << ".\n";
    return;
  }

  const Tensor images = draw_samples(3, tessera::Generator(kTestSeed)).images;
  out << "\nThree test images:\n";
  print_images(images, out);
  out << "What the classifier sees of them:\n";
  print_images(trainer.model().view(images), out);
  out << std::format("\nThe run in {} is complete, with a test accuracy of {:.1f}%.\n",
                     checkpoint.string(), 100 * accuracy(trainer.model(), test));
}

}  // namespace

int run_command(const std::vector<std::string>& arguments, const fs::path& folder,
                std::ostream& out, std::ostream& errors) {
  try {
    const Request request = parse(arguments);
    if (request.help) {
      out << kUsage;
    } else {
      std::ostream nowhere(nullptr);
      train(request, folder / request.checkpoint, parallel::rank() == 0 ? out : nowhere);
    }
    return 0;
  } catch (const UsageError& error) {
    errors << "spatial_transformer: " << error.what() << "\n\n" << kUsage;
    return 2;
  } catch (const std::exception& error) {
    out << std::flush;
    errors << "spatial_transformer: " << error.what() << "\n";
    return 1;
  }
}

}  // namespace stn
