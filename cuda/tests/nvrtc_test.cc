// Every pointwise functor is freestanding: NVRTC, which has no standard headers and needs no GPU,
// compiles each operator's on its own.

#include <nvrtc.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"

namespace tessera {
namespace {

struct Source {
  std::filesystem::path path;
  std::vector<std::string> options;

  friend void PrintTo(const Source& source, std::ostream* stream) { *stream << source.path; }
};

// From the listings of `nvrtc_inputs` (tools/rules/cuda.bzl) that NVRTC_INPUTS names.
std::vector<Source> listed_sources() {
  const char* const listings = std::getenv("NVRTC_INPUTS");
  std::istringstream paths(listings == nullptr ? "" : listings);
  std::vector<Source> sources;
  for (std::string path; paths >> path;) {
    std::ifstream listing(path);
    std::vector<std::string> options;
    for (std::string line; std::getline(listing, line);) {
      if (line.starts_with('-')) {
        options.push_back(line);
      } else {
        sources.push_back({.path = line, .options = options});
      }
    }
  }
  return sources;
}

struct Compilation {
  nvrtcResult result;
  std::string log;
  std::string ptx;
  std::string cubin;
};

Compilation compile(const std::string& text, const std::vector<std::string>& options) {
  nvrtcProgram program = nullptr;
  const char* const replaced = "tessera/cuda/kernels/pointwise.h";
  const char* const replacement = R"(#include "tessera/cuda/tests/functor_probe.h")";
  EXPECT_EQ(nvrtcCreateProgram(&program, text.c_str(), "kernels.cu", 1, &replacement, &replaced),
            NVRTC_SUCCESS);
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());

  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get(program, bytes.data());
    return bytes;
  };
  Compilation compilation = {
      .result = nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data()),
      .log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog),
      .ptx = fetch(nvrtcGetPTXSize, nvrtcGetPTX),
      .cubin = fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN),
  };
  nvrtcDestroyProgram(&program);
  return compilation;
}

int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1))
    ++count;
  return count;
}

class Nvrtc : public testing::TestWithParam<Source> {};

TEST_P(Nvrtc, CompilesToMachineCode) {
  std::ostringstream text;
  text << std::ifstream(GetParam().path).rdbuf();
  const int functions =
      occurrences(text.str(), "__global__") + occurrences(text.str(), "pointwise_kernel<");
  ASSERT_GT(functions, 0);

  const Compilation compilation = compile(text.str(), GetParam().options);
  ASSERT_EQ(compilation.result, NVRTC_SUCCESS) << compilation.log;
  EXPECT_STREQ(compilation.log.c_str(), "");
  EXPECT_GE(occurrences(compilation.ptx, "st.global") +
                occurrences(compilation.ptx, "st.volatile.global"),
            functions);
  EXPECT_TRUE(compilation.cubin.starts_with("\177ELF"));
}

INSTANTIATE_TEST_SUITE_P(Sources, Nvrtc, testing::ValuesIn(listed_sources()),
                         [](const auto& test) { return test.param.path.stem().stem().string(); });

// A fused kernel may include any of them, so no two may define one name.
TEST(Functors, CompileTogether) {
  const std::vector<Source> sources = listed_sources();
  ASSERT_FALSE(sources.empty());
  std::string includes;
  for (const Source& source : sources) {
    std::ifstream file(source.path);
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with(R"(#include "tessera/ops/)")) includes += line + "\n";
    }
  }
  ASSERT_FALSE(includes.empty());
  const Compilation compilation = compile(includes, sources.back().options);
  EXPECT_EQ(compilation.result, NVRTC_SUCCESS) << compilation.log;
}

// Otherwise the tests above would not show that the functors are freestanding.
TEST(NvrtcOptions, OfferNoStandardHeaders) {
  const std::vector<Source> sources = listed_sources();
  ASSERT_FALSE(sources.empty());
  EXPECT_EQ(compile("#include <cstdint>", sources.back().options).result, NVRTC_ERROR_COMPILATION);
}

}  // namespace
}  // namespace tessera
