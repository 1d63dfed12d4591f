#include "tessera/core/io/internal/foreign.h"

#include <string>

#include "tessera/core/internal/check.h"

namespace tessera::internal {
namespace {

constexpr std::int64_t kStartBytes = 256;

constexpr std::string_view kPickleAdvice =
    "Loading a pickle runs code, so Tessera never does; convert it in Python with "
    "safetensors.torch.save_file(torch.load(path, weights_only=True), new_path)";

struct Signature {
  std::string_view start;
  std::string_view explanation;
};

constexpr Signature kSignatures[] = {
    {"version https://git-lfs",
     "a Git LFS pointer to the real one; fetch that with `git lfs pull`"},
    {kNpyMagic, "a .npy file; read it with load_npy"},
    {"GGUF", "a GGUF file; use the model's safetensors weights"},
    {"\x89HDF", "an HDF5 file; use the model's safetensors weights"},
    {"\x1f\x8b", "a gzip archive; unpack it first"},
    {"<!DOCTYPE", "a web page, as a failed download leaves; download the file itself"},
    {"<!doctype", "a web page, as a failed download leaves; download the file itself"},
    {"<html", "a web page, as a failed download leaves; download the file itself"},
};

// Protocols 2 to 5 announce themselves.
bool is_pickle(std::string_view start) {
  return start.size() >= 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

std::string explain(const InputFile& file) {
  if (starts_like_safetensors(file)) return "a safetensors file; read it with load_safetensors";
  const std::string start = file.text(0, kStartBytes);
  for (const Signature& signature : kSignatures) {
    if (start.starts_with(signature.start)) return std::string(signature.explanation);
  }
  if (is_pickle(start)) return concat("a Python pickle. ", kPickleAdvice);
  if (!start.starts_with("PK\x03\x04")) return "";
  if (start.find(".npy") != std::string::npos) {
    return "a .npz archive; unzip it, and read each member with load_npy";
  }
  return concat("a zip archive, as torch.save writes around a pickle. ", kPickleAdvice);
}

}  // namespace

bool starts_like_safetensors(const InputFile& file) {
  const std::string start = file.text(4, kStartBytes);
  if (!start.starts_with(std::string(4, '\0'))) return false;
  const std::size_t first = start.find_first_not_of(" \t\r\n", 4);
  return first == std::string::npos || start[first] == '{';
}

void fail_foreign(const InputFile& file, std::string_view format) {
  check(file.size() > 0, "the file is empty; download or save it again");
  const std::string explanation = explain(file);
  check(!explanation.empty(), "this is not a ", format,
        " file, or its first bytes are damaged or truncated");
  fail("this is not a ", format, " file but ", explanation);
}

}  // namespace tessera::internal
