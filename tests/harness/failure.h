// How checks fail: by throwing, with each caller adding what it was trying.
//
//   within("with avx2", [&] { require_none(bit_difference(a, b)); });

#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace tessera::harness {

// Unlike Error, never thrown by an operator.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void require(bool condition, std::string_view otherwise);
void require_none(const std::string& difference);

// Turns whatever `action` throws into a Failure that starts with `context`.
void within(std::string_view context, absl::FunctionRef<void()> action);

// Runs `action` with each instruction set, as its context.
void within_each_instruction_set(absl::FunctionRef<void()> action);

// Requires an Error that starts with the operator's name and contains `message`.
void require_error(std::string_view name, std::string_view message,
                   absl::FunctionRef<void()> action);

struct Problem {
  std::source_location where;
  std::string text;
};

// The failures of one check, which goes on after each.
class Report {
 public:
  void add(std::source_location where, std::string text);
  void attempt(std::source_location where, std::string_view context,
               absl::FunctionRef<void()> action);

  const std::vector<Problem>& problems() const { return problems_; }

 private:
  std::vector<Problem> problems_;
};

}  // namespace tessera::harness
