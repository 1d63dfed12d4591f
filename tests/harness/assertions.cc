#include "tessera/tests/harness/assertions.h"

#include <utility>

#include "absl/cleanup/cleanup.h"

#include "tessera/tests/harness/compare.h"
#include "tessera/tests/harness/settings.h"

namespace tessera::harness {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult unless(const std::string& difference) {
  return difference.empty() ? AssertionSuccess() : AssertionFailure() << difference;
}

}  // namespace

AssertionResult has_elements(const Tensor& actual, const internal::Literal& expected,
                             Tolerance tolerance) {
  return is_close(actual, to_array(expected), tolerance);
}

AssertionResult is_close(const Tensor& actual, const Array& expected, Tolerance tolerance) {
  if (!actual.defined()) return AssertionFailure() << "the tensor is undefined";
  return unless(value_difference(actual, expected, general_bound(tolerance, actual.dtype())));
}

AssertionResult is_close(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  return is_close(actual, Array(expected), tolerance);
}

AssertionResult is_identical(const Tensor& actual, const Tensor& expected) {
  return unless(bit_difference(actual, expected));
}

AssertionResult throws(absl::FunctionRef<void()> action, std::string_view message) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(message) != std::string_view::npos) {
      return AssertionSuccess();
    }
    return AssertionFailure() << "the message is: " << error.what();
  }
  return AssertionFailure() << "nothing was thrown";
}

std::vector<std::string> warnings_of(absl::FunctionRef<void()> action) {
  std::vector<std::string> warnings;
  WarningHandler previous =
      set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  const absl::Cleanup restore = [&] { set_warning_handler(std::move(previous)); };
  action();
  return warnings;
}

void for_each_instruction_set(absl::FunctionRef<void()> action) {
  with_each_instruction_set([&](std::string_view name) {
    SCOPED_TRACE(name);
    action();
  });
}

}  // namespace tessera::harness
