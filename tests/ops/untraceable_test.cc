// A compiled function runs eagerly if it cannot trace a call, and still gives the right result. So
// only this list notices when an operator stops being traceable.

#include <set>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

#include "tessera/core/error.h"
#include "tessera/tests/harness/checks.h"

namespace tessera::harness {
namespace {

TEST(Tracing, IsDeclinedOnlyForTheseOperators) {
  const std::set<std::string> expected = {
      "allclose",
      "as_strided",
      "equal",
      "index",        // with a mask
      "lstm",         // of packed sequences
      "masked_fill",  // with its value in a tensor of another dtype
      "masked_select",
      "narrow",  // with its start in a tensor
      "nonzero",
      "one_hot",            // without num_classes
      "prod",               // whose gradient asks whether it may divide
      "repeat_interleave",  // with its counts in a tensor
      "view",               // as another dtype
  };
  set_warning_handler([](std::string_view /*message*/) {});
  std::set<std::string> declined;
  for (const RecordData& record : registered_records()) {
    Report report;  // the operator's own test shows what is in it
    if (is_ever_declined(Subject(by_name::all_operators(), record), report)) {
      declined.insert(record.name);
    }
  }
  EXPECT_EQ(declined, expected);
}

}  // namespace
}  // namespace tessera::harness
