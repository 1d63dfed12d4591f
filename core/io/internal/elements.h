// Moving a tensor's elements between memory and a file.

#pragma once

#include <cstdint>

#include "tessera/core/io/internal/file.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// How a file spells one element.
struct StoredType {
  friend bool operator==(const StoredType&, const StoredType&) = default;

  DType dtype;
  // The bits are those of the unsigned integer as wide as `dtype`, for which there is no dtype.
  bool is_unsigned = false;
  bool is_big_endian = false;
};

// A new contiguous tensor. An unsigned type becomes the next wider signed one, and uint64 becomes
// int64 if every element fits. The caller has made sure that the file holds that many bytes.
Tensor read_elements(const InputFile& file, std::int64_t offset, IntList shape, StoredType type);

// Appends the elements in row-major order, least significant byte first.
void write_elements(const OutputFile& file, const Tensor& tensor);

}  // namespace tessera::internal
