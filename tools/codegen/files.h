// Reading and writing whole files.

#pragma once

#include <map>
#include <string>

namespace tessera::codegen {

// Contents by relative path.
using Files = std::map<std::string, std::string>;

std::string read_file(const std::string& path);

// Leaves a file alone if it already has these contents, and never leaves one half written.
void write_files(const std::string& folder, const Files& files);

}  // namespace tessera::codegen
