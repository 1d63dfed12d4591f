// A test fixture with an empty folder of its own.

#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "gtest/gtest.h"

namespace tessera::harness {

class ScratchFolder : public ::testing::Test {
 public:
  ScratchFolder() { std::filesystem::create_directory(folder_); }
  ~ScratchFolder() override { std::filesystem::remove_all(folder_); }

 protected:
  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder_ / name).rdbuf()).str();
  }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name) << bytes;
  }

  const std::filesystem::path folder_ = std::filesystem::path(::testing::TempDir()) / "scratch";
};

}  // namespace tessera::harness
