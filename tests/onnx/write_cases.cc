// write_cases FOLDER GROUP exports a group of cases. Without arguments, it lists the operators,
// each of which is a group too.

#include <iostream>
#include <map>
#include <string>

#include "tessera/core/generator.h"
#include "tessera/tests/onnx/case_writer.h"

int main(int argc, char** argv) {
  namespace tests = tessera::onnx_tests;
  if (argc != 3) {
    for (const std::string& name : tests::operators_with_samples()) std::cout << name << "\n";
    return 0;
  }
  const std::map<std::string, void (*)(tests::CaseWriter&)> groups = {
      {"interpolations", tests::write_interpolations},
      {"sizes", tests::write_sizes},
      {"writes", tests::write_writes},
      {"modules", tests::write_modules},
      {"examples", tests::write_examples},
      {"large", tests::write_large}};
  tessera::manual_seed(0);
  tessera::set_warning_handler([](std::string_view) {});
  tests::CaseWriter writer(argv[1]);
  if (const auto group = groups.find(argv[2]); group != groups.end()) {
    group->second(writer);
  } else {
    tests::write_samples(writer, argv[2]);
  }
}
