#include "tessera/tests/harness/subscripts.h"

#include <utility>

#include "tessera/tests/harness/record_data.h"

namespace tessera::harness {

// Any array will do to keep the place of the one that each trial makes.
SampleSubscript::SampleSubscript(const Input& input) : subscript(tensor({0})), array(input) {}

Argument subscripts(std::initializer_list<SampleSubscript> items) {
  Argument::Content content = {.kind = Argument::Content::Kind::kSubscripts};
  internal::by_name::Subscripts list;
  for (const SampleSubscript& item : items) {
    list.push_back(item.subscript);
    if (item.array) content.inputs.push_back(*item.array);
  }
  content.value = std::move(list);
  return Argument(std::move(content));
}

}  // namespace tessera::harness
