#include "tessera/tests/harness/record.h"

#include <utility>

#include "tessera/tests/harness/record_data.h"

namespace tessera::harness {
namespace {

using Content = Argument::Content;

// A length that leaves a tail after whole vectors of any width, unrolled up to four times.
constexpr std::int64_t kRagged = 83;

// With kRagged, a shape that is large and does not divide into whole chunks.
constexpr std::int64_t kManyRows = (kLargeElements / kRagged) + 12;

struct Registration {
  const char* name;
  void (*describe)(Record op);
  std::source_location where;
};

std::vector<Registration>& registrations() {
  static std::vector<Registration> all;
  return all;
}

std::shared_ptr<const Content> share(Content content) {
  return std::make_shared<Content>(std::move(content));
}

Content with_name(Content content, const char* name) {
  content.name = name;
  return content;
}

void add_sample(RecordData& record, Arguments tensors, Arguments options, Record::Location where) {
  std::vector<Argument> arguments = tensors;
  for (const Argument& option : options) arguments.push_back(option);
  record.samples.push_back({.arguments = std::move(arguments), .where = where});
}

}  // namespace

Argument::Argument(const Input& tensor)
    : content_(share({.kind = Content::Kind::kTensor, .inputs = {tensor}})) {}
Argument::Argument(std::initializer_list<Input> tensors) : Argument(std::vector<Input>(tensors)) {}
Argument::Argument(const std::vector<Input>& tensors)
    : content_(share({.kind = Content::Kind::kTensorList, .inputs = tensors})) {}
Argument::Argument(Scalar number) : content_(share({.value = number})) {}
Argument::Argument(std::initializer_list<std::int64_t> list) : Argument(Ints(list)) {}
Argument::Argument(const Ints& list) : content_(share({.value = list})) {}
Argument::Argument(const Floats& list) : content_(share({.value = list})) {}
Argument::Argument(const char* text) : content_(share({.value = text})) {}
Argument::Argument(const std::string& text) : content_(share({.value = text})) {}
Argument::Argument(DType dtype) : content_(share({.value = dtype})) {}
Argument::Argument(EachDType /*each*/) : content_(share({.kind = Content::Kind::kDTypeOfTrial})) {}
Argument::Argument(std::nullopt_t /*none*/) : content_(share({})) {}
Argument::Argument(const char* name, const Argument& value)
    : content_(share(with_name(value.content(), name))) {}
Argument::Argument(Content content) : content_(share(std::move(content))) {}
Argument::Argument(const Argument& other) = default;
Argument& Argument::operator=(const Argument& other) = default;
Argument::~Argument() = default;

Sample Sample::dtypes(DTypeSet dtypes) const {
  data_->dtypes = dtypes;
  return *this;
}

Sample Sample::tolerance(Tolerance tolerance) const {
  data_->tolerances.general = tolerance;
  return *this;
}

Sample Sample::tolerance(DTypeSet results, Tolerance tolerance) const {
  data_->tolerances.by_dtype.push_back({.results = results, .tolerance = tolerance});
  return *this;
}

Sample Sample::gradient_tolerance(Tolerance tolerance) const {
  data_->tolerances.gradient = tolerance;
  return *this;
}

Sample Sample::not_smooth() const {
  data_->is_smooth = false;
  return *this;
}

Sample Sample::contiguous_only() const {
  data_->is_contiguous_only = true;
  return *this;
}

Sample Sample::overload(std::string_view name) const {
  data_->overload = name;
  return *this;
}

Record Record::dtypes(DTypeSet dtypes) const {
  data_->dtypes = dtypes;
  return *this;
}

Record Record::reference(Reference reference) const {
  data_->reference = std::move(reference);
  return *this;
}

Record Record::tolerance(Tolerance tolerance) const {
  data_->tolerances.general = tolerance;
  return *this;
}

Record Record::tolerance(DTypeSet results, Tolerance tolerance) const {
  data_->tolerances.by_dtype.push_back({.results = results, .tolerance = tolerance});
  return *this;
}

Record Record::gradient_tolerance(Tolerance tolerance) const {
  data_->tolerances.gradient = tolerance;
  return *this;
}

Record Record::random() const {
  data_->elements = RecordData::Elements::kRandom;
  return *this;
}

Record Record::uninitialized() const {
  data_->elements = RecordData::Elements::kUninitialized;
  return *this;
}

Sample Record::sample(Arguments arguments, Location where) const {
  add_sample(*data_, arguments, {}, where);
  return Sample(data_->samples.back());
}

Sample Record::error(Arguments arguments, std::string_view message, Location where) const {
  data_->errors.push_back(
      {.arguments = arguments, .where = where, .message = std::string(message)});
  return Sample(data_->errors.back());
}

Record Record::unary_samples(Range range, Arguments options, Location where) const {
  for (const Ints& sizes :
       std::vector<Ints>{{}, {0, 3}, {kRagged}, {2, 3, 2, 3}, {kManyRows, kRagged}}) {
    add_sample(*data_, {uniform(sizes, range.low, range.high)}, options, where);
  }
  return *this;
}

Record Record::binary_samples(Range first, Range second, Arguments options, Location where) const {
  const auto add = [&](IntList a, IntList b) {
    add_sample(*data_, {uniform(a, first.low, first.high), uniform(b, second.low, second.high)},
               options, where);
  };
  add({}, {});
  add({0, 3}, {3});
  add({kRagged}, {kRagged});
  add({2, 3, 2, 3}, {2, 3, 2, 3});
  add({3, 4}, {});
  add({}, {3, 4});
  add({2, 1, 5}, {3, 1});
  add({kManyRows, kRagged}, {kManyRows, kRagged});
  add({kManyRows, 1}, {kRagged});
  return *this;
}

bool register_record(const char* name, void (*describe)(Record op),
                     std::source_location where) noexcept {
  registrations().push_back({.name = name, .describe = describe, .where = where});
  return true;
}

std::vector<RecordData> registered_records() {
  std::vector<RecordData> records;
  for (const Registration& registration : registrations()) {
    records.push_back({.name = registration.name, .where = registration.where});
    registration.describe(Record(records.back()));
  }
  return records;
}

}  // namespace tessera::harness
