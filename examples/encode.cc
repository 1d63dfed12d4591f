// Embeds, classifies and fine-tunes with a BERT checkpoint. See docs/examples.md.
//
// The model is in bert/model.cc, its training in bert/fine_tune.cc.

#include <cstdlib>
#include <iostream>

#include "tessera/examples/bert/command.h"

int main(int argc, char** argv) {
  // `bazel run` starts programs in a folder of its own, and says here where the user stands.
  const char* const folder = std::getenv("BUILD_WORKING_DIRECTORY");
  return bert::run_command({argv + 1, argv + argc}, folder == nullptr ? "" : folder, std::cout,
                           std::cerr);
}
