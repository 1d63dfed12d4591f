#include "tessera/examples/bert/command.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <format>
#include <ostream>
#include <stdexcept>

#include "tessera/core/generator.h"
#include "tessera/core/io/npy.h"
#include "tessera/examples/bert/checkpoint.h"
#include "tessera/examples/bert/request.h"
#include "tessera/ops/normalize.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/softmax.h"

namespace bert {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr auto kBetweenReports = std::chrono::seconds(2);

// Called before the work, so that none is lost to a wrong path.
void check_writable(const fs::path& folder) {
  if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0) {
    throw std::runtime_error(folder.string() + " is no folder that can be written to");
  }
}

void save_rows(const fs::path& path, const Tensor& rows, std::ostream& out) {
  tessera::io::save_npy(path, rows);
  out << "Wrote " << path.string() << ": " << to_string(rows.sizes()) << "\n";
}

void run_embed(const Request& request, std::ostream& out) {
  const Model model = load_model(request.model);
  const std::vector<Sequence> sequences = read_sequences(request.ids, model.config);
  Tensor rows = embed(model, sequences, request.pooling, request.recipe.batch_size);
  if (request.normalize) rows = normalize(rows);
  if (!request.output.empty()) return save_rows(request.output, rows, out);
  for (std::int64_t i = 0; i < rows.size(0); ++i) {
    const char* separator = "";
    for (const float x : select(rows, 0, i).to_vector<float>()) {
      out << separator << std::format("{}", x);
      separator = " ";
    }
    out << "\n";
  }
}

void run_classify(const Request& request, std::ostream& out) {
  const Classifier classifier = load_classifier(request.model);
  const std::vector<Sequence> sequences = read_sequences(request.ids, classifier.model.config);
  const Tensor logits = classify(classifier, sequences, request.recipe.batch_size);
  if (!request.output.empty()) return save_rows(request.output, logits, out);
  // A head with one output gives a score, which a softmax would turn into 1.
  const Tensor probabilities = logits.size(1) == 1 ? sigmoid(logits) : softmax(logits, 1);
  for (std::int64_t i = 0; i < logits.size(0); ++i) {
    const std::vector<float> row = select(probabilities, 0, i).to_vector<float>();
    const auto best = std::ranges::max_element(row);
    out << std::format("{} {:.4f}\n", best - row.begin(), *best);
  }
}

void run_fine_tune(const Request& request, std::ostream& out) {
  tessera::manual_seed(request.seed);
  const std::vector<std::int64_t> labels = read_labels(request.labels);
  const auto [least, most] = std::ranges::minmax(labels);
  if (least == most)
    throw std::runtime_error(request.labels.string() + ": there is only one class");
  Classifier classifier(load_model(request.model), most + 1);
  const std::vector<Sequence> sequences = read_sequences(request.ids, classifier.model.config);
  fs::path existing = fs::absolute(request.output);
  while (!fs::exists(existing)) existing = existing.parent_path();
  check_writable(existing);

  const Clock::time_point start = Clock::now();
  Clock::time_point reported;
  fine_tune(classifier, sequences, labels, request.recipe, [&](const Progress& at) {
    const Clock::time_point now = Clock::now();
    const bool is_first = at.epoch == 1 && at.batch == 1;
    if (!is_first && at.batch < at.batches && now - reported < kBetweenReports) return;
    reported = now;
    out << std::format("epoch {}/{}  batch {}/{}  loss {:.4f}  accuracy {:.1f}%  {:.1f} s\n",
                       at.epoch, request.recipe.epochs, at.batch, at.batches, at.loss,
                       100 * at.accuracy, std::chrono::duration<double>(now - start).count())
        << std::flush;
  });
  save_classifier(request.output, classifier);
  out << "Wrote " << request.output.string() << ": a classifier with " << most + 1 << " classes\n";
}

}  // namespace

int run_command(const std::vector<std::string>& arguments, const fs::path& folder,
                std::ostream& out, std::ostream& errors) {
  try {
    const Request request = parse_request(arguments, folder);
    if (request.task != Task::kFineTune && !request.output.empty()) {
      check_writable(fs::absolute(request.output).parent_path());
    }
    switch (request.task) {
      case Task::kHelp:
        out << usage();
        break;
      case Task::kEmbed:
        run_embed(request, out);
        break;
      case Task::kFineTune:
        run_fine_tune(request, out);
        break;
      case Task::kClassify:
        run_classify(request, out);
        break;
    }
    if (!out.flush()) throw std::runtime_error("cannot write to the standard output");
    return 0;
  } catch (const UsageError& error) {
    errors << "encode: " << error.what() << "\n\n" << usage();
    return 2;
  } catch (const std::exception& error) {
    out << std::flush;
    errors << "encode: " << error.what() << "\n";
    return 1;
  }
}

}  // namespace bert
