// A program with //jit holds the operators that it names, and no others. This one reads its own
// symbols.

#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

#include "tessera/jit/compile.h"
#include "tessera/ops/mul.h"

namespace tessera {
namespace {

// A mangled name is its length and then its letters.
std::set<std::string> linked_functors() {
  constexpr std::string_view kNamespace = "7functor";
  std::ifstream file("/proc/self/exe", std::ios::binary);
  const std::string program(std::istreambuf_iterator<char>(file), {});
  std::set<std::string> names;
  for (std::size_t at = 0; (at = program.find(kNamespace, at)) != std::string::npos;) {
    at += kNamespace.size();
    char* name = nullptr;
    const std::size_t length = std::strtoul(&program[at], &name, 10);
    if (length > 0) names.emplace(name, length);
  }
  return names;
}

TEST(Linking, CompileBringsNoPointwiseOperatorButTheEngines) {
  const auto square = jit::compile([](const Tensor& x) { return x * x; }, {.strict = true});
  const Tensor x = tensor(3.F).requires_grad_();
  square(x).backward();
  EXPECT_EQ(x.grad().item<float>(), 6);
  EXPECT_EQ(linked_functors(), std::set<std::string>({"Add", "Mul"}));
}

}  // namespace
}  // namespace tessera
