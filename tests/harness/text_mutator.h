// Seeded damage to text, for the fuzz tests of parsers.

#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace tessera::harness {

// TESSERA_FUZZ_RUNS, if that is set.
inline int fuzz_runs(int usual) {
  const char* const asked = std::getenv("TESSERA_FUZZ_RUNS");
  return asked != nullptr ? std::stoi(asked) : usual;
}

class TextMutator {
 public:
  // `tokens` are the pieces of the grammar that chance would hardly find.
  explicit TextMutator(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {}

  std::string mutated(std::string text) {
    for (std::size_t edits = 1 + below(3); edits > 0 && !text.empty(); --edits) {
      const std::size_t at = below(text.size());
      const std::size_t kind = below(4);
      if (kind == 0) text[at] = static_cast<char>(below(256));
      if (kind == 1) text.replace(at, below(4), tokens_[below(tokens_.size())]);
      if (kind == 2) text.erase(at, below(8));
      if (kind == 3) text.insert(at, text.substr(below(text.size()), below(24)));
    }
    return text;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<std::string> tokens_;
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat
};

}  // namespace tessera::harness
