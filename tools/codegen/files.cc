#include "tessera/tools/codegen/files.h"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace tessera::codegen {

std::string read_file(const std::string& path) {
  const std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error(path + ": cannot be read");
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

void write_files(const std::string& folder, const Files& files) {
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (exists(path) && read_file(path) == text) continue;
    create_directories(path.parent_path());
    const std::filesystem::path temporary = path.string() + ".tmp";
    std::ofstream stream(temporary, std::ios::binary);
    stream << text;
    stream.close();
    if (!stream) throw std::runtime_error(path.string() + ": cannot be written");
    rename(temporary, path);
  }
}

}  // namespace tessera::codegen
