#include "tessera/core/error.h"

#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera {
namespace {

struct Warnings {
  std::mutex mutex;
  WarningHandler handler;
  std::set<std::string> printed;
};

// Messages hold sizes, so a long-running program may see no end of distinct ones.
constexpr std::size_t kMaxRememberedWarnings = 1024;

Warnings& warnings() {
  static auto* const instance = new Warnings;
  return *instance;
}

}  // namespace

Error::Error(std::string_view operation, std::string_view cause)
    : std::runtime_error(std::string(operation).append(": ").append(cause)),
      cause_offset_(operation.size() + 2) {}

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warnings().mutex);
  return std::exchange(warnings().handler, std::move(handler));
}

namespace internal {

void rethrow_from(const char* operation, const Error& error) {
  throw Error(operation, error.cause());
}

void emit_warning(const std::string& message) {
  Warnings& state = warnings();
  std::unique_lock lock(state.mutex);
  if (const WarningHandler handler = state.handler) {
    lock.unlock();
    handler(message);
    return;
  }
  if (state.printed.size() == kMaxRememberedWarnings) state.printed.clear();
  if (state.printed.insert(message).second) {
    static_cast<void>(std::fprintf(stderr, "tessera warning: %s\n", message.c_str()));
  }
}

}  // namespace internal
}  // namespace tessera
