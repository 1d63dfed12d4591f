// The generic tests. Each runs on every record, as the test `<operator>.<name>`.

#pragma once

#include <array>
#include <vector>

#include "tessera/tests/harness/failure.h"
#include "tessera/tests/harness/subject.h"

namespace tessera::harness {

// Every overload, form and kind of shape has a sample.
void check_coverage(const Subject& subject, Report& report);

// Shapes, dtypes and elements are the reference's, with every instruction set.
void check_values(const Subject& subject, Report& report);

// So they are for inputs with any strides.
void check_strides(const Subject& subject, Report& report);

// The in-place and out forms agree with the plain one, and refuse what they cannot write to.
void check_forms(const Subject& subject, Report& report);

// The error samples and the other dtypes throw, with the operator's name, and write nothing.
void check_errors(const Subject& subject, Report& report);

// Results and gradients have the same bits with 1, 2 and 7 threads.
void check_threads(const Subject& subject, Report& report);

// First and second derivatives agree with finite differences, on the small samples in float64.
void check_first_derivatives(const Subject& subject, Report& report);
void check_second_derivatives(const Subject& subject, Report& report);

// Gradients in narrower dtypes agree with those in float64, with every instruction set.
void check_gradient_precision(const Subject& subject, Report& report);

// Gradients do not depend on strides, on which others are wanted, or on the form.
void check_gradient_paths(const Subject& subject, Report& report);

// Results and gradients are the same in a compiled function, unless that declines to trace it.
void check_traced(const Subject& subject, Report& report);

// Whether it declines any of the samples that check_traced gives it.
bool is_ever_declined(const Subject& subject, Report& report);

// On a GPU: a random operator draws the elements that it draws on the CPU.
void check_draws(const Subject& subject, Report& report);

// On a GPU: the gradients at ties, kinks and values that are not finite, and those of random
// operators, are the CPU's. So are second derivatives, on the small samples in float64.
void check_special_gradients(const Subject& subject, Report& report);
void check_second_gradients(const Subject& subject, Report& report);

// On a GPU: under set_deterministic(true), results and gradients are right and repeat bit for bit.
void check_determinism(const Subject& subject, Report& report);

// On a GPU: a second one gives the same, and an input that is elsewhere is refused or else works.
void check_devices(const Subject& subject, Report& report);

struct Check {
  const char* name;
  void (*run)(const Subject& subject, Report& report);
  bool is_about_gradients = false;
};

inline constexpr std::array<Check, 11> kChecks = {{
    {.name = "Coverage", .run = check_coverage},
    {.name = "Values", .run = check_values},
    {.name = "Strides", .run = check_strides},
    {.name = "Forms", .run = check_forms},
    {.name = "Errors", .run = check_errors},
    {.name = "Threads", .run = check_threads},
    {.name = "Traced", .run = check_traced},
    {.name = "Gradcheck", .run = check_first_derivatives, .is_about_gradients = true},
    {.name = "Gradgradcheck", .run = check_second_derivatives, .is_about_gradients = true},
    {.name = "GradientPrecision", .run = check_gradient_precision, .is_about_gradients = true},
    {.name = "GradientPaths", .run = check_gradient_paths, .is_about_gradients = true},
}};

inline constexpr std::array<Check, 11> kCudaChecks = {{
    {.name = "Values", .run = check_values},
    {.name = "Strides", .run = check_strides},
    {.name = "Forms", .run = check_forms},
    {.name = "Errors", .run = check_errors},
    {.name = "Draws", .run = check_draws},
    {.name = "Determinism", .run = check_determinism},
    {.name = "Devices", .run = check_devices},
    {.name = "GradientPrecision", .run = check_gradient_precision, .is_about_gradients = true},
    {.name = "GradientPaths", .run = check_gradient_paths, .is_about_gradients = true},
    {.name = "SpecialGradients", .run = check_special_gradients, .is_about_gradients = true},
    {.name = "SecondGradients", .run = check_second_gradients, .is_about_gradients = true},
}};

// Whether a check has anything to look at in this operator.
bool applies(const Check& check, by_name::Table table, const RecordData& record);

// Every public operator of the table has exactly one record.
void check_family(by_name::Table table, const std::vector<RecordData>& records, Report& report);

}  // namespace tessera::harness
