#include "tessera/tools/python/files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <filesystem>
#include <optional>

#include "tessera/core/internal/check.h"
#include "tessera/core/io/internal/foreign.h"
#include "tessera/core/io/npy.h"
#include "tessera/core/io/safetensors.h"
#include "tessera/tools/python/gil.h"
#include "tessera/tools/python/values.h"

namespace tessera::internal::python {
namespace {

using nb::literals::operator""_a;
using Path = std::filesystem::path;

template <typename Action>
auto without_gil(const Action& action) {
  const WithoutGil released;
  return action();
}

// The contents decide. Where they say nothing, the name decides whose error the user gets.
bool is_npy(const Path& path) {
  try {
    const InputFile file(path);
    if (file.text(0, std::ssize(kNpyMagic)) == kNpyMagic) return true;
    if (starts_like_safetensors(file)) return false;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the loader reports it
  }
  return path.extension() == ".npy";
}

nb::object load(const Path& path) {
  if (is_npy(path)) return to_python(without_gil([&] { return io::load_npy(path); }));
  nb::dict tensors;
  for (const auto& [name, tensor] : without_gil([&] { return io::load_safetensors(path); })) {
    tensors[nb::cast(name)] = to_python(tensor);
  }
  return tensors;
}

TensorDict to_tensor_dict(nb::handle object) try {
  check(nb::isinstance<nb::dict>(object), "data must be a tensor or a dict of tensors, got ",
        class_name(object));
  TensorDict tensors;
  for (const auto [key, value] : nb::borrow<nb::dict>(object)) {
    std::string name;
    check(nb::try_cast(key, name), "a key must be a string, got ", class_name(key));
    const Tensor* const tensor = as_tensor(value);
    check(tensor != nullptr, "'", name, "' must be a tessera.Tensor, got ", class_name(value));
    tensors.emplace(name, *tensor);
  }
  return tensors;
} catch (const Error& error) {
  rethrow_from("save", error);
}

void save(const Path& path, nb::handle data, const std::optional<io::Metadata>& metadata) {
  if (const Tensor* const tensor = as_tensor(data)) {
    if (metadata) throw Error("save", "one tensor is saved as .npy, which has no metadata");
    return without_gil([&] { io::save_npy(path, *tensor); });
  }
  const TensorDict tensors = to_tensor_dict(data);
  without_gil([&] {
    io::save_safetensors(path, tensors, {.metadata = metadata.value_or(io::Metadata())});
  });
}

}  // namespace

void define_files(nb::module_& module) {
  module.def("load", &load, "path"_a, "A dict from safetensors, or a tensor from a .npy file.");
  module.def("save", &save, "path"_a, "data"_a.none(), nb::kw_only(), "metadata"_a = nb::none(),
             "Writes a dict of tensors as safetensors, or one tensor as .npy.");
}

}  // namespace tessera::internal::python
