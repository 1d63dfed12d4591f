// What an object file that is compiled for one instruction set must not contain.

#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::isa_test {

// The ways in which code from a 64-bit ELF object could run on a processor that lacks `isa`:
//
// - a symbol that other objects can see and whose name does not hold `isa`, as a namespace or as a
//   template argument, since the linker may hand that copy to every caller;
// - a static initialiser, which runs before the instruction set is chosen.
std::vector<std::string> find_leaks(const std::filesystem::path& object, std::string_view isa);

}  // namespace tessera::isa_test
