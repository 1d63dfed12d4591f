// Usage: check_objects LIST
//
// Runs a test for each line of LIST, which is an instruction set and the path of an object file.

#include <fstream>
#include <string>
#include <utility>

#include "gtest/gtest.h"

#include "tessera/tests/isa/object_file.h"

namespace tessera::isa_test {
namespace {

class ObjectTest : public ::testing::Test {
 public:
  ObjectTest(std::string isa, std::string path) : isa_(std::move(isa)), path_(std::move(path)) {}

 private:
  void TestBody() override {
    for (const std::string& leak : find_leaks(path_, isa_)) {
      ADD_FAILURE() << path_ << " defines " << leak << "\nMake it local, always inlined or part of "
                    << "namespace TESSERA_ISA: see core/internal/isa.h.";
    }
  }

  std::string isa_;
  std::string path_;
};

}  // namespace
}  // namespace tessera::isa_test

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  std::ifstream list(argc == 2 ? argv[1] : "");
  if (!list) return 2;
  for (std::string isa, path; list >> isa >> path;) {
    ::testing::RegisterTest(
        isa.c_str(), path.c_str(), nullptr, nullptr, __FILE__, __LINE__,
        [=]() -> ::testing::Test* { return new tessera::isa_test::ObjectTest(isa, path); });
  }
  return RUN_ALL_TESTS();
}
