// NumPy's format for one array.
//
//   Tensor images = io::load_npy("images.npy");
//   io::save_npy("logits.npy", model.forward(images));
//
// docs/files.md has the limits, and what happens to types that Tessera lacks.

#pragma once

#include <filesystem>

#include "tessera/core/tensor.h"

namespace tessera::io {

// Reads versions 1 to 3, in either byte order. An array in Fortran order keeps that order in
// memory.
Tensor load_npy(const std::filesystem::path& path);

// Afterwards `path` is either complete or as it was. NumPy has no bfloat16, so that is refused.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tessera::io
