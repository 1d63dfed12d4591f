// What the pointwise driver hands to a kernel: contiguous runs of elements, already converted to
// the type that the kernel computes in.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The dtypes that a functor accepts: `dtypes` in ops.yaml.
enum class Domain : std::uint8_t { kAll, kNumeric, kIntegral, kFloating, kToFloating, kLogical };

// The kinds of a functor's parameters.
namespace argument {
struct Value {};
struct Number {};  // a value that is always repeated, and the same in all rows
struct Condition {};
template <typename Enum>
struct Choice {};
}  // namespace argument

inline constexpr int kMaxPointwiseArguments = 7;

struct Row {
  void* output;
  // A value is in the compute type, a condition is a bool, and a choice is one int64.
  const void* arguments[kMaxPointwiseArguments];
  std::int64_t count;
  std::uint32_t repeated;     // a bit for each argument that is one element, used throughout
  bool streaming;             // write around the cache, if `output` is aligned for that
  std::uint32_t fetched = 0;  // a bit for each argument that may be prefetched: see fetching.h
  // Further rows are alike, and lie these many bytes on: the output's, and then each argument's.
  std::int64_t further_rows = 0;
  const std::int64_t* pitches = nullptr;
};

struct RowKernel {
  void (*run)(const Row& row);
  std::int64_t cost;  // of one element, in units of copying one
};

}  // namespace tessera::internal
