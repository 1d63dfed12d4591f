#include "tessera/examples/bert/sequences.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "tessera/core/io/npy.h"
#include "tessera/ops/full.h"
#include "tessera/ops/zeros.h"

namespace bert {
namespace {

namespace fs = std::filesystem;
using std::to_string;
using tessera::DType;
using tessera::Tensor;

// Beyond this, a label is more likely a mistake than a class.
constexpr std::int64_t kMaxClasses = 100'000;

struct Row {
  std::string place;  // as in "line 3"
  Sequence numbers;
};

[[noreturn]] void fail(const fs::path& path, const std::string& problem) {
  throw std::runtime_error(path.string() + ": " + problem);
}

// The start of a word, without what would upset a terminal.
std::string shown(std::string_view word) {
  std::string text(word.substr(0, 24));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + text + (text.size() < word.size() ? "...\"" : "\"");
}

Row parse_line(const fs::path& path, std::string_view line, std::int64_t number) {
  constexpr std::string_view kSeparators = " \t\r,[]";
  Row row = {.place = "line " + to_string(number), .numbers = {}};
  for (std::size_t at = 0;
       (at = line.find_first_not_of(kSeparators, at)) != std::string_view::npos;) {
    const std::string_view word = line.substr(at, line.find_first_of(kSeparators, at) - at);
    const auto [stop, error] =
        std::from_chars(word.data(), word.data() + word.size(), row.numbers.emplace_back());
    if (error != std::errc() || stop != word.data() + word.size()) {
      fail(path, row.place + ": expected an integer, got " + shown(word));
    }
    at += word.size();
  }
  return row;
}

std::vector<Row> text_rows(const fs::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  if (!file || fs::is_directory(path)) fail(path, "cannot be read");
  std::vector<Row> rows;
  std::string line;
  for (std::int64_t number = 1; std::getline(file, line); ++number) {
    if (number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      fail(path, "is in UTF-16; save it as UTF-8");
    }
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    Row row = parse_line(path, line, number);
    if (!row.numbers.empty()) rows.push_back(std::move(row));
  }
  if (file.bad()) fail(path, "cannot be read");
  return rows;
}

enum class Vector : std::uint8_t { kIsRow, kIsColumn };

std::vector<Row> array_rows(const fs::path& path, Vector vector) {
  const Tensor array = tessera::io::load_npy(path);
  if (array.is_floating_point() || array.dtype() == DType::kBool || array.dim() < 1 ||
      array.dim() > 2) {
    fail(path, "expected integers in 1 or 2 dimensions, got " +
                   std::string(to_string(array.dtype())) + " " + to_string(array.sizes()));
  }
  const Sequence all = array.to_vector<std::int64_t>();
  const std::int64_t width = array.dim() == 1 && vector == Vector::kIsColumn ? 1 : array.size(-1);
  std::vector<Row> rows;
  for (auto at = all.begin(); at != all.end(); at += width) {
    rows.push_back({.place = "row " + to_string(rows.size()), .numbers = {at, at + width}});
  }
  return rows;
}

std::vector<Row> read_rows(const fs::path& path, Vector vector) {
  std::vector<Row> rows = path.extension() == ".npy" ? array_rows(path, vector) : text_rows(path);
  if (rows.empty()) fail(path, "holds no numbers");
  return rows;
}

void check_range(const fs::path& path, const Row& row, const std::string& what, std::int64_t end) {
  for (const std::int64_t number : row.numbers) {
    if (number < 0 || number >= end) {
      fail(path, row.place + ": " + what + " must be from 0 to " + to_string(end - 1) + ", got " +
                     to_string(number));
    }
  }
}

}  // namespace

std::vector<Sequence> read_sequences(const fs::path& path, const Config& config) {
  std::vector<Sequence> sequences;
  for (Row& row : read_rows(path, Vector::kIsRow)) {
    check_range(path, row, "a token id", config.vocab_size);
    Sequence& ids = row.numbers;
    while (!ids.empty() && ids.back() == config.pad_token_id) ids.pop_back();
    if (ids.empty()) fail(path, row.place + ": there is only padding");
    if (std::ssize(ids) > config.max_position_embeddings) {
      fail(path, row.place + ": the model takes at most " +
                     to_string(config.max_position_embeddings) + " tokens, got " +
                     to_string(ids.size()));
    }
    sequences.push_back(std::move(ids));
  }
  return sequences;
}

std::vector<std::int64_t> read_labels(const fs::path& path) {
  std::vector<std::int64_t> labels;
  for (const Row& row : read_rows(path, Vector::kIsColumn)) {
    if (row.numbers.size() != 1) {
      fail(path, row.place + ": expected one label, got " + to_string(row.numbers.size()));
    }
    check_range(path, row, "a label", kMaxClasses);
    labels.push_back(row.numbers[0]);
  }
  return labels;
}

Padded pad(std::span<const Sequence> sequences, std::span<const std::int64_t> positions,
           const Config& config) {
  const std::int64_t batch = std::ssize(positions);
  std::int64_t length = 0;
  for (const std::int64_t i : positions) length = std::max(length, std::ssize(sequences[i]));
  const std::int64_t padding = config.pad_token_id.value_or(0);
  Padded padded = {.ids = tessera::full({batch, length}, padding, {.dtype = DType::kInt64}),
                   .mask = tessera::zeros({batch, length}, {.dtype = DType::kBool})};
  for (std::int64_t row = 0; row < batch; ++row) {
    const Sequence& ids = sequences[positions[row]];
    std::ranges::copy(ids, padded.ids.data<std::int64_t>() + row * length);
    std::fill_n(padded.mask.data<bool>() + row * length, ids.size(), true);
  }
  // Padding may also come first, or in between.
  for (std::int64_t i = 0; i < batch * length; ++i) {
    if (padded.ids.data<std::int64_t>()[i] == config.pad_token_id)
      padded.mask.data<bool>()[i] = false;
  }
  return padded;
}

}  // namespace bert
