#include "tessera/tests/isa/object_file.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "gtest/gtest.h"

namespace tessera::isa_test {
namespace {

TEST(FindLeaks, NamesEachLeakAndNothingElse) {
  const char* const object = std::getenv("LEAKY_OBJECT");
  ASSERT_NE(object, nullptr);
  std::vector<std::string> leaks = find_leaks(object, "Avx2");
  std::sort(leaks.begin(), leaks.end());
  const std::vector<std::string> expected = {
      "a static initialiser",
      "int tessera::isa_test::kernel<tessera::isa_test::Avx512>(tessera::isa_test::Avx512, int)",
      "tessera::isa_test::plain_function(int)",
      "tessera::isa_test::shared_inline(int)",
  };
  EXPECT_EQ(leaks, expected);
}

TEST(FindLeaks, RefusesWhatIsNoObjectFile) {
  EXPECT_THROW(find_leaks("missing.o", "Avx2"), std::runtime_error);
}

}  // namespace
}  // namespace tessera::isa_test
