// One record of samples per operator, from which the generic tests are derived (docs/testing.md).
//
//   namespace tessera::harness {
//   namespace {
//
//   OPERATOR_RECORD(exp) {
//     op.reference(elementwise([](Real x) { return std::exp(x); }, ResultType::kToFloating));
//     op.unary_samples();
//     op.sample({literal({-kInf, kInf, kNaN})}).dtypes(kFloating);
//   }
//
//   OPERATOR_RECORD(mean) {
//     op.dtypes(kFloating).reference(reference_mean).tolerance({.absolute = 4});
//     op.sample({uniform({3, 4}), 1});
//     op.sample({uniform({3, 4, 5}), {0, -1}, {"keepdim", true}});
//     op.sample({uniform({300, 200})});
//     op.sample({uniform({0, 3}), 1});
//     op.sample({uniform({})});
//     op.error({uniform({3}), 1}, "dim must be in [-1, 0], got 1");
//   }
//
// A record needs a sample of each overload, a small one for gradcheck, and one with a tensor of
// more than kLargeElements, which threads share. If the operator takes tensors, it also needs a
// sample or an error with an empty one, and one with a 0-dimensional one.

#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tessera/tests/harness/array.h"
#include "tessera/tests/harness/dtype_set.h"
#include "tessera/tests/harness/input.h"
#include "tessera/tests/harness/reference.h"
#include "tessera/tests/harness/tolerance.h"

namespace tessera::harness {

// A sample is small if neither its inputs nor its results have more elements than this. Finite
// differences cost a call per element.
inline constexpr std::int64_t kSmallElements = 400;

// Two chunks of the thread pool's cheapest loops.
inline constexpr std::int64_t kLargeElements = 32768;

// As an argument, the dtype that the sample is being run in: `{"dtype", kEachDType}`.
inline constexpr struct EachDType {
} kEachDType;

// What Python would pass. Enums are strings, None is std::nullopt, and an empty list `Ints{}`.
class Argument {
 public:
  struct Content;

  // NOLINTBEGIN(google-explicit-constructor): stands for any of these in a sample.
  Argument(const Input& tensor);
  Argument(std::initializer_list<Input> tensors);
  Argument(const std::vector<Input>& tensors);
  Argument(Scalar number);
  Argument(std::initializer_list<std::int64_t> list);
  Argument(const Ints& list);
  Argument(const Floats& list);
  Argument(const char* text);
  Argument(const std::string& text);
  Argument(DType dtype);
  Argument(EachDType each);
  Argument(std::nullopt_t none);

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Argument(Number number) : Argument(Scalar(number)) {}

  template <std::floating_point T>
  Argument(std::initializer_list<T> list) : Argument(Floats(list.begin(), list.end())) {}
  // NOLINTEND(google-explicit-constructor)

  // By name: `{"keepdim", true}`.
  Argument(const char* name, const Argument& value);

  explicit Argument(Content content);

  // Out of line, which keeps records quick to compile.
  Argument(const Argument& other);
  Argument& operator=(const Argument& other);
  ~Argument();

  const Content& content() const { return *content_; }

 private:
  std::shared_ptr<const Content> content_;
};

using Arguments = std::initializer_list<Argument>;

struct SampleData;
struct RecordData;

// Settings of one sample, which override the record's.
class Sample {
 public:
  explicit Sample(SampleData& data) : data_(&data) {}

  // Runs in these dtypes alone. An error sample runs in float32 unless it says otherwise.
  Sample dtypes(DTypeSet dtypes) const;

  Sample tolerance(Tolerance tolerance) const;
  Sample tolerance(DTypeSet results, Tolerance tolerance) const;
  Sample gradient_tolerance(Tolerance tolerance) const;

  // Lies on a tie, a kink or a jump, where finite differences say nothing about the gradient.
  // Samples with elements that are not finite count as such without being told.
  Sample not_smooth() const;

  // Means something else, or nothing, with other strides.
  Sample contiguous_only() const;

  // Calls this overload, as in "to.device", although the arguments fit an earlier one too.
  Sample overload(std::string_view name) const;

 private:
  SampleData* data_;
};

class Record {
 public:
  using Location = std::source_location;

  explicit Record(RecordData& data) : data_(&data) {}

  // The dtypes that the operator accepts, by default all. It must refuse the others.
  Record dtypes(DTypeSet dtypes) const;

  Record reference(Reference reference) const;

  // For float32 and float64 results. A 16-bit float may be off by as much as a float32, plus its
  // one rounding. Integers must be exact.
  Record tolerance(Tolerance tolerance) const;

  // For results of these dtypes, in their own epsilons.
  Record tolerance(DTypeSet results, Tolerance tolerance) const;

  // For float32 gradients against float64 ones. By default 8 relative and 8 absolute.
  Record gradient_tolerance(Tolerance tolerance) const;

  // The reference gives only shapes and dtypes. A random result must follow the default
  // generator's seed, and nothing is asked of the elements of an uninitialised one.
  Record random() const;
  Record uninitialized() const;

  Sample sample(Arguments arguments, Location where = Location::current()) const;

  // A call that must throw an Error whose message contains `message`.
  Sample error(Arguments arguments, std::string_view message,
               Location where = Location::current()) const;

  // The usual shapes for a pointwise operator, from 0-dimensional to large, with elements in
  // [low, high] and `options` after the tensors. The binary ones broadcast too.
  struct Range {
    double low;
    double high;
  };
  static constexpr Range kUsualRange = {.low = -4, .high = 4};
  Record unary_samples(Range range = kUsualRange, Arguments options = {},
                       Location where = Location::current()) const;
  Record binary_samples(Range first = kUsualRange, Range second = kUsualRange,
                        Arguments options = {}, Location where = Location::current()) const;

 private:
  RecordData* data_;
};

// Adds a record to those of this test program.
bool register_record(const char* name, void (*describe)(Record op),
                     std::source_location where = std::source_location::current()) noexcept;

}  // namespace tessera::harness

// Starts the record of an operator, which also covers its in-place and out forms. The body that
// follows describes it through `op`, a Record.
#define OPERATOR_RECORD(name)                                                                  \
  void describe_##name(::tessera::harness::Record op);                                         \
  const bool kRegistered_##name = ::tessera::harness::register_record(#name, describe_##name); \
  void describe_##name(::tessera::harness::Record op)
