#include "tessera/core/io/npy.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/io/internal/npy_header.h"

namespace tessera::io {

using internal::check;

Tensor load_npy(const std::filesystem::path& path) {
  return internal::about_file("load_npy", path, [&] {
    const internal::InputFile file(path);
    const internal::NpyHeader header = internal::read_npy_header(file);
    const std::int64_t size = size_of(header.type.dtype);
    const std::int64_t bytes = internal::checked_numel(header.shape, size) * size;
    const std::int64_t present = file.size() - header.data_start;
    check(bytes <= present, "the file is truncated: shape ", header.shape, " takes ", bytes,
          " bytes, but only ", present, " follow the header; download or save it again");
    if (bytes < present) {  // numpy.save may be called several times on one open file
      internal::warn("load_npy: ", path.string(), ": ", present - bytes,
                     " bytes follow the first array, and are not read");
    }
    if (!header.fortran_order)
      return read_elements(file, header.data_start, header.shape, header.type);

    const internal::DimVector reversed(header.shape.rbegin(), header.shape.rend());
    const Tensor stored = read_elements(file, header.data_start, reversed, header.type);
    internal::DimVector strides = internal::to_dims(stored.strides());
    std::ranges::reverse(strides);
    return internal::make_alias(stored, header.shape, strides, 0);
  });
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  internal::about_file("save_npy", path, [&] {
    check(tensor.defined(), "the tensor is undefined");
    internal::OutputFile file(path);
    internal::write_npy_header(file, tensor.dtype(), tensor.sizes());
    internal::write_elements(file, tensor);
    file.commit();
  });
}

}  // namespace tessera::io
