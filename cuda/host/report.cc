#include "tessera/cuda/host/report.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

namespace cuda_stand_in {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* meaning;
};

#define TESSERA_ERROR(error, meaning) {error, #error, meaning}
constexpr ErrorText kErrorTexts[] = {
    TESSERA_ERROR(cudaSuccess, "no error"),
    TESSERA_ERROR(cudaErrorInvalidValue, "invalid argument"),
    TESSERA_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    TESSERA_ERROR(cudaErrorInitializationError, "initialization error"),
    TESSERA_ERROR(cudaErrorCudartUnloading, "driver shutting down"),
    TESSERA_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    TESSERA_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    TESSERA_ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    TESSERA_ERROR(cudaErrorStubLibrary, "CUDA driver is a stub library"),
    TESSERA_ERROR(cudaErrorInsufficientDriver, "CUDA driver version is insufficient"),
    TESSERA_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    TESSERA_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    TESSERA_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    TESSERA_ERROR(cudaErrorInvalidKernelImage, "device kernel image is invalid"),
    TESSERA_ERROR(cudaErrorNoKernelImageForDevice, "no kernel image is available"),
    TESSERA_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    TESSERA_ERROR(cudaErrorSymbolNotFound, "named symbol not found"),
    TESSERA_ERROR(cudaErrorNotReady, "device not ready"),
    TESSERA_ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    TESSERA_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    TESSERA_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    TESSERA_ERROR(cudaErrorNotSupported, "operation not supported"),
    TESSERA_ERROR(cudaErrorUnknown, "unknown error"),
};
#undef TESSERA_ERROR

ErrorText text_of(cudaError_t error) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.error == error) return text;
  }
  return {error, "unrecognized error code", "unrecognized error code"};
}

void print(const std::string& message) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", message.c_str());
}

template <typename T>
std::vector<T> read_array(std::ifstream& file, std::size_t offset, std::size_t count) {
  std::vector<T> array(count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(array.data()), count * sizeof(T));
  return array;
}

// dladdr knows only exported symbols, which kernels are not.
std::string symbol_at(const char* path, std::uintptr_t address) {
  std::ifstream file(path, std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, 1)[0];
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& names = sections[table.sh_link];
    for (const Elf64_Sym& symbol :
         read_array<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (address - symbol.st_value >= symbol.st_size || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
        continue;
      return &read_array<char>(file, names.sh_offset, names.sh_size)[symbol.st_name];
    }
  }
  return "?";
}

}  // namespace

void die(const std::string& message) {
  std::fflush(stdout);
  print(message);
  std::abort();
}

cudaError_t refuse(cudaError_t error) { return last_error = error; }

cudaError_t refuse(cudaError_t error, const std::string& reason) {
  print(reason);
  return refuse(error);
}

std::string function_name(const void* code) {
  Dl_info info;
  link_map* module = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return "?";
  const std::string symbol =
      symbol_at(module->l_name[0] == '\0' ? "/proc/self/exe" : module->l_name,
                reinterpret_cast<std::uintptr_t>(code) - module->l_addr);
  char* const demangled = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  std::string name = demangled ? demangled : symbol;
  std::free(demangled);
  return name;
}

}  // namespace cuda_stand_in

cudaError_t cudaGetLastError() { return std::exchange(cuda_stand_in::last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return cuda_stand_in::last_error; }
const char* cudaGetErrorName(cudaError_t error) { return cuda_stand_in::text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return cuda_stand_in::text_of(error).meaning; }
