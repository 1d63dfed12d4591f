// What the statements of a record leave behind for the checks.

#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "tessera/ops/by_name/value.h"
#include "tessera/tests/harness/record.h"

namespace tessera::harness {

struct Argument::Content {
  enum class Kind : std::uint8_t { kValue, kTensor, kTensorList, kSubscripts, kDTypeOfTrial };

  Kind kind = Kind::kValue;
  internal::by_name::Value value = {};  // of kValue, and kSubscripts without the arrays
  std::vector<Input> inputs = {};       // of kTensor, kTensorList and kSubscripts
  std::string name = {};                // empty if it is given by position
};

struct Tolerances {
  struct Own {
    DTypeSet results;
    Tolerance tolerance;
  };

  std::optional<Tolerance> general;
  std::vector<Own> by_dtype;
  std::optional<Tolerance> gradient;
};

struct SampleData {
  std::vector<Argument> arguments;
  std::source_location where;
  std::string message = {};   // of an error sample
  std::string overload = {};  // empty for the first that fits
  std::optional<DTypeSet> dtypes = std::nullopt;
  Tolerances tolerances = {};
  bool is_smooth = true;
  bool is_contiguous_only = false;
};

struct RecordData {
  enum class Elements : std::uint8_t { kDetermined, kRandom, kUninitialized };

  std::string name;
  std::source_location where = std::source_location::current();
  DTypeSet dtypes = kAllDTypes;
  Reference reference = nullptr;
  Tolerances tolerances = {};
  Elements elements = Elements::kDetermined;
  std::deque<SampleData> samples = {};  // a Sample points into these
  std::deque<SampleData> errors = {};
};

// The records of this program.
std::vector<RecordData> registered_records();

}  // namespace tessera::harness
