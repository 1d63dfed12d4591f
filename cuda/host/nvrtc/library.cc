// The runtime's calls for what NVRTC has compiled. A library is a shared object, and unloading it
// unmaps the code of kernels that are still queued.

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <list>

#include "tessera/cuda/host/access_checks.h"
#include "tessera/cuda/host/nvrtc/host_services.h"
#include "tessera/cuda/host/report.h"

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
struct CUkern_st {
  cuda_stand_in::Kernel kernel;
};

struct CUlib_st {
  void* object;
  std::list<CUkern_st> kernels = {};
};
// NOLINTEND(readability-identifier-naming)

using namespace cuda_stand_in;  // NOLINT(google-build-using-namespace): CUDA's names are global.

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code,
                                cudaJitOption* /*jit_options*/, void** /*jit_values*/,
                                unsigned jit_count, cudaLibraryOption* /*options*/,
                                void** /*values*/, unsigned count) {
  if (jit_count != 0 || count != 0) return refuse(cudaErrorInvalidValue);
  void* const object = dlopen(static_cast<const char*>(code), RTLD_NOW);
  if (!object) return refuse(cudaErrorInvalidKernelImage, dlerror());
  *static_cast<HostServices*>(dlsym(object, "host_services")) = {
      .place = &place,
      .meet_warp = meet_warp,
      .meet_block = meet_block,
      .await_earlier_work = await_earlier_work,
      .trap = trap,
      .check_access = check_access};
  *library = new CUlib_st{.object = object};
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  void* const describe = dlsym(library->object, name);
  if (!describe) return refuse(cudaErrorSymbolNotFound);
  library->kernels.push_back({reinterpret_cast<Kernel (*)()>(describe)()});
  *kernel = &library->kernels.back();
  return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  dlclose(library->object);
  delete library;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  if (!kernel) return refuse(cudaErrorInvalidDeviceFunction);
  return launch(static_cast<const CUkern_st*>(kernel)->kernel, *config, arguments);
}
