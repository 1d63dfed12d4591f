// A test fixture with an empty folder of its own.

#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "gtest/gtest.h"

namespace alignment {

class ScratchFolder : public ::testing::Test {
 protected:
  ScratchFolder() { std::filesystem::create_directory(folder); }
  ~ScratchFolder() override { std::filesystem::remove_all(folder); }

  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder / name).rdbuf()).str();
  }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name) << bytes;
  }

  const std::filesystem::path folder = std::filesystem::path(::testing::TempDir()) / "scratch";
};

}  // namespace alignment
