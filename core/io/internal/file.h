// Reading a file at any offset, and replacing one atomically. Errors leave out the path, which
// `about_file` adds.

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "tessera/core/error.h"

namespace tessera::internal {

// Returns `action()`. An Error that it throws becomes "`operation`: `path`: cause".
template <typename Action>
auto about_file(const char* operation, const std::filesystem::path& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(operation, path.string().append(": ").append(error.cause()));
  }
}

class InputFile {
 public:
  // Throws unless `path` is a regular file that can be read.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::int64_t size() const { return size_; }

  // Reads exactly `bytes` bytes, on all threads if they are many.
  void read(void* to, std::int64_t offset, std::int64_t bytes) const;

  // Up to `bytes` bytes: fewer where the file ends first.
  std::string text(std::int64_t offset, std::int64_t bytes) const;

 private:
  int descriptor_;
  std::int64_t size_ = 0;
};

// Writes a temporary file beside `path`, which takes its place on `commit` and is removed
// otherwise. A symbolic link is followed, and a file that is replaced keeps its permissions.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes) const;
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace tessera::internal
