// What a program asks of NVRTC.

#pragma once

#include <string>
#include <vector>

namespace cuda_stand_in {

struct Compilation {
  struct Header {
    std::string path;
    std::string text;
  };

  std::string source;
  std::vector<Header> headers = {};
  std::vector<std::string> kernels = {};  // name expressions
  std::vector<std::string> options = {};
};

}  // namespace cuda_stand_in
