// Reading and writing PNG files. Failures throw std::runtime_error with the path and the cause.

#pragma once

#include <filesystem>

#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/image.h"

namespace alignment {

// Reads any kind of PNG, at its full depth. Colours become their luma.
Image read_png(const std::filesystem::path& path);

// Reads any kind of PNG as uint8 [height, width, 3]. Transparency is ignored.
tessera::Tensor read_png_rgb(const std::filesystem::path& path);

// Writes contiguous [1, 3, height, width] from 0 to 1 as 8-bit RGB. A file at `path` is replaced
// whole or not at all.
void write_png(const std::filesystem::path& path, const tessera::Tensor& picture);

}  // namespace alignment
