#include "tessera/tests/isa/object_file.h"

#include <cxxabi.h>
#include <elf.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace tessera::isa_test {
namespace {

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

// Entry `index` of the table of T that starts at `offset`.
template <typename T>
T read_entry(std::string_view bytes, std::size_t offset, std::size_t index = 0) {
  T entry = {};
  if (bytes.copy(reinterpret_cast<char*>(&entry), sizeof(T), offset + (index * sizeof(T))) !=
      sizeof(T)) {
    throw std::runtime_error("the object file is cut short");
  }
  return entry;
}

std::string demangle(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

// A mangled name spells each identifier as its length and its letters.
bool has_identifier(std::string_view symbol, const std::string& identifier) {
  return symbol.find(std::to_string(identifier.size()) + identifier) != std::string_view::npos;
}

bool is_safe_to_share(std::string_view symbol, std::string_view isa) {
  return has_identifier(symbol, std::string(isa)) ||
         has_identifier(symbol, "Eigen" + std::string(isa)) ||
         symbol.starts_with("DW.ref.");  // a pointer for the unwinder, the same in every object
}

}  // namespace

std::vector<std::string> find_leaks(const std::filesystem::path& object, std::string_view isa) {
  const std::string bytes = read_file(object);
  if (!bytes.starts_with(ELFMAG) || bytes.at(EI_CLASS) != ELFCLASS64) {
    throw std::runtime_error(object.string() + " is not a 64-bit ELF file");
  }
  const auto header = read_entry<Elf64_Ehdr>(bytes, 0);
  const auto section_at = [&](std::size_t index) {
    return read_entry<Elf64_Shdr>(bytes, header.e_shoff, index);
  };
  // A count that does not fit the header is in the first section.
  const std::size_t sections = header.e_shnum != 0 ? header.e_shnum : section_at(0).sh_size;

  std::vector<std::string> leaks;
  for (std::size_t i = 0; i < sections; ++i) {
    const Elf64_Shdr section = section_at(i);
    if (section.sh_type == SHT_INIT_ARRAY) leaks.emplace_back("a static initialiser");
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::size_t names = section_at(section.sh_link).sh_offset;
    for (std::size_t j = 0; j < section.sh_size / sizeof(Elf64_Sym); ++j) {
      const auto symbol = read_entry<Elf64_Sym>(bytes, section.sh_offset, j);
      if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_UNDEF) continue;
      const char* const name = &bytes.at(names + symbol.st_name);
      if (!is_safe_to_share(name, isa)) leaks.push_back(demangle(name));
    }
  }
  return leaks;
}

}  // namespace tessera::isa_test
