#include "tessera/examples/bert/request.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <system_error>

namespace bert {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsage =
    R"(Usage: encode MODEL IDS [--pooling mean|cls] [--normalize] [--output FILE.npy]
       encode MODEL IDS --fine-tune LABELS --output FOLDER [--epochs N] [--learning-rate X]
       encode MODEL IDS --classify [--output FILE.npy]

Prints an embedding of each sequence, trains a classifier of sequences, or applies one.
MODEL is a folder with a BERT's config.json and model.safetensors. IDS holds token ids: as text
with one sequence per line, or as a .npy array with one per row.

  --pooling mean|cls  The mean of the tokens' states (the default), or the first token's state.
  --normalize         Scales each embedding to length 1.
  --fine-tune LABELS  Trains with a new head. LABELS has a class for each sequence, from 0 on.
  --epochs N          By default, 3.
  --learning-rate X   At its peak. By default, 5e-5.
  --seed N            For the new head, dropout and shuffling. By default, 0.
  --classify          Prints the class of each sequence, and its probability.
  --output PATH       Where the embeddings, the trained model or the logits go.
  --batch-size N      By default, 32.
  --help              Prints this text.
)";

constexpr std::int64_t kLargestCount = std::numeric_limits<std::int32_t>::max();

// The options that were given and have not been taken yet.
class Options {
 public:
  void add(const std::string& name, const std::string& value) { values_[name] = value; }

  std::optional<std::string> take(const std::string& name) {
    const auto entry = values_.extract(name);
    return entry.empty() ? std::nullopt : std::optional(entry.mapped());
  }

  template <typename T>
  void read(const std::string& name, T& target, T least, T most, const std::string& expected) {
    const std::optional<std::string> text = take(name);
    if (!text) return;
    const char* const end = text->data() + text->size();
    const auto [stop, error] = std::from_chars(text->data(), end, target);
    if (error != std::errc() || stop != end || !(target >= least && target <= most)) {
      throw UsageError(name + " must be " + expected + ", got " + *text);
    }
  }

  void read_count(const std::string& name, std::int64_t& target, std::int64_t least) {
    read(name, target, least, kLargestCount,
         "an integer from " + std::to_string(least) + " to " + std::to_string(kLargestCount));
  }

  void finish(const std::string& task) const {
    if (!values_.empty()) throw UsageError(values_.begin()->first + " does not apply to " + task);
  }

 private:
  std::map<std::string, std::string> values_;
};

// Returns the arguments that are no options.
std::vector<std::string> split(const std::vector<std::string>& arguments, Options& options) {
  const auto with_value = {"--pooling", "--fine-tune", "--epochs",    "--learning-rate",
                           "--seed",    "--output",    "--batch-size"};
  std::vector<std::string> rest;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const std::string name = argument.substr(0, argument.find('='));
    if (argument == "--normalize" || argument == "--classify") {
      options.add(argument, "");
    } else if (std::find(with_value.begin(), with_value.end(), name) != with_value.end()) {
      std::string value;
      if (name != argument) {
        value = argument.substr(name.size() + 1);
      } else if (i + 1 < arguments.size() && !arguments[i + 1].starts_with("--")) {
        value = arguments[++i];
      }
      if (value.empty()) throw UsageError(name + " needs a value");
      options.add(name, value);
    } else if (argument.starts_with('-')) {
      throw UsageError("unknown option " + argument);
    } else {
      rest.push_back(argument);
    }
  }
  return rest;
}

void check_output(const Request& request) {
  if (request.task == Task::kFineTune && request.output.empty()) {
    throw UsageError("--fine-tune needs --output, a folder for the result");
  }
  if (request.task != Task::kFineTune && !request.output.empty() &&
      request.output.extension() != ".npy") {
    throw UsageError("--output must end in .npy, got " + request.output.string());
  }
  for (const fs::path& input : {request.model, request.ids, request.labels}) {
    if (std::error_code missing; fs::equivalent(input, request.output, missing)) {
      throw UsageError("the output would replace " + input.string());
    }
  }
}

}  // namespace

std::string_view usage() { return kUsage; }

Request parse_request(const std::vector<std::string>& arguments, const fs::path& folder) {
  for (const std::string& argument : arguments) {
    if (argument == "--help" || argument == "-h") return {.task = Task::kHelp};
  }
  Options options;
  const std::vector<std::string> paths = split(arguments, options);
  if (paths.size() != 2) throw UsageError("expected a model's folder and a file of token ids");
  Request request = {.model = folder / paths[0], .ids = folder / paths[1]};
  if (const auto output = options.take("--output")) request.output = folder / *output;
  options.read_count("--batch-size", request.recipe.batch_size, 1);

  if (const auto labels = options.take("--fine-tune")) {
    request.task = Task::kFineTune;
    request.labels = folder / *labels;
    options.read_count("--epochs", request.recipe.epochs, 1);
    options.read_count("--seed", request.seed, 0);
    options.read("--learning-rate", request.recipe.learning_rate,
                 std::numeric_limits<double>::min(), 1.0, "above 0 and at most 1");
    options.finish("fine-tuning");
  } else if (options.take("--classify")) {
    request.task = Task::kClassify;
    options.finish("classifying");
  } else {
    const std::string pooling = options.take("--pooling").value_or("mean");
    if (pooling != "mean" && pooling != "cls")
      throw UsageError("--pooling must be mean or cls, got " + pooling);
    request.pooling = pooling == "mean" ? Pooling::kMean : Pooling::kCls;
    request.normalize = options.take("--normalize").has_value();
    options.finish("embedding");
  }
  check_output(request);
  return request;
}

}  // namespace bert
