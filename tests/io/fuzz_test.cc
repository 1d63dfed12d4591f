// Seeded mutations of valid files. A crash, a hang or any exception but an Error fails the test.

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/tests/io/file_bytes.h"
#include "tessera/tests/io/fuzz_target.h"

namespace tessera::harness {
namespace {

class Fuzz : public ::testing::Test {
 protected:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string mutated(std::string text) {
    const std::vector<std::string> tokens = {"0",
                                             "-1",
                                             "1e9",
                                             "4294967296",
                                             "9223372036854775807",
                                             "18446744073709551615",
                                             "[",
                                             "]",
                                             "{",
                                             "}",
                                             "(",
                                             ")",
                                             ",",
                                             ":",
                                             "\"",
                                             "'",
                                             "null",
                                             "True",
                                             "U64",
                                             ">u4",
                                             "[[]]",
                                             "\\u0000",
                                             "\"__metadata__\"",
                                             "\"shape\"",
                                             "{}"};
    for (std::size_t edits = 1 + below(3); edits > 0 && !text.empty(); --edits) {
      const std::size_t at = below(text.size());
      const std::size_t kind = below(4);
      if (kind == 0) text[at] = static_cast<char>(below(256));
      if (kind == 1) text.replace(at, below(4), tokens[below(tokens.size())]);
      if (kind == 2) text.erase(at, below(8));
      if (kind == 3) text.insert(at, text.substr(below(text.size()), below(24)));
    }
    return text;
  }

  // Mutates the header under a length that fits it, and the file as a whole. Returns how many of
  // the results were accepted.
  template <typename Wrap>
  int accepted_mutations(const std::string& header, const Wrap& wrap) {
    const char* const runs = std::getenv("TESSERA_FUZZ_RUNS");
    int accepted = 0;
    for (int run = runs != nullptr ? std::stoi(runs) : kDefaultRuns; run > 0; --run) {
      accepted += feed_readers(run % 4 == 0 ? mutated(wrap(header)) : wrap(mutated(header)));
    }
    return accepted;
  }

 private:
  static constexpr int kDefaultRuns = 10'000;

  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat
};

TEST_F(Fuzz, Safetensors) {
  const std::string header =
      R"({"__metadata__":{"a":"b"},"x":{"dtype":"U16","shape":[2,3],"data_offsets":[0,12]},)"
      R"("y":{"dtype":"F32","shape":[0,7],"data_offsets":[12,12]}})";
  const auto wrap = [](const std::string& text) {
    return safetensors_bytes(text, std::string(12, 'x'));
  };
  ASSERT_EQ(feed_readers(wrap(header)), 1);
  EXPECT_GT(accepted_mutations(header, wrap), 0);
}

TEST_F(Fuzz, Index) {
  const std::string index = R"({"metadata":{"total_size":4,"x":"a.safetensors"},"weight_map":{}})";
  ASSERT_EQ(feed_readers(index), 1);
  EXPECT_GT(accepted_mutations(index, [](const std::string& text) { return text; }), 0);
}

TEST_F(Fuzz, Npy) {
  const std::string header = "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }\n";
  const auto wrap = [](const std::string& text) { return npy_bytes(text, std::string(12, 'x')); };
  ASSERT_EQ(feed_readers(wrap(header)), 1);
  EXPECT_GT(accepted_mutations(header, wrap), 0);
}

}  // namespace
}  // namespace tessera::harness
