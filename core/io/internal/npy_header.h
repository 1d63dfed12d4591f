// A .npy file is a magic string, a version, the length of its header, the header, and then the
// elements. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

#pragma once

#include <cstdint>
#include <vector>

#include "tessera/core/io/internal/elements.h"
#include "tessera/core/io/internal/file.h"

namespace tessera::internal {

struct NpyHeader {
  StoredType type = {};
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
  std::int64_t data_start = 0;
};

NpyHeader read_npy_header(const InputFile& file);

// For elements in row-major order, least significant byte first.
void write_npy_header(const OutputFile& file, DType dtype, IntList shape);

}  // namespace tessera::internal
