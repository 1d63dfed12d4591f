// Seeded mutations of valid files. A crash, a hang or any exception but an Error fails the test.

#include <string>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

#include "tessera/tests/harness/text_mutator.h"
#include "tessera/tests/io/file_bytes.h"
#include "tessera/tests/io/fuzz_target.h"

namespace tessera::harness {
namespace {

class Fuzz : public ::testing::Test {
 protected:
  // Mutates the header under a length that fits it, and the file as a whole. Returns how many of
  // the results were accepted.
  template <typename Wrap>
  int accepted_mutations(const std::string& header, const Wrap& wrap) {
    int accepted = 0;
    for (int run = fuzz_runs(kDefaultRuns); run > 0; --run) {
      accepted += feed_readers(run % 4 == 0 ? mutator_.mutated(wrap(header))
                                            : wrap(mutator_.mutated(header)));
    }
    return accepted;
  }

 private:
  static constexpr int kDefaultRuns = 10'000;

  TextMutator mutator_{absl::StrSplit(
      R"(0 -1 1e9 4294967296 9223372036854775807 18446744073709551615 [ ] { } ( ) , : " ' null True )"
      R"(U64 >u4 [[]] \u0000 "__metadata__" "shape" {})",
      ' ')};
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
