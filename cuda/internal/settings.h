// What users have chosen for all GPUs. cuda/precision.h is the public side.

#pragma once

namespace tessera::internal::cuda {

// Whether cuBLAS and cuDNN may compute float32 in TF32.
bool tf32_allowed();
void set_tf32_allowed(bool allowed);

// While one lives, `tf32_allowed` is false in its thread.
class NoTf32Scope {
 public:
  NoTf32Scope();
  NoTf32Scope(const NoTf32Scope&) = delete;
  NoTf32Scope& operator=(const NoTf32Scope&) = delete;
  ~NoTf32Scope();
};

}  // namespace tessera::internal::cuda
