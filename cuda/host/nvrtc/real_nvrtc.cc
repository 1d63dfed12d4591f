#include "tessera/cuda/host/nvrtc/real_nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstddef>
#include <cstdlib>
#include <vector>

#include "tessera/cuda/host/report.h"

namespace cuda_stand_in {
namespace {

void* library() {
  static void* const handle = []() -> void* {
    constexpr int kFlags = RTLD_NOW | RTLD_DEEPBIND;  // the stand-in has the same names
    const char* const chosen = std::getenv("TESSERA_STAND_IN_NVRTC");
    if (!chosen) return dlopen("/usr/local/cuda/lib64/libnvrtc.so", kFlags);
    if (*chosen == '\0') return nullptr;
    void* const opened = dlopen(chosen, kFlags);
    if (!opened) die(std::string("TESSERA_STAND_IN_NVRTC: ") + dlerror());
    return opened;
  }();
  return handle;
}

#define TESSERA_REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(library(), #function))

}  // namespace

bool has_real_nvrtc() { return library() != nullptr; }

std::string objections_of_real_nvrtc(const Compilation& compilation) {
  if (!has_real_nvrtc()) return "";
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const auto& [path, text] : compilation.headers) {
    paths.push_back(path.c_str());
    texts.push_back(text.c_str());
  }
  std::vector<const char*> options = {"--ptxas-options=--warn-on-spills"};
  for (const std::string& option : compilation.options) options.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  nvrtcResult result =
      TESSERA_REAL(nvrtcCreateProgram)(&program, compilation.source.c_str(), "kernels.cu",
                                       static_cast<int>(paths.size()), texts.data(), paths.data());
  if (result != NVRTC_SUCCESS) return TESSERA_REAL(nvrtcGetErrorString)(result);
  for (const std::string& kernel : compilation.kernels) {
    TESSERA_REAL(nvrtcAddNameExpression)(program, kernel.c_str());
  }
  result =
      TESSERA_REAL(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  TESSERA_REAL(nvrtcGetProgramLogSize)(program, &size);
  std::vector<char> log(size + 1);
  TESSERA_REAL(nvrtcGetProgramLog)(program, log.data());
  TESSERA_REAL(nvrtcDestroyProgram)(&program);
  return log.data() +
         std::string(result == NVRTC_SUCCESS ? "" : TESSERA_REAL(nvrtcGetErrorString)(result));
}

}  // namespace cuda_stand_in
