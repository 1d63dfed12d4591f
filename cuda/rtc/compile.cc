#include "tessera/cuda/rtc/compile.h"

#include <nvrtc.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera::internal {

extern const cuda::SourceFile kStandardLibraryFiles[];

namespace cuda {
namespace {

constexpr const char* kStandardHeaders[] = {"bit",     "cstddef",        "cstdint",
                                            "cstring", "cuda_runtime.h", "type_traits"};

void check_result(nvrtcResult result, const char* call) {
  if (result != NVRTC_SUCCESS) fail(call, " failed: ", nvrtcGetErrorString(result));
}

// The newest that NVRTC knows and the GPU can run.
int architecture_for(int capability) {
  int count = 0;
  check_result(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check_result(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  std::erase_if(known, [&](int architecture) { return architecture > capability; });
  check(!known.empty(), "NVRTC cannot compile for a GPU as old as sm_", capability);
  return std::ranges::max(known);
}

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const KernelSource& source) {
    std::map<std::string_view, const char*> headers;
    const auto add = [&](const SourceFile* file) {
      for (; file->path != nullptr; ++file) headers.emplace(file->path, file->text);
    };
    std::ranges::for_each(source.headers, add);
    add(kStandardLibraryFiles);
    for (const char* const name : kStandardHeaders) {
      headers.emplace(name, "#include \"tessera/cuda/rtc/standard_library.h\"\n");
    }
    std::vector<const char*> paths;
    std::vector<const char*> texts;
    for (const auto& [path, text] : headers) {
      paths.push_back(path.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): literals.
      texts.push_back(text);
    }
    check_result(nvrtcCreateProgram(&program_, source.text.c_str(), "kernel.cu",
                                    static_cast<int>(paths.size()), texts.data(), paths.data()),
                 "nvrtcCreateProgram");
  }

  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;
  ~NvrtcProgram() { nvrtcDestroyProgram(&program_); }

  // Returns the kernel's symbol.
  std::string compile(const std::string& kernel, const std::string& target) {
    check_result(nvrtcAddNameExpression(program_, kernel.c_str()), "nvrtcAddNameExpression");
    const std::string architecture = "--gpu-architecture=" + target;
    const char* const options[] = {TESSERA_DEVICE_OPTIONS, architecture.c_str(),
                                   "--device-as-default-execution-space",
                                   "--diag-suppress=1097"};  // GCC's attributes in float16.h
    const nvrtcResult result = nvrtcCompileProgram(program_, std::size(options), options);
    if (result != NVRTC_SUCCESS) {
      std::string log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
      std::erase(log, '\0');
      fail("NVRTC could not compile a kernel for ", target, ": ", nvrtcGetErrorString(result), "\n",
           log);
    }
    const char* symbol = nullptr;
    check_result(nvrtcGetLoweredName(program_, kernel.c_str(), &symbol), "nvrtcGetLoweredName");
    return symbol;
  }

  std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    check_result(get_size(program_, &size), "reading from NVRTC");
    std::string bytes(size, '\0');
    check_result(get(program_, bytes.data()), "reading from NVRTC");
    return bytes;
  }

 private:
  nvrtcProgram program_ = nullptr;
};

}  // namespace

KernelImage compile_kernel(const KernelSource& source, int capability) {
  const int architecture = architecture_for(capability);
  const bool is_known = architecture == capability;
  NvrtcProgram program(source);
  std::string symbol =
      program.compile(source.kernel, concat(is_known ? "sm_" : "compute_", architecture));
  return {.code = is_known ? program.fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN)
                           : program.fetch(nvrtcGetPTXSize, nvrtcGetPTX),
          .symbol = std::move(symbol),
          .architecture = architecture};
}

}  // namespace cuda
}  // namespace tessera::internal
