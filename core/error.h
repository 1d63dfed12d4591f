// Errors and warnings.
//
// Bad input throws Error before anything is written. Its message names the operator, the argument,
// what was expected and what came.

#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tessera {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause) : std::runtime_error(cause) {}

  // The message is "`operation`: `cause`".
  Error(std::string_view operation, std::string_view cause);

  // The message without the operation's name.
  std::string_view cause() const { return what() + cause_offset_; }

 private:
  std::size_t cause_offset_ = 0;
};

using WarningHandler = std::function<void(std::string_view message)>;

// Sends every warning to `handler` and returns the previous one. An empty handler stands for the
// default, which prints each distinct warning once to standard error. A handler may be called from
// any thread, and may throw to turn warnings into errors.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace tessera
