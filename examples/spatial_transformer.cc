// Trains a spatial transformer network on shapes that it draws. See docs/examples.md.
//
// The network is in stn/model.cc, and what surrounds it in stn/command.cc.

#include <cstdlib>
#include <iostream>

#include "tessera/examples/stn/command.h"

int main(int argc, char** argv) {
  // `bazel run` starts programs in a folder of its own, and says here where the user stands.
  const char* const folder = std::getenv("BUILD_WORKING_DIRECTORY");
  return stn::run_command({argv + 1, argv + argc}, folder == nullptr ? "" : folder, std::cout,
                          std::cerr);
}
