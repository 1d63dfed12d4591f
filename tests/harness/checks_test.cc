// Tests of the generic tests: each must pass a sound operator and catch the fault that it is for.

#include "tessera/tests/harness/checks.h"

#include <set>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

#include "tessera/tests/harness/faulty_cube.h"
#include "tessera/tests/harness/settings.h"

namespace tessera::harness {
namespace {

using Names = std::set<std::string>;

Record describe_cube(RecordData& data) {
  return Record(data).dtypes(kFloating).reference(elementwise([](Real x) { return x * x * x; }));
}

RecordData sound_record() {
  RecordData record = {.name = "cube"};
  describe_cube(record).unary_samples();
  return record;
}

std::string problems_of(const Check& check, const RecordData& record) {
  Report report;
  check.run(Subject(cube_table(), record), report);
  std::string text;
  for (const Problem& problem : report.problems()) text += problem.text + "\n";
  return text;
}

// The checks that fail for a fault.
Names catchers(Fault fault, const RecordData& record = sound_record()) {
  set_fault(fault);
  Names names;
  for (const Check& check : kChecks) {
    if (applies(check, cube_table(), record) && !problems_of(check, record).empty()) {
      names.insert(check.name);
    }
  }
  set_fault(Fault::kNone);
  return names;
}

::testing::AssertionResult says(const std::string& text, std::string_view part) {
  return ::testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

std::string coverage_problems(const RecordData& record) {
  return problems_of({.name = "Coverage", .run = check_coverage}, record);
}

TEST(Checks, PassASoundOperator) {
  for (const Check& check : kChecks) EXPECT_EQ(problems_of(check, sound_record()), "");
}

TEST(Checks, CatchWrongResults) {
  EXPECT_TRUE(catchers(Fault::kLastElementOffByFourUlps).contains("Values"));
  EXPECT_TRUE(catchers(Fault::kWidensFloat16).contains("Values"));
  EXPECT_TRUE(catchers(Fault::kChangesInput).contains("Values"));
  bool runs_baseline = false;  // TESSERA_CPU may name another set
  with_each_instruction_set([&](std::string_view name) { runs_baseline |= name == "baseline"; });
  EXPECT_EQ(catchers(Fault::kWrongWithBaseline).contains("Values"), runs_baseline);
  EXPECT_TRUE(catchers(Fault::kRefusesEmpty).contains("Values"));
}

TEST(Checks, CatchIgnoredStrides) {
  const Names names = catchers(Fault::kIgnoresStrides);
  EXPECT_TRUE(names.contains("Strides"));
  EXPECT_FALSE(names.contains("Values"));
}

TEST(Checks, CatchDependenceOnThreads) {
  EXPECT_EQ(catchers(Fault::kResultDependsOnThreads), Names{"Threads"});
  EXPECT_EQ(catchers(Fault::kGradientDependsOnThreads), Names{"Threads"});
}

TEST(Checks, CatchWrongForms) {
  EXPECT_EQ(catchers(Fault::kOutIgnoresStrides), Names{"Forms"});
  EXPECT_EQ(catchers(Fault::kOutHidesTheWrite), Names{"Forms"});
}

TEST(Checks, CatchWrongErrors) {
  EXPECT_EQ(catchers(Fault::kAcceptsIntegers), Names{"Errors"});
  EXPECT_TRUE(catchers(Fault::kErrorLacksName).contains("Errors"));

  RecordData record = sound_record();
  Record(record).error({uniform({2}).as(DType::kInt32)}, "floating-point, got int32");
  EXPECT_EQ(catchers(Fault::kNone, record), Names{});
  Record(record).error({uniform({2}).as(DType::kInt32)}, "some other message");
  EXPECT_EQ(catchers(Fault::kNone, record), Names{"Errors"});
}

TEST(Checks, CatchWrongGradients) {
  EXPECT_TRUE(catchers(Fault::kGradientOffByATenthOfAPercent).contains("Gradcheck"));
  EXPECT_TRUE(catchers(Fault::kRecordsNoGraph).contains("Gradcheck"));
  EXPECT_EQ(catchers(Fault::kGradientHasNoGradient), Names{"Gradgradcheck"});
  EXPECT_EQ(catchers(Fault::kLargeFloat32GradientIsWrong), Names{"GradientPrecision"});
  EXPECT_EQ(catchers(Fault::kGradientIgnoresIncomingStrides), Names{"GradientPaths"});
}

TEST(Checks, CatchARandomOperatorThatIgnoresTheSeed) {
  RecordData record = sound_record();
  Record(record).random();
  EXPECT_EQ(catchers(Fault::kNone, record), Names{"Values"});
}

TEST(Coverage, AsksForEachKindOfSample) {
  RecordData record = {.name = "cube"};
  const Record op = describe_cube(record);
  EXPECT_TRUE(says(coverage_problems(record), "no sample of cube:"));
  EXPECT_TRUE(says(coverage_problems(record), "no sample of cube_out:"));

  op.sample({uniform({3})}).not_smooth();
  const std::string problems = coverage_problems(record);
  EXPECT_FALSE(says(problems, "no sample of"));
  EXPECT_TRUE(says(problems, "for gradcheck"));
  EXPECT_TRUE(says(problems, "more than 32768 elements"));
  EXPECT_TRUE(says(problems, "an empty tensor"));
  EXPECT_TRUE(says(problems, "a 0-dimensional tensor"));
}

TEST(Coverage, NoticesASampleThatFitsNoOverload) {
  RecordData record = sound_record();
  Record(record).sample({uniform({3}), {"power", 3}});
  EXPECT_TRUE(says(coverage_problems(record), "the sample cannot be called"));
}

TEST(Coverage, NoticesAMissingReference) {
  RecordData record = sound_record();
  record.reference = nullptr;
  EXPECT_TRUE(says(coverage_problems(record), "no reference"));
}

TEST(Family, NeedsExactlyOneRecordPerOperator) {
  const auto problems_with = [](std::size_t records) {
    Report report;
    check_family(cube_table(), std::vector<RecordData>(records, sound_record()), report);
    return report.problems().empty() ? "" : report.problems().front().text;
  };
  EXPECT_EQ(problems_with(0), "cube has no OPERATOR_RECORD");
  EXPECT_EQ(problems_with(1), "");
  EXPECT_EQ(problems_with(2), "cube has two records");
}

}  // namespace
}  // namespace tessera::harness
