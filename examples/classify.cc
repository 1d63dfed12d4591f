// Names what pictures show, with a ResNet-18. See docs/examples.md.
//
// The network is in resnet/model.cc, and what surrounds it in resnet/command.cc.

#include <cstdlib>
#include <iostream>

#include "tessera/examples/resnet/command.h"

int main(int argc, char** argv) {
  // `bazel run` starts programs in a folder of its own, and says here where the user stands.
  const char* const folder = std::getenv("BUILD_WORKING_DIRECTORY");
  return resnet::run_command({argv + 1, argv + argc}, folder == nullptr ? "" : folder, std::cout,
                             std::cerr);
}
