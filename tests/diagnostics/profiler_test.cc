#include "tessera/diagnostics/profiler.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#include "tessera/core/io/internal/json.h"
#include "tessera/jit/compile.h"
#include "tessera/ops/add.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/layer_norm.h"
#include "tessera/ops/max.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::throws;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;

constexpr std::int64_t kBytes = 64 * 32 * 4;

Tensor input() { return ones({64, 32}, {.requires_grad = true}); }

ProfileEntry entry_of(const Profiler& profiler, std::string_view name) {
  const std::vector<ProfileEntry> entries = profiler.entries();
  const auto found = std::ranges::find(entries, name, &ProfileEntry::name);
  return found == entries.end() ? ProfileEntry() : *found;
}

TEST(Profiler, CountsCallsAndNewResults) {
  const Tensor x = input().detach();
  Profiler profiler;
  max(x, x * x);
  mul(x, x);
  add_(t(x), 1);
  chunk(x, 2);
  profiler.stop();
  mul(x, x);
  EXPECT_EQ(entry_of(profiler, "mul").calls, 2);
  EXPECT_EQ(entry_of(profiler, "mul").self_bytes, 2 * kBytes);
  EXPECT_EQ(entry_of(profiler, "maximum").self_bytes, kBytes);
  EXPECT_EQ(entry_of(profiler, "max").self_bytes, 0);
  EXPECT_EQ(entry_of(profiler, "max").bytes, kBytes);
  for (const char* name : {"t", "add_", "chunk"}) {
    EXPECT_EQ(entry_of(profiler, name).calls, 1) << name;
    EXPECT_EQ(entry_of(profiler, name).bytes, 0) << name;
  }
}

TEST(Profiler, InternalOperatorsCountForTheirCaller) {
  const Tensor x = input();
  const Profiler profiler;
  sum(sqrt(layer_norm(x, {32}))).backward();
  EXPECT_EQ(entry_of(profiler, "standardize").calls, 0);
  EXPECT_GE(entry_of(profiler, "layer_norm").bytes, kBytes);
  EXPECT_LT(entry_of(profiler, "layer_norm").bytes, 2 * kBytes);
  EXPECT_EQ(entry_of(profiler, "SqrtBackward0").calls, 1);
  EXPECT_GE(entry_of(profiler, "SqrtBackward0").bytes, kBytes);
}

TEST(Profiler, SelfFiguresAddUpToThoseOfTheOutermostRange) {
  const Tensor x = input();
  const Profiler profiler;
  {
    const ProfileRange step("step");
    const ProfileRange again("step");
    sum(max(x, x * 2)).backward();
  }
  double seconds = 0;
  std::int64_t bytes = 0;
  const std::vector<ProfileEntry> entries = profiler.entries();
  for (const ProfileEntry& entry : entries) {
    EXPECT_GE(entry.self_seconds, 0) << entry.name;
    seconds += entry.self_seconds;
    bytes += entry.self_bytes;
  }
  EXPECT_GT(seconds, 0);
  EXPECT_NEAR(seconds, entry_of(profiler, "step").seconds, 1e-12);
  EXPECT_EQ(bytes, entry_of(profiler, "step").bytes);
  EXPECT_TRUE(std::ranges::is_sorted(entries, std::greater(), &ProfileEntry::self_seconds));
}

TEST(Profiler, GoesOnAfterAnErrorAndIgnoresOtherThreads) {
  const Tensor x = input();
  const Profiler profiler;
  EXPECT_TRUE(throws([&] { max(x, ones({5})); }, "max: "));
  std::thread([&] { sqrt(x); }).join();
  mul(x, x);
  EXPECT_EQ(entry_of(profiler, "max").calls, 1);
  EXPECT_EQ(entry_of(profiler, "max").bytes, 0);
  EXPECT_EQ(entry_of(profiler, "mul").bytes, kBytes);
  EXPECT_EQ(entry_of(profiler, "sqrt").calls, 0);
}

TEST(Profiler, RangesMayOutliveOrPrecedeIt) {
  std::optional<ProfileRange> early(std::in_place, "early");
  std::optional<Profiler> profiler(std::in_place);
  std::optional<ProfileRange> late(std::in_place, "late");
  early.reset();
  EXPECT_TRUE(profiler->entries().empty());
  profiler->stop();
  EXPECT_EQ(entry_of(*profiler, "late").calls, 1);
  profiler.emplace();
  const ProfileRange open("open");
  late.reset();
  EXPECT_TRUE(profiler->entries().empty());
}

TEST(Profiler, RefusesASecondOneAndAnotherThread) {
  Profiler profiler;
  EXPECT_TRUE(throws([] { const Profiler second; }, "another profiler is recording this thread"));
  std::thread([&] {
    EXPECT_TRUE(throws([&] { profiler.stop(); }, "on the thread that is being recorded"));
  }).join();
}

TEST(Profiler, ShowsACompiledFunctionAsOneCall) {
  const auto f = jit::compile([](const Tensor& x) { return sqrt(x * x + 1); });
  const Tensor x = input().detach();
  f(x);
  const Profiler profiler;
  f(x);
  EXPECT_EQ(entry_of(profiler, "compiled").calls, 1);
  EXPECT_EQ(entry_of(profiler, "compiled").bytes, kBytes);
  EXPECT_EQ(entry_of(profiler, "sqrt").calls, 0);
}

TEST(Profiler, PrintsATable) {
  const Tensor x = input();
  const Profiler profiler;
  mul(x, x);
  std::ostringstream text;
  text << profiler;
  EXPECT_THAT(text.str(),
              ContainsRegex("^Name +Calls +Self +Share +Total +Self memory +Total memory\n"
                            "mul +1 +[0-9.]+ [num]?s +100% +[0-9.]+ [num]?s +8.0 KiB +8.0 KiB\n$"));
}

TEST(Profiler, WritesAChromeTrace) {
  const Tensor x = input();
  const Profiler profiler;
  {
    const ProfileRange range("a \"quoted\" name");
    max(x, x);
  }
  const std::filesystem::path path = std::filesystem::path(::testing::TempDir()) / "trace.json";
  profiler.write_chrome_trace(path);
  std::ifstream file(path);
  const std::string text(std::istreambuf_iterator<char>(file), {});

  std::vector<std::string> names;
  std::vector<std::string> inputs;
  std::vector<double> starts;
  bool is_span = false;
  internal::walk_json(text, "trace",
                      [&](internal::JsonPath keys, const internal::JsonValue& value) {
                        const std::string key = keys.empty() ? "" : keys.back();
                        if (key == "ph") is_span = std::get<std::string_view>(value) == "X";
                        if (is_span && key == "name")
                          names.emplace_back(std::get<std::string_view>(value));
                        if (is_span && key == "inputs")
                          inputs.emplace_back(std::get<std::string_view>(value));
                        if (is_span && key == "ts") starts.push_back(std::get<double>(value));
                      });
  ASSERT_THAT(names, ElementsAre("maximum", "max", "a \"quoted\" name"));
  EXPECT_EQ(inputs[0], "float32[64, 32], float32[64, 32]");
  EXPECT_TRUE(std::ranges::is_sorted(starts, std::greater()));
  EXPECT_TRUE(throws([&] { profiler.write_chrome_trace(path / "below"); }, "write_chrome_trace: "));
}

}  // namespace
}  // namespace tessera
