#include "tessera/tests/harness/failure.h"

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/tests/harness/settings.h"

namespace tessera::harness {

using internal::concat;

void require(bool condition, std::string_view otherwise) {
  if (!condition) throw Failure(std::string(otherwise));
}

void require_none(const std::string& difference) { require(difference.empty(), difference); }

void within(std::string_view context, absl::FunctionRef<void()> action) {
  try {
    action();
  } catch (const Failure& failure) {
    throw Failure(concat(context, ": ", failure.what()));
  } catch (const std::exception& error) {
    throw Failure(concat(context, ": threw \"", error.what(), "\""));
  }
}

void within_each_instruction_set(absl::FunctionRef<void()> action) {
  with_each_instruction_set([&](std::string_view name) { within(name, action); });
}

void require_error(std::string_view name, std::string_view message,
                   absl::FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view text = error.what();
    require(text.starts_with(concat(name, ": ")),
            concat("the message \"", text, "\" does not start with \"", name, ": \""));
    require(text.find(message) != std::string_view::npos,
            concat("the message \"", text, "\" does not contain \"", message, "\""));
    return;
  }
  throw Failure("no Error was thrown");
}

void Report::add(std::source_location where, std::string text) {
  problems_.push_back({.where = where, .text = std::move(text)});
}

void Report::attempt(std::source_location where, std::string_view context,
                     absl::FunctionRef<void()> action) {
  try {
    within(context, action);
  } catch (const Failure& failure) {
    add(where, failure.what());
  }
}

}  // namespace tessera::harness
