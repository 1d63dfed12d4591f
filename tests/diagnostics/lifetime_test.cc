// A profiler or an anomaly mode may begin and end in the middle of a backward pass.

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"

#include "tessera/autograd/function.h"
#include "tessera/core/grad_mode.h"
#include "tessera/diagnostics/anomaly_mode.h"
#include "tessera/diagnostics/profiler.h"
#include "tessera/ops/mul.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::has_elements;
using harness::throws;

// Doubles its input, and calls `action` in its formula.
struct Doubling {
  static constexpr const char* kName = "DoublingBackward";

  static Tensor forward(autograd::Context& /*context*/, const Tensor& x) { return x * 2; }
  Tensor backward(const autograd::Context& /*context*/, const Tensor& grad) const {
    action();
    return grad * 2;
  }

  std::function<void()> action;
};

Tensor leaf() { return tensor(1.0, {.requires_grad = true}); }

void in_a_formula(std::function<void()> action) {
  const Tensor x = leaf();
  autograd::apply(Doubling{.action = std::move(action)}, x * 3).backward();
  EXPECT_TRUE(has_elements(x.grad(), 6));
}

void in_a_hook(const std::function<void()>& action) {
  const GradModeGuard recording(true);  // a formula may be calling
  const Tensor x = leaf();
  const Tensor y = x * 3;
  y.register_hook([&](const Tensor& /*grad*/) {
    action();
    return Tensor();
  });
  (y * 2).backward();
  EXPECT_TRUE(has_elements(x.grad(), 6));
}

bool has_entry(const Profiler& profiler, std::string_view name) {
  return std::ranges::count(profiler.entries(), name, &ProfileEntry::name) == 1;
}

template <typename Scope>
class DiagnosticScope : public ::testing::Test {};

using Scopes = ::testing::Types<Profiler, AnomalyMode>;
TYPED_TEST_SUITE(DiagnosticScope, Scopes);

TYPED_TEST(DiagnosticScope, MayEndInAFormulaOrAHook) {
  std::optional<TypeParam> scope(std::in_place);
  const auto end = [&] { scope.reset(); };
  in_a_formula(end);
  scope.emplace();
  in_a_hook(end);
  scope.emplace();
  in_a_formula([&] { in_a_hook(end); });
}

TYPED_TEST(DiagnosticScope, MayEndInAFormulaThatThrows) {
  std::optional<TypeParam> scope(std::in_place);
  const auto end_and_throw = [&] {
    scope.reset();
    throw Error("no gradient today");
  };
  EXPECT_TRUE(throws([&] { in_a_formula(end_and_throw); }, "no gradient today"));
}

// The allocator is likely to give the second the address of the first.
TYPED_TEST(DiagnosticScope, MayBeReplacedInAFormula) {
  std::optional<TypeParam> scope(std::in_place);
  in_a_formula([&] { scope.emplace(); });
  in_a_formula([] {});
}

TEST(DiagnosticScopes, OneGoesOnWhenAnotherEndsInAFormula) {
  std::optional<AnomalyMode> mode(std::in_place);
  std::optional<Profiler> profiler(std::in_place);
  in_a_formula([&] { mode.reset(); });
  EXPECT_TRUE(has_entry(*profiler, "DoublingBackward"));

  profiler.emplace();
  mode.emplace();
  in_a_formula([&] { mode.reset(); });
  EXPECT_TRUE(has_entry(*profiler, "DoublingBackward"));
}

TEST(DiagnosticScopes, AProfilerThatStopsInAFormulaCountsIt) {
  Profiler profiler;
  in_a_formula([&] { profiler.stop(); });
  EXPECT_TRUE(has_entry(profiler, "DoublingBackward"));
  EXPECT_FALSE(has_entry(profiler, "MulBackward0"));
}

}  // namespace
}  // namespace tessera
