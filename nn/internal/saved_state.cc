#include "tessera/nn/internal/saved_state.h"

#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera::internal {
namespace {

constexpr std::int64_t kVersion = 1;

// No run counts this far, nor from here to an overflow.
constexpr std::int64_t kMaxCount = std::int64_t{1} << 62;

}  // namespace

TensorDict new_state() { return {{"version", state_number(kVersion)}}; }

StateReader::StateReader(TensorDict state) : rest_(std::move(state)) {
  const auto version = take_number<std::int64_t>("version");
  check(version == kVersion, "the state has version ", version, ", and this Tessera reads version ",
        kVersion);
}

Tensor StateReader::take(const std::string& key, IntList shape) {
  const auto entry = rest_.extract(key);
  check(!entry.empty() && entry.mapped().defined(), "the state lacks \"", key, "\"");
  check(entry.mapped().sizes() == shape, "\"", key, "\" must have shape ", shape, ", got ",
        entry.mapped().sizes());
  return entry.mapped();
}

Tensor StateReader::take_scalar(const std::string& key, DType dtype) {
  Tensor scalar = take(key, {});
  check(scalar.dtype() == dtype, "\"", key, "\" must be ", dtype, ", got ", scalar.dtype());
  return scalar;
}

std::int64_t StateReader::take_count(const std::string& key) {
  const auto count = take_number<std::int64_t>(key);
  check(count >= 0, key, " must not be negative, got ", count);
  check(count <= kMaxCount, key, " must be at most ", kMaxCount, ", got ", count);
  return count;
}

void StateReader::take_size(const std::string& key, std::int64_t expected) {
  const auto size = take_number<std::int64_t>(key);
  check(size == expected, "the state was saved with ", key, " = ", size, ", but here that is ",
        expected);
}

void StateReader::finish() const {
  if (!rest_.empty()) fail("the state has the unexpected key \"", rest_.begin()->first, "\"");
}

}  // namespace tessera::internal
