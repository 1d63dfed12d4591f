// NVRTC's calls. In place of machine code or PTX, a program gives the path of a shared object.

#include <nvrtc.h>

#include <algorithm>
#include <cstddef>
#include <future>
#include <string>
#include <vector>

#include "tessera/cuda/host/nvrtc/host_compiler.h"
#include "tessera/cuda/host/nvrtc/real_nvrtc.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): NVRTC's name.
struct _nvrtcProgram {
  cuda_stand_in::Compilation compilation;
  cuda_stand_in::HostObject object = {};
  std::vector<std::string> symbols = {};  // of each kernel, once it is compiled
};

namespace {

constexpr int kArchitectures[] = {80, 90};

nvrtcResult give_size(const std::string& text, std::size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& text, char* to) {
  std::copy_n(text.c_str(), text.size() + 1, to);
  return NVRTC_SUCCESS;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS:
      return "NVRTC_SUCCESS";
    case NVRTC_ERROR_COMPILATION:
      return "NVRTC_ERROR_COMPILATION";
    case NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID:
      return "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID";
  }
  return "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(kArchitectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int header_count, const char* const* headers,
                               const char* const* include_names) {
  *program = new _nvrtcProgram{.compilation = {.source = source}};
  for (int i = 0; i < header_count; ++i) {
    (*program)->compilation.headers.push_back({.path = include_names[i], .text = headers[i]});
  }
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* expression) {
  program->compilation.kernels.emplace_back(expression);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                const char* const* options) {
  auto& [compilation, object, symbols] = *program;
  compilation.options.assign(options, options + option_count);
  auto on_host = std::async(std::launch::async, cuda_stand_in::compile_for_host, compilation);
  const std::string objections = cuda_stand_in::objections_of_real_nvrtc(compilation);
  object = on_host.get();
  if (!objections.empty()) object = {.path = "", .log = "The real NVRTC says:\n" + objections};
  if (object.path.empty()) return NVRTC_ERROR_COMPILATION;
  while (symbols.size() < compilation.kernels.size()) {
    symbols.push_back(cuda_stand_in::kernel_symbol(symbols.size()));
  }
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression, const char** name) {
  const std::vector<std::string>& kernels = program->compilation.kernels;
  const std::size_t number = std::ranges::find(kernels, expression) - kernels.begin();
  if (number >= program->symbols.size()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *name = program->symbols[number].c_str();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return give_size(program->object.log, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return give(program->object.log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return give_size(program->object.path, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return give(program->object.path, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  return give_size(program->object.path, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return give(program->object.path, ptx); }
