// Recovers the affine transform between two images by gradient descent. See docs/examples.md.
//
// The method is in alignment/registration.cc, and what surrounds it in alignment/command.cc.

#include <cstdlib>
#include <iostream>

#include "tessera/examples/alignment/command.h"

int main(int argc, char** argv) {
  // `bazel run` starts programs in a folder of its own, and says here where the user stands.
  const char* const folder = std::getenv("BUILD_WORKING_DIRECTORY");
  return alignment::run_command({argv + 1, argv + argc}, folder == nullptr ? "" : folder, std::cout,
                                std::cerr);
}
